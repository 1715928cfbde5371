"""Signs that set a client's contact with a server apart from that of ordinary software.

Each has points, for or against. Longer evidence holds more ordinary timers and sessions, so there
a finding takes one point more.
"""

from collections.abc import Iterable

from forensic_ids.detectors.contact.peers import Peer
from forensic_ids.detectors.signs import Sign, added_up, present
from forensic_ids.findings.records import Measurement
from forensic_ids.flows.protocols import TCP
from forensic_ids.traffic.well_known import dynamic_name, name_use

IRC_PORTS = (6666, 6667, 6668, 6669, 6697)
FIXTURE = "use of this service from the start by a client that contacts few servers, as devices do"
_SHORT_SECONDS, _DAY = 3 * 3600, 24 * 3600
_DEVICE_SECONDS, _DEVICE_SERVERS = 6 * 3600, 60
_MEDIUM, _HIGH = 4, 6


def least_points(peer: Peer) -> int:
    """For medium."""
    is_short = peer.client_last - peer.client_first < _SHORT_SECONDS and peer.way != "inbound"
    return _MEDIUM - is_short


def weighed(found: Iterable[Sign], peer: Peer) -> Measurement:
    return added_up(found, (None, least_points(peer), _HIGH))


def is_fixture(peer: Peer, first: float) -> bool:
    """Whether a client with few servers, as a device has, used this service from the start.

    A maker's servers come and go, so an odd port stands for its service, while in use.
    """
    seen = peer.client_last - peer.client_first
    began = min(first, peer.port_first) if peer.odd_port else first
    return (
        seen >= _DEVICE_SECONDS
        and began - peer.client_first < seen / 10
        and not (peer.odd_port and peer.client_last - peer.port_last > seen / 2)
        and peer.client_peers > 1
        and peer.client_servers <= _DEVICE_SERVERS * max(seen / _DAY, 1)
        and not (peer.client_is_computer or peer.way == "inbound")
        and not (peer.false_claim or _is_dynamic(peer) or _is_irc(peer))
    )


def _is_dynamic(peer: Peer) -> bool:
    return peer.standing == "shared hosting" and any(map(dynamic_name, peer.names or ()))


def _is_irc(peer: Peer) -> bool:
    return peer.service == "irc" or (not peer.service and peer.port in IRC_PORTS)


def of_the_peer(peer: Peer) -> list[Sign]:
    outward = peer.way in ("outbound", "elsewhere")
    return [
        *(_of_the_destination(peer) if outward else []),
        *present(
            (
                peer.odd_port,
                2 if peer.protocol == TCP else 1,
                "an uncommon port",
            ),
            (_is_irc(peer), 2, "the IRC protocol" if peer.service else "a usual port of IRC"),
            (peer.hostless, 2, "requests with no Host header on record"),
            (
                peer.by_address and peer.way != "inbound",
                1 + outward,
                "an address in place of a name in the Host header",
            ),
            (peer.nameless, 1 + outward, "TLS handshakes with no server name on record"),
            (
                peer.self_signed and peer.way != "inbound",
                1 + outward,
                "a certificate that names itself as its issuer",
            ),
            (peer.rare_agent, 1, "a user agent that was seen with no other destination"),
            (peer.rare_handshake, 1, "a TLS fingerprint that was seen with no other destination"),
            (
                peer.posing and outward,
                1,
                "a browser's user agent in requests with no referrer on record",
            ),
            (
                peer.from_own_page and peer.standing in ("obscure", "shared hosting"),
                -2,
                "a page of the same site as the referrer, as when a page refreshes itself",
            ),
        ),
    ]


def _of_the_destination(peer: Peer) -> list[Sign]:
    unnamed, unsought = peer.standing == "unnamed", peer.looked_up is False
    claims, dynamic = peer.standing == "claims well known", _is_dynamic(peer)
    obscure = peer.standing == "obscure"
    # A browser may resolve names out of sight, but it hardly polls in plain HTTP.
    doubted = claims and (peer.self_signed or (unsought and peer.requests > 0))
    return present(
        (unnamed and not peer.names, 2, "a destination that nothing in the evidence names"),
        (unnamed and peer.names, 2, "contacts of which half or more bear no name"),
        (obscure, 1, "a name that is not on the list of well-known ones"),
        (
            obscure and any(name_use(it) == "throwaway" for it in peer.names or ()),
            1,
            "a name of a kind that costs little or nothing",
        ),
        (
            peer.standing == "shared hosting" and not dynamic,
            1 + peer.odd_port,
            "a name under a service for shared hosting",
        ),
        (dynamic, 3, "a name under a service for dynamic DNS"),
        (unsought, 1, "an address that none of the client's recorded look-ups gave"),
        (
            peer.false_claim,
            3,
            "a claim to a well-known name, at an address that was looked up under another",
        ),
        (
            claims,
            1 if doubted else -3,
            "a claim to a well-known name, which no look-up ties to the address",
        ),
        (
            unnamed and peer.neighbours >= 2 and not peer.odd_port,
            -2,
            "other servers that the client used in the same network, as with a large provider",
        ),
    )
