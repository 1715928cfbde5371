"""One request with its reply. Its row is written when both have ended."""

import re
from functools import lru_cache
from urllib.parse import unquote_to_bytes

from forensic_ids.flows.content import Http
from forensic_ids.readers.masking import has_secret_field, url_has_secret
from forensic_ids.readers.protocols.dissector import Place, Talk, text
from forensic_ids.readers.protocols.http.heads import CUT, Head, authority, host_name

_PATH = re.compile(r"(?:[A-Za-z][\w+.-]*://[^/?#]*)?([^?#;]*)")
_FOR_A_TOKEN = re.compile(r"(?i)token|passw|secret|credential|login|logon|signin|auth(?!root)")
_referrer_has_secret = lru_cache(16)(url_has_secret)  # all that a page loads names that page


class Exchange:
    __slots__ = ("_open", "_place", "_sent_secret", "_talk", "request", "row")

    def __init__(self, talk: Talk, place: Place, request: Head | None) -> None:
        self._talk, self._place, self.request, self._sent_secret = talk, place, request, False
        if request is None:
            self.row, self._open = Http(), 1
            return
        target, named = request.target, request.text(b"host") or authority(request)
        host = host_name(named) if named and named != CUT else None
        self.row = row = Http(request.method, host, target, request.text(b"user-agent"))
        row.version, row.referrer = request.version, request.text(b"referer")
        row.request_type = request.text(b"content-type")
        self._open, names = 2, request.names()
        if request.whole:
            row.header_names, row.secret_seen = text(names), False
        if (
            has_secret_field(names)
            or url_has_secret(target)
            or (row.referrer and _referrer_has_secret(row.referrer))
        ):
            row.secret_seen = True

    def answer(self, reply: Head) -> None:
        row = self.row
        row.status, row.response_type = reply.status, reply.text(b"content-type")
        row.server, row.location = reply.text(b"server"), reply.text(b"location")
        if b"set-cookie" in reply.fields or (row.location and url_has_secret(row.location)):
            row.secret_seen = True

    def end(self, of_request: bool, size: int | None) -> None:
        """One of the two messages has ended, or will not be seen."""
        if of_request:
            self.row.request_bytes = size
        else:
            self.row.response_bytes = size
        self._open -= 1
        if not self._open:
            self._talk.emit(self._place, self.row)

    def note_secret(self) -> None:
        """The request's body holds one."""
        self.row.secret_seen = self._sent_secret = True

    def asks_for_token(self) -> bool:
        return self._sent_secret or bool(_FOR_A_TOKEN.search(self._end_of_path()))

    def url(self) -> str | None:
        if not (request := self.request):
            return None
        if not request.target.startswith("/"):
            return request.target if "://" in request.target else None
        talk = self._talk
        if not (host := request.text(b"host")):
            host = f"[{talk.server_ip}]" if ":" in talk.server_ip else talk.server_ip
            host += "" if talk.server_port == 80 else f":{talk.server_port}"
        return f"http://{host}{request.target}"

    def last_part(self) -> str | None:
        name = self._end_of_path()
        if "%" in name:
            name = text(unquote_to_bytes(name)).replace("\\x", "%")
            name = name.replace("\\", "/").rpartition("/")[2]
        return name if name and not name.endswith(CUT) and not url_has_secret(name) else None

    def _end_of_path(self) -> str:
        found = _PATH.match(self.row.uri or "")
        return found[1].rpartition("/")[2] if found else ""
