"""Getting a carried file's bytes, by reading its captures again."""

import hashlib
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import SpooledTemporaryFile

import pyarrow as pa

from forensic_ids.flows.content import Row
from forensic_ids.readers.content_tables import ContentTables
from forensic_ids.readers.protocols.dissection import dissect
from forensic_ids.readers.protocols.dissector import Hash, Place
from forensic_ids.readers.protocols.results import Results

_IN_MEMORY = 1 << 20  # bytes


def extract(
    captures: Sequence[Path], shares: int, start: tuple[int, int], sha256: str, path: Path
) -> bool:
    """Write the file with this hash that starts in this capture and packet, if there is one.

    The traffic is read in the same `shares` as before, so that the limits fall in the same places.
    """
    try:
        for share in range(shares):
            dissect(enumerate(captures), _Search(start, sha256, path), share, shares)
    except _Found:
        return True
    return False


class _Found(Exception):
    """The rest of the captures need not be read."""


class _Search(Results):
    """It keeps no rows."""

    def __init__(self, start: tuple[int, int], sha256: str, path: Path) -> None:
        super().__init__(ContentTables(path.parent), ())
        self._start, self._sha256, self._path = start, sha256, path

    def digest(self, place: Place) -> Hash:
        return _Copy(self._sha256, self._path) if place[:2] == self._start else hashlib.sha256()

    def flush(self, everything: bool = False) -> None:
        self.rows.clear()

    def write(self, row: type[Row], captures: pa.Array, columns: Mapping[str, pa.Array]) -> None:
        pass


class _Copy:
    """Several files can begin in one packet, so only the hash shows which is wanted."""

    def __init__(self, sha256: str, path: Path) -> None:
        self._digest, self._sha256, self._path = hashlib.sha256(), sha256, path
        self._bytes = SpooledTemporaryFile(_IN_MEMORY, dir=str(path.parent))  # noqa: SIM115

    def __del__(self) -> None:
        self._bytes.close()

    def update(self, data: bytes, /) -> None:
        self._digest.update(data)
        self._bytes.write(data)

    def hexdigest(self) -> str:
        with self._bytes as source:
            if (found := self._digest.hexdigest()) != self._sha256:
                return found
            source.seek(0)
            self._path.touch(0o600)
            with self._path.open("wb") as file:
                shutil.copyfileobj(source, file)
        raise _Found
