"""What fids keeps outside any case: keys, remembered heads, and where uncopied evidence is."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

import msgspec

from forensic_ids.disk import flush
from forensic_ids.documents import read_json, to_json
from forensic_ids.errors import NotPossibleError
from forensic_ids.ledger.heads import Remembered


def user_home() -> Path:
    if chosen := os.environ.get("FIDS_HOME"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_data_path("fids", appauthor=False)


def demo_home() -> Path:
    """The key home of `fids demo`. No other case is opened with a key from here."""
    return user_home() / "demo"


def write_for_owner(path: Path, content: bytes) -> None:
    """Replace the file in one step, readable by its owner alone."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    handle, partial = tempfile.mkstemp(dir=path.parent, prefix=".")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content)
            file.flush()
            flush(handle)
        Path(partial).replace(path)
    finally:
        Path(partial).unlink(missing_ok=True)


def _head_file(case_uid: str) -> Path:
    return user_home() / "heads" / f"{case_uid}.json"


def remember_head(head: Remembered) -> None:
    write_for_owner(_head_file(head.case), to_json(head))


def remembered_head(case_uid: str) -> Remembered | None:
    path = _head_file(case_uid)
    try:
        return read_json(path, Remembered)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except msgspec.DecodeError as error:
        raise NotPossibleError(
            f"The remembered head {path} is damaged. Restore it, or delete it to do without."
        ) from error


def remember_place(sha256: str, path: Path) -> None:
    write_for_owner(user_home() / "places" / sha256, os.fsencode(path))


def remembered_place(sha256: str) -> Path | None:
    note = user_home() / "places" / sha256
    with suppress(OSError):
        return Path(os.fsdecode(note.read_bytes()))
    return None
