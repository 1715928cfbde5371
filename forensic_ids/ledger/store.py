"""`ledger.sqlite`. Written through SQLAlchemy, and read with sqlite3 alone, which loads fast."""

import re
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path, PurePath

from forensic_ids.errors import IntegrityError, NotPossibleError
from forensic_ids.ledger.entries import Row

LEDGER = "ledger.sqlite"
JOURNAL = f"{LEDGER}-journal"

_PATIENCE = 60  # seconds to wait for SQLite's own lock
_JOURNAL_MAGIC = bytes.fromhex("d9d505f920a163d7")
_OUT_OF_REACH = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR)
_REFUSE = "BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END"
_SCHEMA = (
    """CREATE TABLE entries (
        seq INTEGER PRIMARY KEY,
        statement TEXT NOT NULL,
        key_id TEXT NOT NULL,
        signature TEXT NOT NULL)""",
    f"CREATE TRIGGER no_update BEFORE UPDATE ON entries {_REFUSE}",
    f"CREATE TRIGGER no_delete BEFORE DELETE ON entries {_REFUSE}",
    f"""CREATE TRIGGER next_only BEFORE INSERT ON entries
        WHEN NEW.seq IS NOT (SELECT coalesce(max(seq), 0) + 1 FROM entries) {_REFUSE}""",
    """CREATE VIEW log AS SELECT seq,
        json_extract(statement, '$.predicate.time') AS time,
        json_extract(statement, '$.predicate.examiner') AS examiner,
        json_extract(statement, '$.predicate.action') AS action,
        json_extract(statement, '$.predicate.parameters') AS parameters,
        json_extract(statement, '$.predicate.versions') AS versions
        FROM entries""",
    """CREATE VIEW inputs AS SELECT seq,
        json_extract(value, '$.annotations.input') AS name,
        json_extract(value, '$.name') AS path,
        json_extract(value, '$.digest.sha256') AS sha256
        FROM entries, json_each(statement, '$.predicate.inputs')""",
    """CREATE VIEW outputs AS SELECT seq,
        json_extract(value, '$.annotations.output') AS name,
        json_extract(value, '$.name') AS path,
        json_extract(value, '$.digest.sha256') AS sha256,
        json_extract(value, '$.annotations.disclosure') AS disclosure
        FROM entries, json_each(statement, '$.subject')
        WHERE json_extract(value, '$.annotations.output') IS NOT NULL""",
)


def append(path: Path, rows: list[Row]) -> None:
    """Commit the rows, all or none. Entry 1 makes the ledger."""
    import sqlalchemy as sql

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(path, timeout=_PATIENCE)
        connection.execute("PRAGMA synchronous = EXTRA")  # the commit must outlast a power cut
        connection.execute("PRAGMA fullfsync = ON")  # as macOS needs for that
        return connection

    entries = sql.table("entries", *map(sql.column, Row.__annotations__))
    engine = sql.create_engine("sqlite://", creator=connect, poolclass=sql.NullPool)
    try:
        with engine.begin() as connection:
            if rows[0].seq == 1:
                for definition in _SCHEMA:
                    connection.exec_driver_sql(definition)
            connection.execute(entries.insert(), [vars(row) for row in rows])
    except sql.exc.DBAPIError as error:
        raise NotPossibleError(
            f"The ledger could not be written: {error.orig}. "
            "Put that right, then run the command again."
        ) from error


def read(path: Path) -> list[Row]:
    """Every row, in order. Nothing in the case is written, even to recover a journal."""
    journal = path.with_name(JOURNAL)
    if path.is_symlink() or journal.is_symlink() or not path.is_file():
        raise IntegrityError(f"{LEDGER} is missing, or is not a plain file.")
    try:
        if _header(path)[18:19] == b"\x02":  # write-ahead mode makes side files even to read
            return _read_copy(path, path.with_name(f"{LEDGER}-wal"))
        try:
            return _select(f"{sqlite_uri(path)}?mode=ro")
        except sqlite3.OperationalError:
            if not journal.is_file():
                raise
            return _read_copy(path, journal)
    except (sqlite3.Error, UnicodeDecodeError) as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _OUT_OF_REACH:
            raise NotPossibleError(
                f"{path} cannot be read here: {error}. Try again, or copy the case to a local disk."
            ) from error
        raise IntegrityError(f"{LEDGER} is damaged: {error}.") from error


def sqlite_uri(path: PurePath) -> str:
    """SQLite takes no host in a URI, so the server of a UNC path goes into the URI's path."""
    return re.sub("^file://(?!/)", "file:////", path.as_uri())


def revision(path: Path) -> tuple[object, ...]:
    """A value that changes with every commit."""
    if not path.is_file():
        return ()
    status = path.stat()
    return status.st_ino, status.st_ctime_ns, _header(path)


def _header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(100)


def _read_copy(path: Path, side_file: Path) -> list[Row]:
    with tempfile.TemporaryDirectory(prefix="fids-") as folder:
        if side_file.is_file() and not side_file.is_symlink():
            pending = side_file.read_bytes()
            # Such a journal names a further file, anywhere, that SQLite would delete.
            if pending.endswith(_JOURNAL_MAGIC):
                raise IntegrityError(f"{JOURNAL} was not written by fids.")
            Path(folder, side_file.name).write_bytes(pending)
        return _select(sqlite_uri(shutil.copyfile(path, Path(folder, LEDGER))))


def _select(uri: str) -> list[Row]:
    with closing(sqlite3.connect(uri, uri=True, timeout=_PATIENCE)) as connection:
        connection.execute("PRAGMA trusted_schema = OFF")
        # A view or a computed column in their place would be code from the case.
        tables = "SELECT 1 FROM sqlite_master WHERE name = 'entries' AND rootpage > 0"
        if not connection.execute(tables).fetchone() or any(
            column[-1] for column in connection.execute("PRAGMA table_xinfo(entries)")
        ):
            raise sqlite3.DatabaseError("it has no plain table of entries")
        found = connection.execute(
            "SELECT seq, statement, key_id, signature FROM entries ORDER BY seq"
        ).fetchall()
    for values in found:
        if tuple(map(type, values)) != (int, str, str, str):
            raise sqlite3.DatabaseError(f"entry {values[0]} holds a value of the wrong type")
    return [Row(*values) for values in found]
