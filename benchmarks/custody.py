"""Taking evidence in, verifying it, and reading the ledger."""

import os
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

import msgspec

from benchmarks.measure import DATA, FIDS, Row, Run, against, run
from forensic_ids.custody.recorder import sign_row
from forensic_ids.ledger import keys, store
from forensic_ids.ledger.entries import Statement, statement_hash

FOLDER = DATA / "custody"
GIGABYTE = 10**9


def _sources(count: int, total: int) -> Path:
    """Random bytes: hashing and copying take the same time whatever the content."""
    folder = FOLDER / f"{count}-files-{total}"
    if not folder.exists():
        draft = _fresh("draft")
        draft.mkdir()
        for number in range(count):
            with (draft / f"{number:04}.bin").open("wb") as file:
                for start in range(0, total // count, 2**24):
                    file.write(os.urandom(min(2**24, total // count - start)))
        draft.rename(folder)
    return folder


def _fresh(name: str) -> Path:
    FOLDER.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(FOLDER / name, ignore_errors=True)
    return FOLDER / name


def _new_case() -> Path:
    case = _fresh("case")
    run(*FIDS, "case", "init", case, "--examiner", "Examiner")
    return case


def _median(*command: object, runs: int = 3) -> Run:
    return sorted((run(*command) for _ in range(runs)), key=lambda each: each.seconds)[runs // 2]


def _exhibit_rows(count: int, total: int) -> Iterator[Row]:
    sources, case, copy = _sources(count, total), _new_case(), _fresh("copy")
    what = f"{total / GIGABYTE:g} GB in {count:,} file{'s' * (count > 1)}"
    listing = FOLDER / "sums"
    listing.write_text(run("sha256sum", *sorted(sources.iterdir())).output)  # also fills the cache
    run("sync", "-f", FOLDER)
    source, target = shlex.quote(str(sources)), shlex.quote(str(copy))
    by_hand = (
        f"cp -r {source} {target} && sync -f {target} && hashdeep -c md5,sha1,sha256 -r {target}"
    )
    peer = run("sh", "-c", by_hand)
    ours = run(*FIDS, "evidence", "add", sources, "--case", case)
    name = "cp, sync, hashdeep"
    yield against(f"evidence add, {what}", ours, name, peer, 2 if count == 1 else 1.5)
    shutil.rmtree(copy)
    build = "with" if "libcrypto" in run("ldd", shutil.which("sha256sum")).output else "without"
    ours, peer = _median(*FIDS, "verify", case), _median("sha256sum", "-c", listing)
    yield against(f"verify, {what}", ours, f"sha256sum -c, built {build} OpenSSL", peer, 2)
    shutil.rmtree(case)


def _small_case() -> Path:
    case = _new_case()
    run(*FIDS, "evidence", "add", _sources(10, 10**6), "--case", case)
    return case


def _lengthen(case: Path, entries: int) -> None:
    """Repeat the last entry, each time with a file of its own, in one commit."""
    rows = store.read(case / store.LEDGER)
    signer = next(
        k for k in keys.stored_keys(DATA / "home") if k.identity.fingerprint == rows[0].key_id
    )
    signer, last = keys.unlock(signer), msgspec.json.decode(rows[-1].statement, type=Statement)
    receipt, replace, first_new = last.subject[-1], msgspec.structs.replace, len(rows)
    for seq in range(first_new + 1, entries + 1):
        path = f"artifacts/custody/{seq:04}-note.json"
        shutil.copyfile(case / receipt.name, case / path)
        previous = statement_hash(rows[-1].statement)
        predicate = replace(last.predicate, seq=seq, previous=previous, action="note")
        statement = Statement(subject=[replace(receipt, name=path)], predicate=predicate)
        rows.append(sign_row(statement, signer))
    store.append(case / store.LEDGER, rows[first_new:])


def _about(work: str, ours: Run, seconds: float) -> Row:
    return Row(work, ours, f"about {seconds:g} s", ours.seconds <= 1.2 * seconds)


def rows(scale: float = 1.0) -> Iterator[Row]:
    case = _small_case()
    yield _about("--help", _median(*FIDS, "--help", runs=7), 0.3)
    yield _about("log, small case", _median(*FIDS, "log", "--case", case, runs=7), 0.3)
    yield _about("verify, small case", _median(*FIDS, "verify", case, runs=7), 0.3)
    entries = max(20, round(10_000 * scale))
    _lengthen(case, entries)
    yield _about(f"verify, {entries:,} entries and files", _median(*FIDS, "verify", case), 2)
    for count in (1, max(2, round(1000 * scale))):
        yield from _exhibit_rows(count, round(GIGABYTE * scale))
