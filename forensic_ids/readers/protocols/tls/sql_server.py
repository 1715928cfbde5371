"""SQL Server's protocol, TDS, which wraps a TLS handshake in packets of its own."""

from forensic_ids.flows.protocols import TCP
from forensic_ids.readers.protocols.cutting import Cutter
from forensic_ids.readers.protocols.dissector import Dissector, Sender, Talk
from forensic_ids.readers.protocols.tls.records import HANDSHAKE, TlsRecords

_HEADER, _LONGEST_PACKET = 8, 1 << 15
_BEFORE_LOGIN = (0x12, 0x04)  # the types of a client's packets, and of some of a server's


class SqlServer(Dissector):
    name, transports = "tds", (TCP,)
    opening = rb"\x12\x01[\x00\x01].\x00\x00[\x00\x01]\x00\x00\x00.\x00\x06"

    @classmethod
    def recognise(cls, data: bytes, talk: Talk) -> Sender | None:
        return Sender.CLIENT

    def __init__(self, talk: Talk) -> None:
        super().__init__(talk)
        too_long = f"a TDS packet is longer than {_LONGEST_PACKET >> 10} KiB"
        self._cutters = {way: Cutter(talk, _size, _LONGEST_PACKET, too_long) for way in (0, 1)}
        self._greeted = [False, False]
        self._tls: TlsRecords | None = None

    def feed(self, from_client: bool, data: bytes) -> None:
        if from_client not in self._cutters:
            return
        for place, packet in self._cutters[from_client].cut(data):
            if packet[0] not in _BEFORE_LOGIN:
                self.talk.finish()
                return
            if not self._greeted[from_client]:
                self._greeted[from_client] = True
            elif self._tls or packet[_HEADER] == HANDSHAKE:
                self._tls = self._tls or TlsRecords(self.talk, place)
                self._tls.feed(from_client, packet[_HEADER:])

    def gap(self, from_client: bool, size: int) -> None:
        self._cutters.pop(from_client, None)
        if self._tls:
            self._tls.gap(from_client, size)

    def close(self) -> None:
        if self._tls:
            self._tls.close()

    @property
    def held(self) -> int:
        waiting = sum(len(it.waiting) for it in self._cutters.values())
        return waiting + (self._tls.held if self._tls else 0)


def _size(data: bytes | bytearray, at: int) -> int:
    if data[at] not in _BEFORE_LOGIN:
        return 1
    return max(data[at + 2] << 8 | data[at + 3], _HEADER) if at + 4 <= len(data) else 0
