"""The packets that the Linux kernel logs for iptables, nftables and UFW."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forensic_ids.flows.protocols import ACK, CWR, ECE, FIN, PSH, RST, SYN, URG
from forensic_ids.flows.rows import Flags
from forensic_ids.readers.logs import fields
from forensic_ids.readers.logs.dialects import dialect as d
from forensic_ids.readers.logs.dialects import firewalls as f
from forensic_ids.readers.logs.dialects.dialect import Cells, Dialect, LineFormat, Values

_KEYS = ("OUT", "SRC", "DST", "LEN", "PROTO", "SPT", "DPT", "TYPE", "CODE")
_FLAGS = {"FIN": FIN, "SYN": SYN, "RST": RST, "PSH": PSH, "ACK": ACK, "URG": URG}
_FLAGS |= {"ECE": ECE, "CWR": CWR}
# The kernel does not say what became of a packet. The rule's own prefix does, by custom.
_BLOCKED = re.compile(
    r"(?i:(?<![a-z])(block|drop|den(y|ied)|reject))|BLOCK|DROP|REJECT|-[DR](-\d+)?\]"
)
_PASSED = re.compile(r"(?i:accept|allow|(?<![a-z])pass|audit)|-(A|RET)(-\d+)?\]")


def _fields(lines: pa.Array) -> dict[str, pa.Array]:
    """An ICMP error quotes another packet after its own fields, so the first of each key counts."""
    before, after = fields.halves(lines, "IN=")
    # The name of the host and the time since it started are not part of the prefix.
    prefix = pc.replace_substring_regex(
        before, rf"^.*kernel:?\s+(?:\[ *[\d.]+\])?|{fields.SYSLOG_HEADER}|\[ *[\d.]+\]", ""
    )
    flags = fields.halves(fields.halves(after, " RES=")[1], "URGP=")[0]
    return {
        **fields.groups(before, fields.SYSLOG_HEADER),
        "prefix": prefix,
        "IN": fields.Places(fields.halves(after, " OUT=")[0], ",").at(0),
        **fields.by_key(after, _KEYS),
        "flags": flags,
    }


def _flags(written: str) -> float:
    return sum(_FLAGS.get(word, 0) for word in set(written.split())) if written else np.nan


def _is_blocked(prefix: str) -> bool:
    return bool(_BLOCKED.search(prefix)) and not _PASSED.search(prefix)


def _derive(cells: Cells) -> dict[str, Values]:
    flags = cells.category("flags").numbers(_flags)
    icmp = cells.number("type"), cells.number("code")
    blocked = cells.category("prefix").where(_is_blocked)
    interface = pc.coalesce(cells.text("in"), cells.text("out"))
    sensor = d.together(cells.text("host"), interface)
    return f.one_packet(cells, cells.number("len"), flags, icmp, blocked) | {"sensor": sensor}


def _remarks(cells: Cells) -> dict[str, Flags]:
    silent = cells.category("prefix").where(
        lambda prefix: bool(_BLOCKED.search(prefix)) == bool(_PASSED.search(prefix))
    )
    return {"Packets whose log prefix does not say whether they were blocked": silent}


IPTABLES = Dialect(
    "iptables",
    "a Linux firewall log (iptables, nftables or UFW)",
    {
        **f.ENDS,
        "logged": d.START,
        "prefix": d.FIREWALL_ACTION,
        **dict.fromkeys(("host", "in", "out"), d.SENSOR),
        "flags": d.TCP_FLAGS,
        **dict.fromkeys(("len", "type", "code"), f.HEADER_FIELD),
    },
    signatures=(("logged", "prefix", "in", "out", "src", "dst", "len", "flags"),),
    aliases={"spt": "sport", "dpt": "dport"},
    lines=LineFormat(r"IN=\S* OUT=.* SRC=\S+ DST=\S+ LEN=\d+ ", _fields),
    others=d.UNUSED,
    byte_basis="ip",
    cut="interval",
    details=f.PACKET_DETAILS,
    notes=(
        f.PACKET_NOTE,
        "A packet counts as blocked if the log prefix of its rule says so.",
    ),
    derive=_derive,
    derived_features=f.PACKET_FEATURES,
    exclude=f.damaged,
    remarks=_remarks,
)
