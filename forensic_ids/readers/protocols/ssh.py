"""The banners with which both ends of SSH begin. All that matters after them is encrypted."""

import re

from forensic_ids.flows.content import Ssh
from forensic_ids.flows.protocols import TCP
from forensic_ids.readers.protocols.cutting import Cutter, line
from forensic_ids.readers.protocols.dissector import Dissector, Place, Talk, text

_LONGEST_LINE, _MOST_LINES = 8192, 1024
_OPENING = rb"SSH-[12]\.\d{1,2}-"
_BANNER = re.compile(_OPENING)
_AFTER_A_NOTICE = re.compile(rb"\n(%b.*\n)" % _OPENING)
_EITHER_VERSION = b"1.99"


class SshBanners(Dissector):
    """Nothing in a banner says which end sent it."""

    name, transports = "ssh", (TCP,)
    opening = rb"(?:[\t\r -~]{0,50}\n){0,8}" + _OPENING

    def __init__(self, talk: Talk) -> None:
        super().__init__(talk)
        too_long = f"a line of an SSH greeting is longer than {_LONGEST_LINE:,} bytes"
        self._cutters = {way: Cutter(talk, line, _LONGEST_LINE, too_long) for way in (True, False)}
        self._row, self._lines = Ssh(), 0
        self._versions: list[bytes] = []
        self._place: Place | None = None
        # A long notice keeps a banner from being recognised, until the other end answers it.
        self._earlier = _AFTER_A_NOTICE.search(talk.just_before)

    def feed(self, from_client: bool, data: bytes) -> None:
        if self._earlier:
            self._take(not from_client, self.talk.at(), self._earlier[1])
            self._earlier = None
        if from_client not in self._cutters:
            return
        for place, sent in self._cutters[from_client].cut(data):
            if _BANNER.match(sent):
                self._take(from_client, place, sent)
                return
            if 0 in sent:  # its packets have begun
                self.end(from_client)
                return
            self._lines += 1
            if self._lines > _MOST_LINES:
                self.talk.problem(f"an SSH greeting has more than {_MOST_LINES:,} lines")
                self.talk.finish()
                return

    def gap(self, from_client: bool, size: int) -> None:
        self.end(from_client)

    def end(self, from_client: bool) -> None:
        self._cutters.pop(from_client, None)
        if not self._cutters:
            self.talk.finish()

    def close(self) -> None:
        if self._place:
            self._row.version = _common_version(self._versions)
            self.talk.emit(self._place, self._row)

    def _take(self, from_client: bool, place: Place, banner: bytes) -> None:
        self._place = self._place or place
        self._versions.append(banner.split(b"-")[1])
        setattr(self._row, "client" if from_client else "server", text(banner.rstrip(b"\r\n")))
        self.end(from_client)


def _common_version(offered: list[bytes]) -> str | None:
    """An end that speaks both versions says 1.99, and two such ends use version 2."""
    firm = {it[:1].decode() for it in offered if it != _EITHER_VERSION}
    if not firm:
        return "2" if len(offered) == 2 else None
    return firm.pop() if len(firm) == 1 else None
