"""Any other table, and the columns that a known format does not list."""

import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from forensic_ids.flows.catalogue import unknown_key
from forensic_ids.flows.protocols import TCP, UDP
from forensic_ids.flows.rows import Floats
from forensic_ids.readers.arrays import Categories, as_text
from forensic_ids.readers.logs import cells
from forensic_ids.readers.logs.dialects import dialect as d
from forensic_ids.readers.logs.dialects.dialect import Dialect, Role
from forensic_ids.readers.logs.lines import matching
from forensic_ids.readers.logs.source import fold

LABEL_NAMES = (
    *("detailedlabel", "detlabel", "attackcat", "attackcategory", "attacktype", "attackname"),
    *("category", "type", "attack", "class", "classlabel", "classification", "labels", "label"),
    *("attacklabel", "binarylabel", "target", "isattack", "ismalicious", "malicious", "y"),
)
"""Folded names of label columns, the most specific first."""

WEAK_LABEL_NAMES = ("category", "type", "class", "classification", "target", "y")
"""These count only if their values speak of attacks or of benign traffic."""

_COUNTS = [
    f"{side}_{count}"
    for side in ("fwd", "bwd")
    for count in ("packets", "payload_bytes", "ip_bytes", "frame_bytes")
]
_MAX_CATEGORIES = 200
_BY_NAME = [
    (r"unnamed \d+|index( level \d+)?|idx|row( ?(id|num|number|no))?|no|nr|#", d.ROW_NUMBER),
    (r"(.* )?(id|uid|uuid|guid|hash|seq|seq(uence)? (no|num|number))", d.IDENTIFIER),
    (r"(.* )?(ip|ipv[46]|mac|oui|addr|address|host|hostname)", d.ADDRESS),
    (r"(.* )?(timestamp|datetime|date|epoch|ts)( .*)?|(start|end|first|last|s|l) ?time", d.TIME),
    (r"(.* )?(first|last) seen( .*)?|time", d.TIME),
    (r"(.* )?(src|source|client|orig) ?port", d.unread(d.SRC_PORT.reason)),
    (r"(.* )?labels?( .*)?|attack .*|sub ?cat(egory)?", d.SECOND_LABEL),
    (r"data ?set|(source )?file( ?name)?|sensor|scenario|split", d.ORIGIN),
]
_ADDRESS = r"^\s*((\d{1,3}\.){3}\d{1,3}|[0-9a-fA-F]{0,4}(:[0-9a-fA-F]{0,4}){3,7}|\w*::\w*)\b"
_DATE = r"^\s*(\w+[-/. ]+\w+[-/., ]+\d+|\d{8})\s*$"
_TIME_OF_DAY = r"(?i)^\s*\d\d?:\d\d[\d:.,]*\s*([ap]m)?\s*$"
_BY_VALUE = [
    (_ADDRESS, d.ADDRESS),
    (r"\d[-/.]\d\d?[-/.]\d|\d:\d\d", d.TIME),
]

GENERIC = Dialect(
    "table",
    "a table in no known format",
    {
        "srcip": d.SRC_IP,
        "dstip": d.DST_IP,
        "srcport": d.SRC_PORT,
        "dstport": d.DST_PORT,
        "protocol": d.PROTOCOL_NAME,
        "timestamp": d.START,
        **{fold(key): d.number(key) for key in _COUNTS},
        "fwdbytes": Role("number", "fwd_bytes", unknown_key("fwd bytes")),
        "bwdbytes": Role("number", "bwd_bytes", unknown_key("bwd bytes")),
    },
    aliases=d.spellings(
        """
srcip: source ip, src addr, source address, saddr, src ip addr, source ip address
dstip: destination ip, dest ip, dst addr, destination address, daddr, dst ip addr
dstip: destination ip address
srcport: source port, sport, src pt
dstport: destination port, dest port, dport, dst pt
protocol: proto, protocol type
timestamp: ts, start, start time, stime, datetime, date first seen
"""
    ),
    notes=("Each row is read as one flow. Columns of unknown meaning are used only by a model.",),
)


def words_of(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def holds_addresses(sample: pa.Array) -> bool:
    return bool(2 * matching(sample, _ADDRESS).sum() > matching(sample, r"\w").sum())


def guess_role(name: str, sample: pa.Array | None, mark: str | None) -> Role:
    """A feature of unknown meaning, unless its name or values show it to be an identifier."""
    words = words_of(name)
    for pattern, role in _BY_NAME:
        if re.fullmatch(pattern, words) and not _is_measure(words):
            return role
    key = unknown_key(" ".join(words.split()) or fold(name))
    if sample is None:
        return d.number(key)
    values, unreadable = cells.numbers(sample, mark)
    values = values[np.isfinite(values)]
    if unreadable.sum() <= len(values):
        return _numeric_role(key, values)
    for pattern, role in _BY_VALUE:
        if 2 * matching(as_text(sample), pattern).sum() > unreadable.sum():
            return role
    distinct = len(Categories.of(sample).values) - 1
    if distinct > _MAX_CATEGORIES or distinct > max(20, len(sample) / 2):
        return d.unread("text with too many different values to be a category")
    return d.category(key)


def date_and_time(roles: Mapping[str, Role], sample: Mapping[str, pa.Array]) -> dict[str, Role]:
    """A column of dates and one of times of day, if there is just one of each, make the start."""
    times = [name for name, role in roles.items() if role in (d.TIME, d.START) and name in sample]
    found: dict[str, Role] = {}
    for role, pattern in ((d.DATE, _DATE), (d.TIME_OF_DAY, _TIME_OF_DAY)):
        named = [name for name in times if not re.search(r"end|last|stop", name.lower())]
        fitting = [
            name
            for name in named
            if 2 * matching(as_text(sample[name]), pattern).sum() > len(sample[name])
        ]
        found |= dict.fromkeys(fitting if len(fitting) == 1 else [], role)
    has_start = any(role == d.START for name, role in roles.items() if name not in found)
    return found if len(found) == 2 and not has_start else {}


def protocol_role(name: str, sample: pa.Array | None) -> Role:
    """Names, IP protocol numbers, or some other measure under this name."""
    if sample is None or cells.numbers(sample, ".")[1].any():
        return d.PROTOCOL_NAME
    numbers, unreadable = cells.protocols(sample)
    is_ip = np.isin(numbers, (TCP, UDP)).any() and not unreadable.any()
    return d.PROTOCOL if is_ip else d.number(unknown_key(fold(name)))


def _is_measure(words: str) -> bool:
    return bool(re.search(r"\b(count|ct|per|rate|bytes|packets|pkts|same|is)\b", words))


def _numeric_role(key: str, values: Floats) -> Role:
    if len(values) >= 20:
        if (np.diff(values) == 1).all():
            return d.ROW_NUMBER
        low, high = values.min(), values.max()
        if any(9e8 * unit < low < high < min(2.2e9 * unit, low * 1.05) for unit in (1, 1e3, 1e6)):
            return d.TIME
    return d.number(key)
