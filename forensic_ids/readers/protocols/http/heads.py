"""The first line and the fields of a message.

Scanners and malware send what a strict parser refuses, so whatever a server might act on is read.
"""

import re

from forensic_ids.readers.protocols.dissector import OPENING_BYTES, Place, Sender, text

Fields = dict[bytes, bytes]

CUT = "[cut]"
_KNOWN = (
    rb"GET|POST|HEAD|PUT|DELETE|OPTIONS|CONNECT|TRACE|PATCH|PROPFIND|PROPPATCH|MKCOL|REPORT"
    rb"|COPY|MOVE|(?:UN)?LOCK|SEARCH|(?:UN)?SUBSCRIBE|NOTIFY|(?:BITS|CCM)_POST|RPC_(?:IN|OUT)_DATA"
)
_METHOD = rb"[\w!#$%&'*+.^`|~-]{1,40}"
_STATUS = rb"(?i:HTTP)/\d(?:\.\d)? +(\d{3})(?!\d)"
_VERSION = rb"(?i:HTTP)/(\d\.\d(?!\S))?"

OPENING = rb"[\r\n]*(?:%s[ \t]|(?i:HTTP)/\d)" % _METHOD
BLANK_LINE = re.compile(rb"\n\r?\n")
STATUS_LINE = re.compile(_STATUS)
LIKELY_REQUEST = re.compile(
    rb"(?:%s) (?:/|https?://|[\w.-]+:\d+ )|[A-Z_-]{3,20} [^\r\n]{1,2000} HTTP/1\.[01]\r?\n" % _KNOWN
)
START_OF_REQUEST = re.compile(rb"%s(?:[ \t]|\Z)" % _METHOD)
START_OF_REPLY = re.compile(rb"(?i)HTTP/|(?:H|HT|HTT|HTTP)\Z")

_USUAL_LINE = re.compile(rb"(%s) (\S+) HTTP/(1\.[01])\r?\n" % _METHOD)
_ANY_LINE = re.compile(rb"(%s)[ \t]([^\n]*)(\n)?" % _METHOD)
_VERSION_AT_END = re.compile(rb"(?:^|[ \t])%s\S{,10}\Z" % _VERSION)
_OTHER_PROTOCOL = re.compile(rb"(?i) (?:RTSP|SIP|ICAP|ICE)/\d|^\S+ (?:rtsp|sip|icap)s?:|^PRI \* ")
# What passes for a request without its version. SQL and NATS have commands of the same names.
_PLAUSIBLE = re.compile(rb"(?:%s) +[\w%%:.-]*+[/?\\]|CONNECT [\w.:@%%\[\]-]++(?: H|\Z)" % _KNOWN)
_UNKNOWN_METHOD = re.compile(rb"[A-Z_-]{3,20} (?:/|https?://)")
_BARE_LINE = re.compile(rb"(?:GET|POST|HEAD) /")
# Only these fields are taken out of a head.
_WANTED = frozenset(
    b"""authorization content-disposition content-encoding content-length content-range content-type
    etag expect host last-modified location proxy-authenticate proxy-authorization referer server
    set-cookie transfer-encoding upgrade user-agent www-authenticate""".split()
)
_NAME = re.compile(rb"\n([^\s:=][^\n:=]{,99}+):")
_FOLD = re.compile(rb"\n[ \t]+")
_LISTS = (b"-length", b"-encoding", b"-authenticate")  # of other fields, the first counts
_AUTHORITY = re.compile(r"([A-Za-z][\w+.-]{,20})://([^/?#]*)")


class Head:
    """A head that is not `whole` was cut short, and has the fields that came before the cut."""

    __slots__ = (
        "fields", "lines", "method", "place", "reason", "status", "target", "version", "whole",
    )  # fmt: skip

    method: str
    target: str
    version: str | None
    status: int
    reason: bytes

    def __init__(self, data: bytes, first_line: int, place: Place, whole: bool) -> None:
        self.place, self.whole = place, whole
        self.lines = data[first_line:] if whole else data[first_line : data.rfind(b"\n") + 1]
        self.fields = read_fields(self.lines)

    @property
    def size(self) -> int:
        return len(self.target) + len(self.lines)

    def names(self) -> bytes:
        """Those of all its fields, as they were sent."""
        return b",".join(_NAME.findall(self.lines))

    def text(self, name: bytes) -> str | None:
        return text(self.fields[name].rstrip(b" \t")) if name in self.fields else None


def sender(opening: bytes, midway: bool) -> Sender | None:
    """Who opens with these bytes, if they are HTTP/1. A long line is judged by its start."""
    start = opening.lstrip(b"\r\n")
    if STATUS_LINE.match(start):
        return Sender.SERVER
    line, ended, _ = start.partition(b"\n")
    if _OTHER_PROTOCOL.search(line):
        return None
    if ended:
        fits = _VERSION_AT_END.search(line.rstrip()) or (not midway and _BARE_LINE.match(line))
        return Sender.CLIENT if fits else None
    fits = _PLAUSIBLE.match(line) or (not midway and _UNKNOWN_METHOD.match(line))
    return Sender.CLIENT if fits and len(opening) >= OPENING_BYTES else None


def request(data: bytes, place: Place, whole: bool) -> Head | None:
    if line := _USUAL_LINE.match(data):
        method, target, version = line.groups()
    elif (line := _ANY_LINE.match(data)) and not _OTHER_PROTOCOL.search(line[0]):
        method, target, version = line[1], line[2].strip(), None
        if found := _VERSION_AT_END.search(target):
            target, version = target[: found.start()].rstrip(), found[1]
        elif not _PLAUSIBLE.match(line[0]):
            return None
        elif not line[3]:
            target = _cut(target)
    else:
        return None
    head = Head(data, line.end() - 1, place, whole)
    head.method, head.target = method.decode(), text(target)
    head.version = version.decode() if version else None
    return head


def reply(data: bytes, place: Place, whole: bool) -> Head | None:
    if not (line := STATUS_LINE.match(data)):
        return None
    end = data.find(b"\n")
    head = Head(data, end, place, whole)
    head.status, head.reason = int(line[1]), data[line.end() : end]
    return head


def read_fields(lines: bytes) -> Fields:
    """The wanted ones, by their names in lower case. Each line follows a line feed."""
    if _FOLD.search(lines):
        lines = _FOLD.sub(b" ", lines[1:].replace(b"\r\n", b"\n"))
    fields: Fields = {}
    for line in lines.split(b"\n"):
        name, colon, value = line.partition(b":")
        if (name := name.lower()) in _WANTED and colon:
            value = value.lstrip(b" \t").partition(b"\r")[0]
            if name not in fields:
                fields[name] = value
            elif name.endswith(_LISTS):
                fields[name] += b"," + value
    return fields


def authority(head: Head) -> str | None:
    """What a proxy is asked to reach, with any user and password."""
    if head.method == "CONNECT":
        return head.target.partition(" ")[0]
    found = None if head.target[:1] == "/" else _AUTHORITY.match(head.target)
    return found[2] if found else None


def host_name(authority: str) -> str | None:
    host = authority.lower()
    if ":" not in host and "@" not in host:
        return host
    host = host.rpartition("@")[2]
    if host.startswith("["):
        return host[1:].partition("]")[0] or None
    name, _, port = host.partition(":")
    return (name if port.isdigit() or not port else host) or None


def _cut(target: bytes) -> bytes:
    """A URL that was cut before its path could end within a password."""
    if not target.startswith(b"/") and target.count(b"/") < 3:
        return CUT.encode()
    start, space, rest = target.rpartition(b" ")
    return start if space and b"HTTP/".startswith(rest) else target + CUT.encode()
