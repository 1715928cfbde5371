"""What a certificate says of itself.

Malware sends certificates that strict parsers refuse, so each field is read on its own, and one
that is malformed costs no other. Nothing is validated.
"""

import hashlib
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, TypeVar

from asn1crypto import core

from forensic_ids.readers.protocols.der import extent
from forensic_ids.readers.protocols.dissector import text
from forensic_ids.readers.protocols.tls.cache import BoundedCache

T = TypeVar("T")

_VERSION, _DNS_NAME, _EXTENSIONS = 0xA0, 0x82, 0xA3  # tags
_ALTERNATIVE_NAMES = b"\x55\x1d\x11"  # 2.5.29.17
_LONGEST_IDENTIFIER = 64  # bytes
_ENCODINGS = {20: "latin-1", 28: "utf-32-be", 30: "utf-16-be"} | dict.fromkeys(
    (12, 18, 19, 22, 26, 27), "utf-8"
)
_TIMES = {23: core.UTCTime, 24: core.GeneralizedTime}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPECIAL = re.compile(r'["+,;<>\\]|\A[ #]| \Z')
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f\udc80-\udcff]")
# As OpenSSL spells them, and so Zeek.
_ATTRIBUTES = {
    "2.5.4.3": "CN",
    "2.5.4.4": "SN",
    "2.5.4.5": "serialNumber",
    "2.5.4.6": "C",
    "2.5.4.7": "L",
    "2.5.4.8": "ST",
    "2.5.4.9": "street",
    "2.5.4.10": "O",
    "2.5.4.11": "OU",
    "2.5.4.12": "title",
    "2.5.4.13": "description",
    "2.5.4.15": "businessCategory",
    "2.5.4.17": "postalCode",
    "2.5.4.41": "name",
    "2.5.4.42": "GN",
    "2.5.4.46": "dnQualifier",
    "2.5.4.97": "organizationIdentifier",
    "0.9.2342.19200300.100.1.1": "UID",
    "0.9.2342.19200300.100.1.25": "DC",
    "1.2.840.113549.1.9.1": "emailAddress",
    "1.2.840.113549.1.9.2": "unstructuredName",
    "1.3.6.1.4.1.311.60.2.1.1": "jurisdictionL",
    "1.3.6.1.4.1.311.60.2.1.2": "jurisdictionST",
    "1.3.6.1.4.1.311.60.2.1.3": "jurisdictionC",
}


class Described(NamedTuple):
    sha256: str
    subject: str | None = None
    issuer: str | None = None
    not_before: int | None = None
    not_after: int | None = None
    names: list[str] | None = None
    malformed: bool = True


class _Part(NamedTuple):
    tag: int
    contents: bytes


def _describe(der: bytes) -> Described:
    sha256, failures = hashlib.sha256(der).hexdigest(), []

    def attempt(read: Callable[[], T]) -> T | None:
        try:
            return read()
        except (ValueError, IndexError, KeyError, OverflowError) as error:
            failures.append(error)
            return None

    if not (fields := attempt(lambda: _parts(_first(_first(der))))):
        return Described(sha256)
    if fields[0].tag == _VERSION:
        del fields[0]
    return Described(
        sha256,
        attempt(lambda: _name(fields[4].contents)),
        attempt(lambda: _name(fields[2].contents)),
        attempt(lambda: _moment(_parts(fields[3].contents)[0])),
        attempt(lambda: _moment(_parts(fields[3].contents)[1])),
        attempt(lambda: _alternative_names(fields[6:])),
        bool(failures),
    )


def _first(data: bytes) -> bytes:
    start, end = _whole_extent(data, 0)
    return data[start:end]


def _parts(data: bytes) -> list[_Part]:
    parts, at = [], 0
    while at < len(data):
        start, end = _whole_extent(data, at)
        parts.append(_Part(data[at], data[start:end]))
        at = end
    return parts


def _whole_extent(data: bytes, at: int) -> tuple[int, int]:
    start, end = extent(data, at)
    if end > len(data):
        raise ValueError("a value overruns the one around it")
    return start, end


def _name(data: bytes) -> str:
    """As RFC 4514 writes it, with the last part first."""
    return ",".join(
        "+".join(_ATTRIBUTE[it.contents] for it in _parts(group.contents))
        for group in reversed(_parts(data))
    )


def _attribute(data: bytes) -> str:
    kind, value = _parts(data)
    if not 0 < len(kind.contents) <= _LONGEST_IDENTIFIER:
        raise ValueError("no identifier")
    dotted = core.ObjectIdentifier(contents=kind.contents).dotted
    if dotted not in _ATTRIBUTES or value.tag not in _ENCODINGS:
        return f"{_ATTRIBUTES.get(dotted, dotted)}=#{data[_whole_extent(data, 0)[1] :].hex()}"
    plain = _SPECIAL.sub(
        r"\\\g<0>", value.contents.decode(_ENCODINGS[value.tag], "surrogateescape")
    )
    return f"{_ATTRIBUTES[dotted]}=" + _UNPRINTABLE.sub(
        lambda it: f"\\{ord(it[0]) & 255:02X}", plain
    )


def _moment(part: _Part) -> int:
    moment = _TIMES[part.tag](contents=part.contents).native
    if not isinstance(moment, datetime) or moment.tzinfo is None:
        raise ValueError("the year 0, or a time with no zone")
    return (moment.astimezone(UTC) - _EPOCH) // timedelta(microseconds=1)


def _alternative_names(optional: list[_Part]) -> list[str] | None:
    for field in optional:
        if field.tag == _EXTENSIONS:
            for extension in _parts(_first(field.contents)):
                if _first(extension.contents) == _ALTERNATIVE_NAMES:
                    names = _parts(_first(_parts(extension.contents)[-1].contents))
                    return [
                        text(it.contents.lower()) for it in names if it.tag == _DNS_NAME
                    ] or None
    return None


_ATTRIBUTE = BoundedCache(_attribute)
DESCRIBED = BoundedCache(_describe)
