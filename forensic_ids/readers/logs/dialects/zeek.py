"""Zeek's connection log, as TSV, CSV or JSON. A file can hold lines of its other logs too."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, reduce
from operator import or_

import numpy as np

from forensic_ids.flows.protocols import (
    ACK,
    ANY_ICMP,
    FIN,
    ICMP,
    ICMP_PAIRS,
    ICMPV6,
    PSH,
    RST,
    SYN,
    TCP,
)
from forensic_ids.flows.rows import Flags, Floats, Integers
from forensic_ids.flows.table import feature_column
from forensic_ids.readers.logs.dialects import dialect as d
from forensic_ids.readers.logs.dialects import zeek_logs
from forensic_ids.readers.logs.dialects.dialect import Cells, Dialect, Values
from forensic_ids.readers.logs.outcomes import first_that_holds, tcp_only
from forensic_ids.readers.logs.source import fold

OTHER_LOG = "a record of another Zeek log"
ZEEK_UNREAD = "without the fields of conn.log or of another log that fids reads."

_FIELDS = """ts uid id.orig_h id.orig_p id.resp_h id.resp_p proto service duration orig_bytes
resp_bytes conn_state local_orig local_resp missed_bytes history orig_pkts orig_ip_bytes resp_pkts
resp_ip_bytes tunnel_parents ip_proto"""

_TRUTH = {"t": 1, "true": 1, "1": 1, "f": 0, "false": 0, "0": 0}
_PAIRED = [kind for pairs in ICMP_PAIRS.values() for pair in pairs for kind in pair]
# The letters of `history`: capitals for the originator, and small ones for the responder.
_FLAGS = {"s": SYN, "h": SYN | ACK, "a": ACK, "d": PSH | ACK, "f": FIN, "r": RST}


def _headerless(cells: list[str]) -> tuple[str, ...] | None:
    """The default fields, as `zeek-cut` or `grep` leaves them."""
    if len(cells) in (21, 22) and re.fullmatch(r"C\w{12,20}", cells[1]) and cells[16].isdigit():
        return tuple(_FIELDS.split()[: len(cells)])
    return zeek_logs.default_fields(cells)


def _history(written: str) -> str:
    return written or "-"


@lru_cache(1 << 14)
def _flags(history: str, of_side: Callable[[str], str]) -> float:
    if not history.strip("-"):
        return np.nan
    return reduce(or_, (flag for letter, flag in _FLAGS.items() if of_side(letter) in history), 0)


def _icmp(cells: Cells, rows: Integers) -> Floats:
    """The type and the code, which Zeek writes as these rows' ports."""
    kind, code = (cells.core(port)[rows] % 256 for port in ("src_port", "dst_port"))
    found = np.full((2, len(cells.core("src_port"))), np.nan)
    # For a request or a reply, Zeek puts the type of the other in place of the code.
    found[:, rows] = kind, np.where(np.isin(kind, _PAIRED), 0, kind * 0 + code)
    return found


def _derive(cells: Cells) -> dict[str, Values]:
    protocol = cells.core("protocol")
    if (protocol == ICMP).any():
        protocol = np.where((protocol == ICMP) & cells.is_ipv6(), ICMPV6, protocol)
    if "ipproto" in cells:
        protocol = np.where(cells.number("ipproto") < 256, cells.number("ipproto"), protocol)
    state, history = cells.category("connstate"), cells.category("history")
    tcp, replies = protocol == TCP, cells.number("resppkts")

    def in_state(*states: str) -> Flags:
        return state.where(lambda written: written.upper() in states)

    outcome = first_that_holds(
        (tcp & history.where(lambda letters: letters.strip("-") and "S" not in letters), "partial"),
        (in_state("REJ"), "rejected"),
        # An originator that went on had an answer, which the sensor did not see.
        (tcp & in_state("S0") & history.where(lambda h: "A" in h or "D" in h), "partial"),
        (in_state("S0"), "unanswered"),
        (tcp & in_state("RSTOS0", "SH") & ~history.where(lambda h: "A" in h), "unanswered"),
        (tcp & in_state("OTH", "SHR", "RSTRH", "RSTOS0", "SH"), "partial"),
        (in_state("SHR"), "partial"),
        (in_state("S1", "S2", "S3", "SF", "RSTO", "RSTR"), "answered"),
        (~tcp & (replies > 0), "answered"),
        (replies == 0, "unanswered"),
    )
    kind, code = _icmp(cells, np.flatnonzero(np.isin(protocol, ANY_ICMP)))
    return {
        "outcome": outcome,
        "sensor": cells.category("systemname"),
        "fwd_flags": tcp_only(protocol, history.numbers(lambda it: _flags(it, str.upper))),
        "bwd_flags": tcp_only(protocol, history.numbers(lambda it: _flags(it, str.lower))),
        "icmp_type": kind,
        "icmp_code": code,
        "protocol": protocol,
        feature_column("protocol"): protocol,
        feature_column("dst_port"): d.destination_port(cells),
    }


def _exclude(cells: Cells) -> dict[str, Flags]:
    counted = ~np.isnan(cells.number("origpkts")) | ~np.isnan(cells.number("origbytes"))
    other = ~counted & ~cells.category("connstate").where(bool) & ("connstate" in cells)
    return {OTHER_LOG: other}


def _ties(cells: Cells) -> dict[str, Values]:
    def is_local(name: str) -> Floats:
        return cells.category(name).numbers(lambda it: _TRUTH.get(it.lower(), np.nan))

    return {
        "uid": cells.text("uid"),
        "service": cells.category("service").renamed(d.services),
        "local": is_local("localorig") + 2 * is_local("localresp"),
    }


def _refine(names: list[str], clues: frozenset[str]) -> Dialect:
    return _OTHER_LOGS if ZEEK.fits(names) and not zeek_logs.has_connections(names) else ZEEK


_LOCAL = d.unread("it says which network an address is in")

ZEEK = Dialect(
    "zeek-conn",
    "a Zeek connection log",
    {
        "ts": d.START,
        "uid": d.IDENTIFIER,
        "idorigh": d.SRC_IP,
        "idorigp": d.SRC_PORT,
        "idresph": d.DST_IP,
        "idrespp": d.DST_PORT,
        "proto": d.PROTOCOL,
        "service": d.category("zeek_service", d.service_name),
        "duration": d.number("duration", d.SECONDS),
        "origbytes": d.number("fwd_payload_bytes"),
        "respbytes": d.number("bwd_payload_bytes"),
        "connstate": d.category("zeek_state", d.state_name),
        "localorig": _LOCAL,
        "localresp": _LOCAL,
        "missedbytes": d.number("missed_bytes"),
        "history": d.category("zeek_history", _history),
        "origpkts": d.number("fwd_packets"),
        "origipbytes": d.number("fwd_ip_bytes"),
        "resppkts": d.number("bwd_packets"),
        "respipbytes": d.number("bwd_ip_bytes"),
        "tunnelparents": d.IDENTIFIER,
        "systemname": d.SENSOR,
        "ipproto": d.helper("number", "it repeats the protocol"),
    },
    headerless=_headerless,
    signatures=(
        *(("idorigh", "idresph", fold(name)) for name in zeek_logs.CONNECTION_MARKS),
        *zeek_logs.SIGNATURES,
    ),
    aliases=zeek_logs.ALIASES,
    others=d.UNUSED,
    # Zeek gives IP bytes in every record or in none, and in none the payload bytes must serve.
    optional_fields=(*(it for it in _FIELDS.split()[1:20] if "ip_bytes" not in it), "ip_proto"),
    dotted_keys=True,
    byte_basis="ip",
    cut="connection",
    details=("sensor", "fwd_flags", "bwd_flags", "icmp_type", "icmp_code"),
    ties=d.Ties(
        ("uid", "service", "local"),
        _ties,
        {
            "uid": d.helper("text", d.IDENTIFIER.reason),
            **dict.fromkeys(("localorig", "localresp"), d.helper("category", _LOCAL.reason)),
        },
    ),
    notes=(
        "Zeek takes TCP payload sizes from sequence numbers, so they leave out retransmissions "
        "and can be wrong for a damaged connection.",
    ),
    epoch_times=True,
    derive=_derive,
    exclude=_exclude,
    refine=_refine,
)
_OTHER_LOGS = replace(ZEEK, exclude=lambda cells: {OTHER_LOG: np.ones_like(cells.has_ends())})
