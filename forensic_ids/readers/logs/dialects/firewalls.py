"""What the logs of firewalls share: one kind counts sessions, and the other shows packets."""

from collections.abc import Mapping

import numpy as np

from forensic_ids.flows.protocols import ACK, ANY_ICMP, ICMP_ERRORS, ICMP_PAIRS, SYN, TCP, UDP
from forensic_ids.flows.rows import Flags, Floats
from forensic_ids.flows.summary import ByteBasis
from forensic_ids.flows.table import feature_column
from forensic_ids.readers.arrays import Categories
from forensic_ids.readers.logs.dialects import dialect as d
from forensic_ids.readers.logs.dialects.dialect import Cells, Role, Values
from forensic_ids.readers.logs.outcomes import MOST_SYN_TRIES, first_that_holds, has, tcp_only

HEADER_FIELD = d.helper("number", "it is a field of one packet's header")
ENDS = {
    "src": d.SRC_IP,
    "dst": d.DST_IP,
    "sport": d.SRC_PORT,
    "dport": d.DST_PORT,
    "proto": d.PROTOCOL,
}
PACKET_DETAILS = ("sensor", "fwd_flags", "icmp_type", "icmp_code")
PACKET_FEATURES = ("fwd_packets", "fwd_ip_bytes")
PACKET_NOTE = (
    "Each record is one packet that a rule logged. The log shows neither the replies nor the "
    "packets that no rule logged, so its counts are not those of whole connections."
)

_REPLIES_OF_A_HANDSHAKE = 2
_BARE_TCP = {"ip": 40, "frame": 54, None: 40}  # a SYN-ACK also has options
_PADDED_FRAME = 60
_SERVER_PORTS = 1024


def is_one_of(cells: Cells, name: str, *words: str) -> Flags:
    return cells.category(name).where(lambda written: written.lower() in words)


def damaged(cells: Cells) -> dict[str, Flags]:
    return {"the record lacks an address, so it is cut short or damaged": ~cells.has_ends()}


def counters(basis: ByteBasis, *names: str) -> dict[str, Role]:
    """For the columns of packets sent and received, and then those of bytes."""
    keys = ("fwd_packets", "bwd_packets", f"fwd_{basis}_bytes", f"bwd_{basis}_bytes")
    return {name: d.number(key) for name, key in zip(names, keys, strict=True)}


def counts(cells: Cells, roles: Mapping[str, Role]) -> dict[str, Values]:
    """Every session has a packet, so nothing but zeros means that nothing was counted."""
    counted = np.any([cells.number(name) > 0 for name in roles], axis=0)
    return {
        feature_column(role.feature or ""): np.where(counted, cells.number(name), np.nan)
        for name, role in roles.items()
    }


def session_outcome(
    protocol: Floats,
    sent: Floats,
    replies: Floats,
    reply_bytes: Floats,
    basis: ByteBasis | None,
    *,
    denied: Flags,
    is_open: Flags,
    reset_by_server: Flags | bool = False,
) -> Categories:
    """From counts alone. A session that was cut off after data had flowed was still answered."""
    mean_reply = reply_bytes / replies
    opening = (protocol == TCP) & (sent <= MOST_SYN_TRIES) & (replies <= sent) & (replies > 0)
    is_bare = mean_reply == _BARE_TCP.get(basis)
    may_be_bare = (sent == replies) & ~(mean_reply > (40 if basis == "ip" else _PADDED_FRAME))
    may_be_reset = opening & (may_be_bare | (sent == 1))
    return first_that_holds(
        (denied & ~(replies > _REPLIES_OF_A_HANDSHAKE), "rejected"),
        ((opening & is_bare) | (may_be_reset & reset_by_server), "rejected"),
        (may_be_reset, None),
        (replies > 0, "answered"),
        (np.isnan(replies) & (reply_bytes > np.where(protocol == TCP, 1000, 0)), "answered"),
        ((sent > 0) & (replies == 0) & ~is_open, "unanswered"),
    )


def one_packet(
    cells: Cells,
    size: Floats,
    flags: Floats,
    icmp: tuple[Floats, Floats],
    blocked: Flags,
    opens: Flags | bool = False,
) -> dict[str, Values]:
    """A packet that opens nothing is `partial`, even if it was blocked: it is not a probe."""
    protocol, source, destination = map(cells.core, ("protocol", "src_port", "dst_port"))
    flags = tcp_only(protocol, flags)
    kind, code = (np.where(np.isin(protocol, ANY_ICMP), it, np.nan) for it in icmp)
    follows = ~np.isnan(flags) & (~has(flags, SYN) | has(flags, ACK))
    follows |= np.isin(protocol, (TCP, UDP)) & np.isnan(destination)  # a later fragment
    follows |= (protocol == UDP) & (source < _SERVER_PORTS) & (destination >= _SERVER_PORTS)
    for version, pairs in ICMP_PAIRS.items():
        answers = [*ICMP_ERRORS[version], *(reply for _, reply in pairs)]
        follows |= (protocol == version) & np.isin(kind, answers)
    return {
        feature_column("fwd_packets"): np.where(size > 0, 1, np.nan),
        feature_column("fwd_ip_bytes"): np.where(size > 0, size, np.nan),
        "outcome": first_that_holds(
            (follows & np.logical_not(opens), "partial"), (blocked, "rejected")
        ),
        "fwd_flags": flags,
        "icmp_type": kind,
        "icmp_code": code,
        feature_column("dst_port"): d.destination_port(cells),
    }
