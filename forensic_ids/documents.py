"""Typed values as JSON. The same value always gives the same bytes."""

import gc
import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")

# In UTF-8: delete, the C1 controls, and the marks that reorder text. JSON escapes only C0 itself.
_RAW_CONTROL = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xaa-\xae]|\xe2\x81[\xa6-\xa9]")


def _plain(value: Any) -> Any:
    if isinstance(value, Path):
        return str(value)
    if hasattr(value, "tolist"):  # NumPy's scalars and arrays, without importing NumPy
        return value.tolist()
    raise TypeError(f"{type(value).__name__} has no JSON form")


def to_json(value: object) -> bytes:
    """Indented JSON. NaN and the infinities become null."""
    return msgspec.json.format(msgspec.json.encode(value, enc_hook=_plain), indent=1) + b"\n"


def without_controls(json: bytes) -> bytes:
    """The same JSON, with escapes for the characters that a terminal would act on."""
    return _RAW_CONTROL.sub(lambda found: b"\\u%04x" % ord(found[0].decode()), json)


def to_plain(value: object) -> Any:
    """The value as the dictionaries, lists and scalars that its JSON holds."""
    return msgspec.json.decode(msgspec.json.encode(value, enc_hook=_plain))


def write_json(path: Path, value: object) -> None:
    path.write_bytes(to_json(value))


def read_json(path: Path, kind: type[T]) -> T:
    """The collector waits, or it would walk a large document many times while it is built."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    finally:
        if was_collecting:
            gc.enable()
