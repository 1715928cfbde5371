"""A digest of an ICMP echo's payload, which is the same for all the pings of one program."""

from forensic_ids.compiled import part
from forensic_ids.flows.protocols import ICMP, TIMESTAMP_ONLY
from forensic_ids.readers.capture.octets import byte, mix
from forensic_ids.readers.capture.packets import Bytes

_DIGESTS = 52  # so many bits survive a passage through floating point
_HEADER, _STAMP, _READ = 8, 24, 88
_A, _W = ord("a"), ord("w")  # Windows fills with these letters, over and over


@part
def _is_text(message: Bytes, start: int, end: int) -> bool:
    for at in range(start, end):
        if not (32 <= byte(message, at) < 127 or 9 <= byte(message, at) <= 13):
            return False
    return True


@part
def echo_digest(message: Bytes, protocol: int) -> int:
    """From 1, or 0 for another message.

    It leaves out the first bytes, where pings keep their times, unless they are text. It also
    leaves out filling that counts up or repeats, so that it does not change with a ping's size.
    """
    kind = byte(message, 0)
    if not (kind in (0, 8) if protocol == ICMP else kind in (128, 129)):
        return 0
    end, digest = min(len(message), _HEADER + _READ), 0
    start = _HEADER if _is_text(message, _HEADER, min(end, _HEADER + _STAMP)) else _HEADER + _STAMP
    if start >= end > _HEADER:
        return TIMESTAMP_ONLY
    for at in range(start, end):
        here, before = byte(message, at), byte(message, at - 1)
        is_filling = here == before + 1 & 255 or here == byte(message, at - 2)
        if at == _HEADER or not (is_filling or (before == _W and here == _A)):
            digest = mix(digest + here + 1)
    return (digest >> 8) % (_DIGESTS - 1) + TIMESTAMP_ONLY + 1
