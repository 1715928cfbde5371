"""A zipped bundle that is read without being unpacked whole.

Each file is copied to a temporary folder when it is first needed, where the workspace checks it
against the ledger like any other. The folder goes when this object does.
"""

import shutil
import tempfile
import weakref
import zipfile
import zlib
from pathlib import Path

from forensic_ids.errors import IntegrityError, NotPossibleError, UsageError
from forensic_ids.grouping import grouped
from forensic_ids.ledger.store import LEDGER

BUNDLE_PAYLOAD, BUNDLE_CONTENTS, BUNDLE_WITHHELD = "data", "contents.json", "withheld.txt"

ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)
_ALWAYS_UNPACKED = 2**30  # bytes; beyond this, a zip may grow at most _MOST_GROWTH times
_MOST_GROWTH = 100


def most_unpacked(path: Path) -> int:
    return max(_ALWAYS_UNPACKED, _MOST_GROWTH * path.stat().st_size)


class ZippedBundle:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        try:
            self._archive = zipfile.ZipFile(path)
        except ZIP_DAMAGE:
            raise UsageError(
                f"{path} is not a case or a bundle: it is neither a folder nor a whole zip file."
            ) from None
        self.folder = Path(tempfile.mkdtemp(prefix="fids-")).resolve()
        weakref.finalize(self, _discard, self._archive, self.folder)
        members = {it.filename.replace("\\", "/"): it for it in self._archive.infolist()}
        ledger = f"{BUNDLE_PAYLOAD}/{LEDGER}"
        found = [it for it in members if ledger in (it, it.partition("/")[2])]
        if len(found) != 1:
            raise UsageError(
                f"{path} is not a bundle of one case. `fids export bundle` writes one, and "
                "`fids evidence add` takes an archive of evidence."
            )
        top = found[0].removesuffix(ledger)
        self._waiting = {
            name.removeprefix(top): it
            for name, it in members.items()
            if name.startswith(top) and {"", ".", ".."}.isdisjoint(name.split("/"))
        }
        self._by_folder = grouped((name.rpartition("/")[0], name) for name in self._waiting)
        self._room = most_unpacked(path)
        for name in (ledger, BUNDLE_CONTENTS, BUNDLE_WITHHELD, "bagit.txt"):
            self._take(name)

    def fetch(self, relative: str) -> None:
        """An exhibit has a folder to itself, in which it may have been given another name."""
        name = f"{BUNDLE_PAYLOAD}/{relative}"
        is_exhibit = relative.startswith("evidence/")
        for each in self._by_folder.get(name.rpartition("/")[0], ()) if is_exhibit else [name]:
            self._take(each)

    def _take(self, name: str) -> None:
        if not (member := self._waiting.get(name)):
            return
        if member.file_size > self._room:
            raise NotPossibleError(
                f"{self.path.name} unpacks to far more than a bundle of its size does. If you "
                "expect that, unpack it yourself and name the folder."
            )
        if member.file_size > shutil.disk_usage(self.folder).free:
            raise NotPossibleError(
                f"This needs {member.file_size:,} bytes of scratch space. Set TMPDIR to a larger "
                "disk, or unpack the bundle and name the folder."
            )
        (target := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            with self._archive.open(member) as reader, target.open("wb") as writer:
                shutil.copyfileobj(reader, writer, 2**20)
        except ZIP_DAMAGE as error:
            raise IntegrityError(f"{self.path.name} is changed or damaged: {error}") from error
        self._room -= member.file_size
        del self._waiting[name]


def _discard(archive: zipfile.ZipFile, folder: Path) -> None:
    archive.close()
    shutil.rmtree(folder, ignore_errors=True)
