"""CICFlowMeter. Its builds write the same column names for different things.

The names give the family; the values show which build wrote them.
"""

import re
from dataclasses import replace

import numpy as np

from forensic_ids.flows.protocols import TCP
from forensic_ids.flows.rows import Floats
from forensic_ids.readers.logs import outcomes
from forensic_ids.readers.logs.dialects import dialect as d
from forensic_ids.readers.logs.dialects.cicflowmeter_names import ALIASES, FEATURES
from forensic_ids.readers.logs.dialects.dialect import Cells, Dialect, Role, Values
from forensic_ids.readers.logs.source import fold

_FLAGS = ("fin", "syn", "rst", "psh", "ack", "urg", "cwr", "ece")
# The legacy builds write the first packet's flags in another order than their header.
_PERMUTED = dict(zip(_FLAGS, ("rst", "psh", "ece", "syn", "ack", "fin", "urg", "cwr"), strict=True))
_TIMED = r"duration|(fwd_|bwd_)?gap_\w+|(active|idle)_\w+"

# For each build: a pattern of canonical names, and the key that such a column really has.
_JAVA = {
    r"(fwd|bwd)_segment_mean": r"\1_payload_mean.repeated",
    r"active_\w+": r"\g<0>.last_burst_missing",
}
_BEFORE_THE_FORK = {
    r"payload_(mean|std|variance)": r"\g<0>.first_twice",
    r"average_size": "payload_mean.inflated",
    r"(fwd|bwd)_(psh|urg)_packets": r"\g<0>.first_only",
    r"down_up_ratio": r"\g<0>.rounded_down",
    r"fwd_data_packets": r"\g<0>.after_first",
}
_KEYS = {
    "legacy": {
        **{f"{flag}_packets": f"first_packet_{true}" for flag, true in _PERMUTED.items()},
        r"\w+_bulk_\w+": r"\g<0>.always_zero",
        r"(fwd|bwd)_subflow_packets": r"\1_packets.repeated",
        r"(fwd|bwd)_subflow_bytes": r"\1_payload_bytes.repeated",
        r"fwd_initial_window": r"\g<0>.minus_one",
        r"bwd_initial_window": "bwd_last_window.minus_one",
        r"idle_\w+": r"\g<0>.closing_gap_missing",
        **_BEFORE_THE_FORK,
        **_JAVA,
    },
    "v4": {
        r"\w+_bulk_\w+": r"\g<0>.all_backward",
        r"\w+_subflow_\w+": r"\g<0>.per_gap_rounded",
        r"fwd_initial_window": r"\g<0>.zero_if_absent",
        r"bwd_initial_window": "bwd_last_window.zero_if_absent",
        **_BEFORE_THE_FORK,
        **_JAVA,
    },
    "distrinet": {
        r"average_size": "payload_mean.repeated",
        r"\w+_bulk_\w+": r"\g<0>.rounded_down",
        r"\w+_subflow_\w+": r"\g<0>.per_gap",
        r"fwd_initial_window": r"\g<0>.zero_if_absent",
        r"bwd_initial_window": r"\g<0>.first_nonzero",
        **_JAVA,
    },
    "python": {
        r"(fwd|bwd)_segment_mean": r"\1_frame_mean.python_repeated",
        r"average_size": "frame_mean.python_repeated",
        r"(fwd|bwd)_subflow_packets": r"\1_packets.python_repeated",
        r"(fwd|bwd)_subflow_bytes": r"\1_frame_bytes.python_repeated",
        r"cwr_packets": "fwd_urg_packets.python_repeated",
        r"(\w*)payload(\w+)": r"\1frame\2.python_port",
        r"(fwd|bwd)_header_(\w+)": r"\1_ip_header_\2.python_port",
        r"\w+": r"\g<0>.python_port",
    },
    "rescaled": {r"\w+": r"column.rescaled \g<0>"},
}
_TITLES = {
    "legacy": "CICFlowMeter, as built in 2017 and 2018",
    "v4": "CICFlowMeter, as built since 2019",
    "distrinet": "CICFlowMeter, DistriNet's corrected build",
    "python": "the Python port of CICFlowMeter",
    "rescaled": "CICFlowMeter columns with rescaled values",
}
_SPLITS = "CICFlowMeter ends a flow after 120 seconds, so a long connection is several flows."
_NOTES = {
    "legacy": (
        "This build's flag columns describe only the first packet, under the wrong names: "
        "for example, its PSH column shows a SYN. They are read by their true meaning.",
        "This build ends a flow after 120 seconds or at the first FIN, so one connection is often "
        "several flows. Its payload sizes may include Ethernet padding.",
    ),
    "v4": (_SPLITS,),
    "distrinet": (_SPLITS,),
    "python": (
        "The Python port measures whole frames, and some of its versions count each flow's first "
        "packet twice. Packet and byte counts are given as it wrote them.",
    ),
    "rescaled": (
        "The packet counts are not whole numbers, so the table was rescaled after CICFlowMeter "
        "wrote it. The units of its columns are unknown.",
    ),
}
_CORE = {
    "flowid": d.IDENTIFIER,
    "srcip": d.SRC_IP,
    "srcport": d.SRC_PORT,
    "dstip": d.DST_IP,
    "dstport": d.DST_PORT,
    "protocol": d.PROTOCOL,
    "timestamp": d.START,
    "attemptedcategory": d.SECOND_LABEL,
}
BUILDS = tuple(_KEYS)


def _observe(cells: Cells) -> set[str]:
    n = cells.number
    packets = n("fwd_packets") + n("bwd_packets")
    seconds_per_unit = packets / (n("packets_per_s") * n("duration"))
    long_tcp = (n("fwd_packets") > 3) & (n("bwd_packets") > 3) & (n("fwd_header_min") >= 20)
    tests = {
        "flags counted": (n("ack_packets") > 1) | (n("syn_packets") > 1) | (n("psh_packets") > 1),
        "flags of one packet": long_tcp & (n("ack_packets") <= 1) & (n("bwd_payload_max") > 6),
        "window -1": (n("fwd_initial_window") == -1) | (n("bwd_initial_window") == -1),
        "small packet": n("payload_min") < 20,
        "first twice": n("average_size") > n("payload_mean") * 1.001,
        "first once": (n("payload_mean") > 0) & (packets < 100),
        "in seconds": np.abs(seconds_per_unit - 1) < 0.01,
        "in microseconds": np.abs(seconds_per_unit * 1e6 - 1) < 0.01,
        "clock in idle": n("idle_max") > 1e14,
        "fractional packets": np.floor(n("fwd_packets")) < n("fwd_packets"),
    }
    return {clue for clue, rows in tests.items() if rows.any()}


def _build(names: list[str], clues: frozenset[str]) -> str:
    folded = set(map(fold, names))
    if "fractional packets" in clues:
        return "rescaled"
    whole_frames = not clues & {"window -1", "small packet", "first twice"}
    if whole_frames and ("tot_fwd_pkts" in names or "in seconds" in clues):
        return "python"
    if "fwdrstflags" in folded:
        return "distrinet"
    looks_recent = "am-pm" in clues or "cwrflagcount" in folded
    if "flags counted" not in clues and ("flags of one packet" in clues or not looks_recent):
        return "legacy"
    comparable = {"average_size", "payload_mean"} <= {CICFLOWMETER.canonical(n) for n in names}
    once = comparable and "first once" in clues and "first twice" not in clues
    return "distrinet" if once and "am-pm" not in clues else "v4"


def _refine(names: list[str], clues: frozenset[str]) -> Dialect:
    chosen = _dialect_of(_build(names, clues), clues)
    if chosen.key.endswith(("v4", "distrinet")) and {"flags of one packet", "window -1"} <= clues:
        note = (
            "The rows come from builds of CICFlowMeter that fill the flag columns differently. "
            "Only the columns that mean the same in all builds are used; add the parts separately."
        )
        legacy = _dialect_of("legacy", clues).columns
        differs = d.helper("number", "its meaning differs between the rows")
        columns = {n: r if r == legacy[n] else differs for n, r in chosen.columns.items()}
        return replace(chosen, columns=columns, notes=(note,), derive=None, twelve_hour_clock=True)
    return chosen


def stated_build(build: str) -> Dialect:
    """The values still show the Python port's unit of time."""
    return replace(_dialect_of(build), refine=lambda names, clues: _dialect_of(build, clues))


def _dialect_of(build: str, clues: frozenset[str] = frozenset()) -> Dialect:
    columns: dict[str, Role] = dict(_CORE)
    for name in FEATURES:
        rules = ((re.fullmatch(pattern, name), key) for pattern, key in _KEYS[build].items())
        key = next((found.expand(key) for found, key in rules if found), name)
        in_seconds = build == "python" and "in microseconds" not in clues
        columns[name] = d.number(key, d.SECONDS if in_seconds and re.fullmatch(_TIMED, name) else 1)
        if "clock in idle" in clues and name.startswith(("active", "idle")):
            columns[name] = d.helper("number", "this build mixes the time of day into it")
    if build == "rescaled":
        columns |= {name: d.number(f"column.rescaled {name}") for name in ("dstport", "protocol")}
    return Dialect(
        f"cicflowmeter-{build}",
        f"a flow table from {_TITLES[build]}",
        columns,
        aliases=ALIASES,
        byte_basis=None if build == "rescaled" else "frame" if build == "python" else "payload",
        notes=_NOTES[build],
        twelve_hour_clock=build == "legacy",
        derive={"legacy": _derive_legacy, "rescaled": None}.get(build, _derive_counted),
        observe=_observe,
    )


def _protocol(cells: Cells) -> Floats:
    """CICFlowMeter writes 0 for a protocol that it does not know."""
    return np.where(cells.core("protocol") == 0, np.nan, cells.core("protocol"))


def _derive_legacy(cells: Cells) -> dict[str, Values]:
    n = cells.number
    tcp = (cells.core("protocol") == TCP) | (n("fwd_initial_window") >= 0)
    opened = (n("psh_packets") == 1) & (n("ack_packets") == 0)
    # No RST is recorded. A refusal is one bare header with a zero window for each attempt.
    refused = (n("bwd_initial_window") == 0) & (n("bwd_header_bytes") == 20 * n("bwd_packets"))
    outcome = outcomes.first_that_holds(
        (tcp & np.isnan(n("psh_packets") + n("ack_packets")), None),
        (tcp & ~opened, "partial"),
        (n("bwd_packets") == 0, "unanswered"),
        (tcp & refused, "rejected"),
        (n("bwd_packets") > 0, "answered"),
    )
    return {"outcome": outcome, "protocol": _protocol(cells)}


def _derive_counted(cells: Cells) -> dict[str, Values]:
    n = cells.number
    tcp = (cells.core("protocol") == TCP) | (n("syn_packets") + n("ack_packets") > 0)
    replies = n("bwd_packets")
    refused = (n("rst_packets") >= replies) & (n("ack_packets") <= replies)
    outcome = outcomes.first_that_holds(
        (tcp & (n("syn_packets") == 0), "partial"),
        (tcp & (replies == 0) & (n("ack_packets") > 0), "partial"),
        (replies == 0, "unanswered"),
        (tcp & refused & (n("bwd_initial_window") <= 0), "rejected"),
        (replies > 0, "answered"),
    )
    return {"outcome": outcome, "protocol": _protocol(cells)}


CICFLOWMETER = replace(
    _dialect_of("legacy"),
    key="cicflowmeter",
    signatures=(
        ("duration", "fwd_packets", "fwd_payload_bytes"),
        ("duration", "gap_mean"),
        ("fwd_payload_max", "fwd_initial_window"),
        ("fwd_payload_mean", "bwd_payload_mean"),
    ),
    refine=_refine,
)
