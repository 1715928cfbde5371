"""The fields of a ClientHello and a ServerHello."""

import hashlib
import struct

from msgspec import Struct

from forensic_ids.readers.protocols.dissector import text

SERVER_NAME, GROUPS, POINT_FORMATS, SIGNATURES, ALPN, VERSIONS = 0, 10, 11, 13, 16, 43
_RANDOM_END = 34
_KIND_AND_SIZE = struct.Struct(">HH").unpack_from
_RETRY_RANDOM = hashlib.sha256(b"HelloRetryRequest").digest()
_DRAFTS_WITHOUT_SESSION = range(0x7F00, 0x7F16)


class Extensions(Struct):
    kinds: list[int]  # in order, with repeats
    values: dict[int, bytes]  # the first of each kind
    whole: bool  # they fill their block, and none is cut short


class ClientHello(Struct):
    version: int
    random: bytes
    ciphers: bytes
    extensions: Extensions


class ServerHello(Struct):
    version: int
    cipher: bytes
    alpn: bytes | None
    is_retry_request: bool


def client_hello(body: bytes, has_cookie: bool = False) -> ClientHello:
    """The body may end among the extensions."""
    at = _RANDOM_END + 1 + body[_RANDOM_END]
    if has_cookie:
        at += 1 + body[at]
    end = at + 2 + (body[at] << 8 | body[at + 1])
    extensions = _extensions(body, end + 1 + body[end])
    return ClientHello(body[0] << 8 | body[1], body[2:_RANDOM_END], body[at + 2 : end], extensions)


def server_hello(body: bytes) -> ServerHello:
    version = body[0] << 8 | body[1]
    if version in _DRAFTS_WITHOUT_SESSION:
        at, end = _RANDOM_END, _RANDOM_END + 2
    else:
        at = _RANDOM_END + 1 + body[_RANDOM_END]
        end = at + 3
    extensions = _extensions(body, end)
    values = extensions.values
    if not extensions.whole:
        raise ValueError("the extension that gives the version may be among those cut short")
    if chosen := values.get(VERSIONS):
        version = chosen[0] << 8 | chosen[1]
    alpn = protocols(values[ALPN]) if ALPN in values else None
    is_retry_request = body[2:_RANDOM_END] == _RETRY_RANDOM
    return ServerHello(version, body[at : at + 2], alpn[0] if alpn else None, is_retry_request)


def server_name(extension: bytes) -> str | None:
    at = 2
    while at + 3 <= len(extension):
        end = at + 3 + (extension[at + 1] << 8 | extension[at + 2])
        if extension[at] == 0 and end <= len(extension):
            return text(extension[at + 3 : end].lower()) or None
        at = end
    return None


def protocols(extension: bytes) -> list[bytes]:
    found, at = [], 2
    while at < len(extension) and (end := at + 1 + extension[at]) <= len(extension):
        found.append(extension[at + 1 : end])
        at = end
    return found


def _extensions(body: bytes, at: int) -> Extensions:
    kinds: list[int] = []
    values: dict[int, bytes] = {}
    if at + 2 > len(body):
        return Extensions(kinds, values, at == len(body))
    declared = at + 2 + (body[at] << 8 | body[at + 1])
    at, end = at + 2, min(declared, len(body))
    while (start := at + 4) <= end:
        kind, size = _KIND_AND_SIZE(body, at)
        at = start + size
        if at > end:
            return Extensions(kinds, values, False)
        kinds.append(kind)
        if kind not in values:
            values[kind] = body[start:at]
    return Extensions(kinds, values, at == declared)
