"""Small artifacts for what may identify people. The salt keeps their hashes from being guessed."""

import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from forensic_ids.documents import read_json, write_json
from forensic_ids.errors import IntegrityError

T = TypeVar("T")

PRIVATE = "private"


@dataclass(frozen=True)
class _Salted:
    salt: str
    content: Any


def write_private(path: Path, content: object) -> None:
    write_json(path, _Salted(secrets.token_hex(16), content))


def read_private(path: Path, kind: type[T]) -> T:
    try:
        return as_written_by_fids(read_json(path, _Salted).content, kind, path.name)
    except (msgspec.DecodeError, RecursionError) as error:
        raise IntegrityError(
            f"{path.name} does not have the form that fids writes: {error}."
        ) from error


def as_written_by_fids(content: object, kind: type[T], name: str) -> T:
    try:
        return msgspec.convert(content, kind)
    except msgspec.ValidationError as error:
        raise IntegrityError(f"{name} does not have the form that fids writes: {error}.") from error
