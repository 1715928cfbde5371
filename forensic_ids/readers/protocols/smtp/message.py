"""A message's headers and attachments, as the standard `email` package reads them."""

import re
from collections.abc import Iterator
from email.errors import CloseBoundaryNotFoundDefect, InvalidBase64LengthDefect
from email.message import Message
from email.parser import BytesFeedParser, BytesHeaderParser
from email.policy import Compat32
from typing import cast

from forensic_ids.flows.content import UPLOAD, File, Mail
from forensic_ids.readers.mail_headers import LONGEST_HEADER, decoded
from forensic_ids.readers.protocols.carried import Carried
from forensic_ids.readers.protocols.dissector import Place, Talk, UnreadableError, text
from forensic_ids.readers.protocols.spelling import base_name

MOST_PARTS, DEEPEST, MOST_LINES = 1000, 20, 2_000_000
MOST_PARAMETERS = 64  # in a header that describes a part

_AT_ONCE = 1 << 20
_SENSELESS = (ValueError, TypeError)  # from a parameter with an impossible charset or numbering
_ENCODINGS = ("", "7bit", "8bit", "binary", "base64", "quoted-printable")
_FOLD = re.compile(r"\r?\n(?=[ \t])")
_MAILBOXES = re.compile(r'(?:"(?:[^"\\]|\\.)*+"?|\([^)]*+\)?|<[^>]*+>?|[^,"(<])++').findall


class _Policy(Compat32):
    def header_fetch_parse(self, name: str, value: str) -> str:
        """The package takes quadratic time over a long header."""
        value = _FOLD.sub("", value[:LONGEST_HEADER]).strip()
        if name.lower().startswith("content-"):
            value = ";".join(value.split(";")[: MOST_PARAMETERS + 1])
        return text(value.encode("utf-8", "surrogateescape"))


def describe(talk: Talk, place: Place, row: Mail, data: bytearray, is_whole: bool) -> None:
    """Fill in the row, and record each attachment. If it is not whole, `data` is its start."""
    if not is_whole:
        del data[_last_line(data) :]
    try:
        message = _parsed(data)
        parts = list(_parts(message, not is_whole))
    except UnreadableError as error:
        talk.problem(str(error))
        message, parts = BytesHeaderParser(policy=_Policy()).parsebytes(data[:_AT_ONCE]), None
    row.subject, row.header_from = _header(message, "subject"), _header(message, "from")
    row.message_id = _header(message, "message-id")
    row.user_agent = _header(message, "user-agent") or _header(message, "x-mailer")
    lists = (value for name in ("to", "cc") for value in message.get_all(name, ()))
    row.header_to = [
        decoded(it.strip()) for it in _MAILBOXES(",".join(lists)) if it.strip()
    ] or None
    names = []
    for part, is_cut in parts or ():
        if name := _file_name(part):
            names.append(name)
        if not part.is_multipart() and (name or _is_attached(part)):
            _record(talk, place, part, name, is_cut)
    row.attachments = names if names or (is_whole and parts is not None) else None


def _last_line(data: bytearray) -> int:
    """Where it begins, or the header that it may continue."""
    end = data.rfind(b"\n")
    while end >= 0 and data[end + 1 : end + 2] in b" \t":
        end = data.rfind(b"\n", 0, end)
    return end + 1


def _parsed(data: bytearray) -> Message:
    if data.count(b"\n") + data.count(b"\r") - data.count(b"\r\n") > MOST_LINES:
        raise UnreadableError(f"a mail has over {MOST_LINES:,} lines")
    count = 0

    class Part(Message):
        depth = 0

        def attach(self, payload: "Part") -> None:  # type: ignore[override]
            nonlocal count
            count, payload.depth = count + 1, self.depth + 1
            if count > MOST_PARTS or payload.depth > DEEPEST:
                raise UnreadableError(
                    f"a mail has over {MOST_PARTS:,} parts, or parts nested over {DEEPEST} deep"
                )
            super().attach(payload)

    parser = BytesFeedParser(Part, policy=_Policy())
    try:
        for start in range(0, len(data), _AT_ONCE):
            parser.feed(data[start : start + _AT_ONCE])
        return parser.close()
    except _SENSELESS:
        raise UnreadableError("the parts of a mail are malformed") from None


def _parts(part: Message, is_cut: bool) -> Iterator[tuple[Message, bool]]:
    """Each with whether its end may be missing, which a boundary after it rules out."""
    yield part, is_cut
    if part.is_multipart():
        inner = cast("list[Message]", part.get_payload())
        if part.get_content_maintype() == "multipart":
            is_cut = any(isinstance(it, CloseBoundaryNotFoundDefect) for it in part.defects)
        for it in inner:
            yield from _parts(it, is_cut and it is inner[-1])


def _is_attached(part: Message) -> bool:
    is_text = part.get_content_maintype() in ("text", "multipart")
    return not is_text or part.get_content_disposition() == "attachment"


def _record(talk: Talk, place: Place, part: Message, name: str | None, is_cut: bool) -> None:
    claimed = part.get_content_type() if "content-type" in part else None
    carried = Carried(talk, place, File("smtp", UPLOAD, name, claimed_type=claimed))
    known, encoding = len(part.defects), part.get("content-transfer-encoding", "").lower()
    content = part.get_payload(decode=True)
    assert isinstance(content, bytes)
    if any(isinstance(it, InvalidBase64LengthDefect) for it in part.defects):
        content = b""  # the package gives back what it cannot decode
    carried.write(content)
    is_sound = encoding in _ENCODINGS and len(part.defects) == known
    carried.finish(len(content) if is_sound and not is_cut else None)


def _file_name(part: Message) -> str | None:
    try:
        name = part.get_filename() or ""
    except _SENSELESS:
        return None
    return base_name(decoded(name))


def _header(message: Message, name: str) -> str | None:
    value = message.get(name)
    return None if value is None else decoded(value)
