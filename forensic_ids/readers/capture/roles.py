"""Who opened each flow, and what came of it."""

import numpy as np
from numpy.typing import NDArray

from forensic_ids.flows.protocols import ICMP, ICMPV6, RST, TCP, UDP
from forensic_ids.readers.capture.packets import ACCEPTS, OPENS, Records
from forensic_ids.readers.capture.totals import SIDE_PAYLOAD, Totals

OUTCOMES = ("partial", "unanswered", "rejected", "answered")

_TCP_SERVICES = (
    *(21, 22, 23, 25, 53, 80, 88, 110, 135, 139, 143, 389, 443, 445, 465, 502, 587, 636, 993, 995),
    *(1080, 1433, 1883, 2049, 3128, 3306, 3389, 5060, 5222, 5432, 5900, 6667, 8000, 8080, 8443),
)
_UDP_SERVICES = (
    *(53, 67, 68, 69, 88, 123, 137, 138, 161, 162, 389, 443, 500, 514),
    *(1194, 1812, 2049, 2152, 3389, 4500, 4789, 5060, 5353, 5355, 6081),
)
_LAST_SYSTEM_PORT = 1023
_RST_BIT = RST.bit_length() - 1


def openers(openings: Records, totals: Totals) -> NDArray[np.intp]:
    """The side that opened each flow."""
    marks = totals.sides["marks"]
    opens, accepts = marks & OPENS > 0, marks & ACCEPTS > 0
    first = totals.flows["first_side"].astype(np.intp)
    rank = _server_ranks(openings)
    by_port = np.where(rank[0] == rank[1], first, rank[0] > rank[1])
    # A SYN-ACK that nobody takes up may be a scan, so it does not make its sender the server.
    accepts &= totals.sides["carries_on"][:, ::-1]
    choices = [totals.flows["opening_side"], accepts[:, 0]]
    return np.asarray(
        np.select([opens.any(axis=1), accepts.any(axis=1)], choices, by_port), np.intp
    )


def _server_ranks(openings: Records) -> NDArray[np.int64]:
    """For each side, how much its port looks like a server's."""
    ports = np.stack([openings["src_port"], openings["dst_port"]]).astype(np.int64)
    tier = np.where(np.isin(ports, _TCP_SERVICES), 2, ports <= _LAST_SYSTEM_PORT)
    tcp = np.where(tier > 0, (tier << 17) - ports, 0)
    udp = np.isin(ports, _UDP_SERVICES) & ~_is_to_a_group(openings)
    return np.select([openings["protocol"] == TCP, openings["protocol"] == UDP], [tcp, udp], 0)


def _is_to_a_group(openings: Records) -> NDArray[np.bool_]:
    """Multicast, or what looks like a broadcast: such an address opens nothing."""
    low, high = openings["dst_low"], openings["dst_high"]
    version_4 = (low >> 28 >= 14) | (low & 0xFF == 0xFF)
    return np.asarray(np.where(openings["version"] == 4, version_4, high >> 56 == -1))


def outcomes(openings: Records, totals: Totals, opener: NDArray[np.intp]) -> NDArray[np.int64]:
    """Positions in `OUTCOMES`."""
    rows = np.arange(len(opener))
    marks, carries_on = totals.sides["marks"], totals.sides["carries_on"]
    packets = totals.series["count"]
    replied = packets[rows, SIDE_PAYLOAD + 1 - opener] > 0
    asked = packets[rows, SIDE_PAYLOAD + opener] > 0
    opened = marks[rows, opener] & OPENS > 0
    accepted = marks[rows, 1 - opener] & ACCEPTS > 0
    is_tcp = openings["protocol"] == TCP
    spoke_first = (totals.flows["first_side"] == opener) & (marks[rows, opener] & ACCEPTS == 0)
    # Fragments without their first one do not show how anything began.
    headless = totals.sides["header_bytes"][rows, opener] == 0
    spoke_first &= ~(headless & np.isin(openings["protocol"], (UDP, ICMP, ICMPV6)))
    cases = {
        # In order. An opener that carries on had an answer which the capture does not show.
        "answered": np.where(
            is_tcp,
            (accepted & asked) | (opened & carries_on[rows, 1 - opener]),
            spoke_first & replied,
        ),
        "partial": np.where(is_tcp, ~opened | carries_on[rows, opener], ~spoke_first),
        "rejected": totals.sides["flags"][rows, 1 - opener, _RST_BIT] > 0,
    }
    choices = [OUTCOMES.index(name) for name in cases]
    return np.select(list(cases.values()), choices, OUTCOMES.index("unanswered"))
