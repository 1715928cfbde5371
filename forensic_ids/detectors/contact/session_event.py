"""How strong a long session is, and what is said of it."""

from dataclasses import dataclass

from forensic_ids.detectors.contact.peer_signs import (
    FIXTURE,
    IRC_PORTS,
    is_fixture,
    least_points,
    of_the_peer,
    weighed,
)
from forensic_ids.detectors.contact.peers import Peer
from forensic_ids.detectors.signs import Sign, in_words, present
from forensic_ids.detectors.thresholds import Levels
from forensic_ids.findings.events import Event, Parties, at_least, limits, noted
from forensic_ids.findings.records import Technique
from forensic_ids.wording import span

REMOTE = {"ssh": "SSH", "rdp": "RDP", "vnc": "VNC", "telnet": "Telnet", "irc": "IRC"}
REMOTE_PORTS = {
    22: "ssh",
    2222: "ssh",
    23: "telnet",
    3389: "rdp",
    5900: "vnc",
    5901: "vnc",
    **dict.fromkeys(IRC_PORTS, "irc"),
}
_HANDLER_PORT = 4444  # Metasploit's default
# A few refused logins stay under these: the first if encrypted, and else one of the others.
_LOGIN_BYTES, _PROMPT_BYTES, _LOGIN_PACKETS = 8_000, 1_000, 40
_COMMAND_BYTES = 60  # in the mean packet of one who types
_OPTION_BYTES, _FULL_BYTES = 8, 1_000  # in the mean packet
_FEED_BYTES, _RECEIPT_BYTES = 50_000, 12  # the second in the mean packet
_TYPING_RATE = 10  # packets a second
_STREAM_RATE = 20_000  # bytes a second
_BRIEF_SECONDS, _HOURS, _ALL_DAY = 120, 4 * 3600, 10 * 3600
FEW_PACKETS = 30
_SEVERAL = 3


@dataclass(frozen=True)
class Sessions:
    """Those of one client with one service. Bytes are of data, less the headers where counted."""

    number: int
    peer: Peer
    count: int
    first: float
    longest: float
    held: float
    sent: int
    received: int
    packets_out: int
    packets_back: int
    opened: bool
    commonplace: bool  # only its length sets it apart from other web traffic
    unread: bool  # no protocol was recognised, though that of other connections was

    @property
    def shown(self) -> str | None:
        """The remote protocol that the content showed."""
        return next((it for it in REMOTE if it in (self.peer.service or "").split(",")), None)

    @property
    def remote(self) -> str | None:
        plain = self.peer.service in (None, "tls")
        return self.shown or (REMOTE_PORTS.get(self.peer.port) if plain else None)

    @property
    def is_download(self) -> bool:
        """The server's packets were full, and the client's may have been headers alone."""
        return (
            self.sent <= _OPTION_BYTES * self.packets_out
            and self.received >= _FULL_BYTES * self.packets_back > 0
        )

    @property
    def is_feed(self) -> bool:
        """The client sent much, and the server's packets may have been receipts alone."""
        return self.sent >= _FEED_BYTES and self.received <= _RECEIPT_BYTES * self.packets_back

    def _typed(self, commands: int, packets: int, output: int) -> bool:
        return (
            0 < commands <= _COMMAND_BYTES * packets
            and output >= 3 * commands
            and packets <= _TYPING_RATE * self.held
        )

    @property
    def server_types(self) -> bool:
        return self._typed(self.received, self.packets_back, self.sent)

    @property
    def client_types(self) -> bool:
        return self._typed(self.sent, self.packets_out, self.received)


def session_event(it: Sessions, seconds: Levels) -> Event | None:
    if not _is_session(it):
        return None
    peer = it.peer
    found = [*of_the_peer(peer), *_of_the_sessions(it)]
    legible = peer.handshakes or peer.requests
    is_lead = (legible and sum(sign.points for sign in found) >= least_points(peer) - 1) or (
        peer.standing == "unnamed" and it.longest >= _ALL_DAY
    )
    if it.commonplace and not is_lead:
        return None
    technique = Technique("T1571", "Non-Standard Port")
    if it.remote == "irc":
        technique = Technique("T1071", "Application Layer Protocol")
    elif it.remote:
        technique = Technique("T1021", "Remote Services")
        if peer.way == "inbound":
            technique = Technique("T1133", "External Remote Services")
    elif peer.handshakes and not peer.odd_port:
        technique = Technique("T1573", "Encrypted Channel")
    elif it.commonplace and not peer.odd_port:
        technique = Technique("T1071", "Application Layer Protocol")
    elif not peer.odd_port:
        technique = Technique("T1095", "Non-Application Layer Protocol")
    return Event(
        it.number,
        lambda who: _headline(it, who),
        [
            at_least("Longest connection", it.longest, "s", seconds),
            noted("Connections held open", it.count),
            weighed(found, peer),
        ],
        [
            "An administrator or a user at work, or a tool for remote support.",
            "A device, messenger, game or VPN that stays connected to its maker's service.",
        ],
        None,
        technique,
        limits(
            (peer.standing == "well known", "low", "The destination is well known."),
            (
                it.commonplace and not legible,
                "low",
                "No handshake or request is on record, and push messages look the same.",
            ),
            (bool(it.remote), "medium", "Authorised use of this protocol looks the same."),
            (peer.way == "internal", "medium", "Both ends are inside hosts."),
            (
                peer.way == "internal" and it.is_feed and peer.port != _HANDLER_PORT,
                "low",
                "The server sent little more than acknowledgements, as when it collects logs.",
            ),
            (
                not it.remote and peer.odd_peers > _SEVERAL and peer.way != "internal",
                "low",
                "The client talked with several hosts on uncommon ports, as in file sharing, "
                "calls and games.",
            ),
            (
                not it.remote and peer.audience > _SEVERAL,
                "low",
                "This service also served several other hosts.",
            ),
            (
                not it.remote and it.received > _STREAM_RATE * it.held,
                "low",
                "The server sent data at the rate of a stream or a download.",
            ),
        ),
        [
            *in_words(found),
            *["The start of the connection was not seen, so either end may be the client."]
            * (not it.opened),
            "The records do not show what was done in the session.",
        ],
        details=peer.details,
    )


def _is_session(it: Sessions) -> bool:
    if it.peer.way == "internal":
        return it.server_types or it.client_types or it.peer.port == _HANDLER_PORT
    if it.is_download:
        return False
    data = (it.sent + it.received) / it.count
    if it.peer.way not in ("inbound", "elsewhere"):
        return data > 0 or it.packets_back >= FEW_PACKETS  # a heartbeat hides among the headers
    if it.remote in ("ssh", "rdp", "vnc"):
        # A server repeats its greeting to a client that has stalled, which adds bytes too.
        return data >= _LOGIN_BYTES and not 0 < it.packets_out < _LOGIN_PACKETS / 2 * it.count
    return data >= _PROMPT_BYTES and it.packets_out + it.packets_back >= _LOGIN_PACKETS * it.count


def _of_the_sessions(it: Sessions) -> list[Sign]:
    peer = it.peer
    inbound, internal = peer.way == "inbound", peer.way == "internal"
    # Administrators reach servers by address, and so do messengers with protocols of their own.
    fixture = is_fixture(peer, it.first) and not it.remote
    packets = it.packets_out + it.packets_back
    return present(
        (inbound, 2, "an outside host as the client"),
        (
            it.remote not in (None, "irc"),
            1 if it.remote == "ssh" and peer.standing == "unnamed" else 2,
            "a protocol for remote control" if it.shown else "a usual port for remote control",
        ),
        (
            it.longest >= _HOURS and (it.remote or it.commonplace) and not fixture,
            1,
            f"a connection of {span(_HOURS)} or more",
        ),
        (
            it.unread and not peer.odd_port and not it.remote,
            1 if peer.standing == "unnamed" else 2,
            "no recognised protocol on a port of the web or DNS",
        ),
        (
            it.server_types,
            1,
            "little data from the server and far more from the client, as in a reverse shell",
        ),
        (
            internal and it.client_types and it.unread,
            1,
            "little data from the client and far more from the server, as in a shell",
        ),
        (
            peer.handshakes and not (peer.nameless or peer.self_signed),
            -1,
            "TLS handshakes that name their server, as those of ordinary software do",
        ),
        (peer.port == _HANDLER_PORT, 2, "the default port of a common attack tool"),
        (
            it.held < _BRIEF_SECONDS and 0 < packets < FEW_PACKETS and not it.server_types,
            -2,
            "a brief exchange of few packets",
        ),
        (fixture, -3, FIXTURE),
    )


def _headline(it: Sessions, who: Parties) -> str:
    protocol = REMOTE.get(it.shown or "") or ("TLS" if it.peer.handshakes else "")
    noun = f"{protocol} connection".strip()
    usual = f", a usual port of {REMOTE[it.remote]}," if it.remote and not it.shown else ""
    if it.count == 1:
        return f"{who.source} held open one {noun} to {who.service}{usual} for {span(it.longest)}."
    return (
        f"{who.source} held open {it.count:,} {noun}s to {who.service}{usual or ','} "
        f"the longest for {span(it.longest)}."
    )
