"""Saying why a table is declined, and which of its columns went unread though they may matter.

These sentences quote the file's column names, so they go only where a summary holds free text.
"""

import re
from collections.abc import Iterable, Iterator

from forensic_ids.errors import DeclinedError
from forensic_ids.flows.catalogue import is_known
from forensic_ids.flows.summary import ReadOptions
from forensic_ids.readers.arrays import as_text
from forensic_ids.readers.logs.dialects import dialect as d
from forensic_ids.readers.logs.dialects.generic import GENERIC, holds_addresses, words_of
from forensic_ids.readers.logs.dialects.zeek import ZEEK_UNREAD
from forensic_ids.readers.logs.plan import IGNORED, Plan
from forensic_ids.readers.logs.source import Chunk, carriers, fold
from forensic_ids.wording import listed

_PACKET_LISTS = (
    {"source", "destination", "protocol", "info"},
    {"no", "source", "destination", "protocol", "length"},
    {"framenumber", "ipsrc", "ipdst"},
    {"framelen", "ipsrc", "ipdst"},
)
_MAP = "A column map in the case's settings can say what they hold."
# What is lacking, the column of the flow table that shows it, and the words of a likely name.
_SOUGHT = (
    (
        "byte counts",
        "fwd_bytes",
        r"byte|octet|\b(size|len|length|volume|sent|rcvd|received|[kmg]b)\b",
    ),
    ("packet counts", "fwd_packets", r"packet|pkt"),
    ("ports", "dst_port", r"\b(d|dst|dest)?(port|pt)\b"),
    ("times", "start", r"time|\b(date|start|begin|first|ts|when)\b"),
)


def check_usable(plan: Plan, sample: Chunk, options: ReadOptions) -> None:
    names = list(plan.roles)
    is_listed = any(plan.dialect.canonical(name) in plan.dialect.columns for name in names)
    if plan.dialect is not GENERIC and not is_listed:
        raise DeclinedError(f"It has none of the columns of {plan.dialect.key}, the stated format.")
    if plan.dialect is not GENERIC or _has_ends(plan):
        return
    if {"ts", "uid"} <= set(names) and not plan.label_columns:
        raise DeclinedError(f"It is a Zeek log {ZEEK_UNREAD}")
    mapped = set(map(fold, names)) & set(map(fold, options.columns))
    expected = set(options.expected_features)
    shared = expected & {feature.key for feature in plan.features}
    if not (plan.label_columns or mapped or len(shared) >= min(len(expected), 3) > 0):
        raise DeclinedError(_why_unusable(plan, sample))


def _why_unusable(plan: Plan, sample: Chunk) -> str:
    names = list(plan.roles)
    held = {fold(name).removeprefix("layers") for name in names}
    if any(map(held.issuperset, _PACKET_LISTS)) or "layersframeframenumber" in map(fold, names):
        return (
            "It is a list of packets, as Wireshark or tshark exports it, and holds no flows. Add "
            "the capture that it was made from."
        )
    if carrier := carriers(names):
        return (
            f"It looks like an export from a log platform, but its field {_quoted(carrier[:1])} "
            f"holds no flow format that fids reads, and nor do its columns ({_quoted(names)})."
        )
    start = f"Its columns ({_quoted(names)}) fit no known flow format"
    if addresses := _with_addresses(plan, sample):
        return (
            f"{start}. It has addresses, in {_quoted(addresses)}, but the names do not show a "
            f"source and a destination. {_MAP}"
        )
    return (
        f"{start}, and fids finds neither addresses nor a label in them. Name its label column "
        "with --label-column, or add a column map to the case's settings."
    )


def notes_on_unread(plan: Plan, sample: Chunk, filled: set[str]) -> Iterator[str]:
    for what, columns in not_understood(plan, filled).items():
        yield f"Its columns that may hold {what} were not understood: {_quoted(columns)}. {_MAP}"
    is_unplaced = plan.dialect is GENERIC and not _has_ends(plan)
    if is_unplaced and len(addresses := _with_addresses(plan, sample)) > 1:
        yield (
            f"The addresses in {_quoted(addresses)} were not read as source and destination. {_MAP}"
        )


def _has_ends(plan: Plan) -> bool:
    return bool(plan.feeds("src_ip") and plan.feeds("dst_ip"))


def not_understood(plan: Plan, filled: set[str]) -> dict[str, list[str]]:
    """For each thing that flows with addresses lack, the columns whose names suggest it."""
    if not _has_ends(plan):
        return {}
    given = {role.core for name, role in plan.roles.items() if name in filled}
    given |= {"start"} if given & {"logged", "time_of_day"} else set()
    given |= {"fwd_bytes"} if plan.byte_basis else set()
    given |= {"fwd_packets"} if plan.key_for("fwd_packets") else set()
    unread = [
        name
        for name, role in plan.roles.items()
        if (role.kind == "unread" and role is not IGNORED)
        or (role.feature and not role.core and not is_known(role.feature))
    ]
    found = {
        what: [name for name in unread if re.search(pattern, words_of(name))]
        for what, core, pattern in _SOUGHT
        if core not in given
    }
    return {what: columns for what, columns in found.items() if columns}


def _with_addresses(plan: Plan, sample: Chunk) -> list[str]:
    return [
        name
        for name, cells in sample.columns.items()
        if plan.roles[name] not in (IGNORED, d.TIME) and holds_addresses(as_text(cells))
    ]


def _quoted(names: Iterable[str]) -> str:
    return listed((f"“{name[:40]}”" for name in names), 20)
