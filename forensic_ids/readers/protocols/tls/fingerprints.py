"""JA3 and JA4, which sum up how a client built its hello. Both leave out GREASE (RFC 8701)."""

import hashlib
import struct
from typing import NamedTuple

from forensic_ids.readers.protocols.tls import hellos
from forensic_ids.readers.protocols.tls.cache import BoundedCache
from forensic_ids.readers.protocols.tls.hellos import ClientHello

_GREASE = frozenset(range(0x0A0A, 0x10000, 0x1010))
GREASE_PROTOCOLS = frozenset(it.to_bytes(2) for it in _GREASE)
_JA4_VERSIONS = {
    0x0002: "s2",
    0x0300: "s3",
    0x0301: "10",
    0x0302: "11",
    0x0303: "12",
    0x0304: "13",
    0xFEFF: "d1",
    0xFEFD: "d2",
    0xFEFC: "d3",
}
_FIRST_OF_DTLS = 0xFE00


class _Numbers(NamedTuple):
    """A list of 16-bit numbers, in each form that a fingerprint needs."""

    size: int
    newest: int  # if they are versions
    decimal: str
    hexadecimal: str
    sorted_hash: str


def ja3(hello: ClientHello) -> str:
    kinds, values = hello.extensions.kinds, hello.extensions.values
    parts = (
        str(hello.version),
        _NUMBERS[hello.ciphers].decimal,
        "-".join([f"{it}" for it in kinds if it not in _GREASE]),
        _NUMBERS[values.get(hellos.GROUPS, b"")[2:]].decimal,
        "-".join(map(str, values.get(hellos.POINT_FORMATS, b"")[1:])),
    )
    return hashlib.md5(",".join(parts).encode(), usedforsecurity=False).hexdigest()


def ja4(hello: ClientHello, transport: str, first_protocol: bytes) -> str:
    """`transport` is t for TCP, q for QUIC or d for DTLS."""
    kinds, values = hello.extensions.kinds, hello.extensions.values
    version = _NUMBERS[values.get(hellos.VERSIONS, b"")[1:]].newest or hello.version
    ciphers, kinds = _NUMBERS[hello.ciphers], [it for it in kinds if it not in _GREASE]
    hashed = sorted([it for it in kinds if it != hellos.SERVER_NAME and it != hellos.ALPN])
    listed = struct.pack(f">{len(hashed)}H", *hashed).hex(",", 2)
    if signatures := _NUMBERS[values.get(hellos.SIGNATURES, b"")[2:]].hexadecimal:
        listed += "_" + signatures
    return (
        f"{transport}{_JA4_VERSIONS.get(version, '00')}"
        f"{'d' if hellos.SERVER_NAME in values else 'i'}"
        f"{min(ciphers.size, 99):02}{min(len(kinds), 99):02}{_ends(first_protocol)}"
        f"_{ciphers.sorted_hash}_{_short_hash(listed)}"
    )


def _ends(protocol: bytes) -> str:
    ends = protocol[:1] + protocol[-1:]
    return ends.decode() if ends.isalnum() else ends.hex()[::3] or "00"


def _short_hash(listed: str) -> str:
    return hashlib.sha256(listed.encode()).hexdigest()[:12] if listed else "0" * 12


def _numbers(data: bytes) -> _Numbers:
    numbers = [it for it in struct.unpack_from(f">{len(data) // 2}H", data) if it not in _GREASE]
    spelled = [f"{it:04x}" for it in numbers]
    counts_down = all(it >= _FIRST_OF_DTLS for it in numbers)
    return _Numbers(
        len(numbers),
        (min if counts_down else max)(numbers, default=0),
        "-".join(map(str, numbers)),
        ",".join(spelled),
        _short_hash(",".join(sorted(spelled))),
    )


_NUMBERS = BoundedCache(_numbers)
