"""The steps that read what was put into a case: exhibits and model packages."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from itertools import count, starmap
from pathlib import Path
from typing import Any

import msgspec

from forensic_ids.casework.archives import MemberOptions, passwords_in
from forensic_ids.casework.artifacts.exhibits import FLOW_TABLE, SUMMARY, as_read
from forensic_ids.casework.artifacts.models import ORIGIN, REFERENCE
from forensic_ids.casework.basis import Basis, HeldExhibit
from forensic_ids.casework.packages import read_package
from forensic_ids.casework.settings import Settings
from forensic_ids.custody import files as disk
from forensic_ids.custody.artifacts import Artifacts
from forensic_ids.custody.runner import Outputs, Request, Steps
from forensic_ids.custody.statements import WORDED
from forensic_ids.custody.steps import Job, Parameters, Step
from forensic_ids.documents import to_json, write_json
from forensic_ids.flows.catalogue import is_known
from forensic_ids.flows.summary import ReadOptions, ReadSummary
from forensic_ids.flows.table import CORE
from forensic_ids.grouping import grouped
from forensic_ids.listings import Member
from forensic_ids.parallel import SMALL, WORTHWHILE, prepare_beside, side_by_side
from forensic_ids.pipeline.archives import MEMBERS, PASSWORD, cite_passwords
from forensic_ids.readers.archives.members import archive_format, unpack
from forensic_ids.readers.exhibit import is_capture, read_exhibit
from forensic_ids.readers.logs.plan import check_options
from forensic_ids.readers.logs.writing import write_table

LARGE = 200 << 20
_NESTED = "It is an archive inside an archive, which is not opened. Unpack a copy, and add that."
_CUT = "The archive ends within this member, so only its start was read."


def _read(job: Job[ReadOptions]) -> None:
    exhibit = job.inputs["exhibit"]
    if job.parameters.content and exhibit.stat().st_size > LARGE and is_capture(exhibit):
        prepare_beside(_load_dissectors)
    job.write(SUMMARY, read_exhibit(exhibit, job.out, job.parameters, job.scratch, job.progress))


def _load_dissectors() -> None:
    """Another process will read half of the content, and can get ready while flows are read."""
    from forensic_ids.readers.protocols.chains import warm_up

    warm_up()


def _read_members(job: Job[MemberOptions]) -> None:
    """A member is on the disk only while it is read. Its outputs begin with its number."""
    listing, chosen = job.read(MEMBERS), job.parameters.members
    members = [it for it in listing.members if it.number in chosen]
    notes = [listing.problem] if listing.problem else []
    unread = {it.number: it.passed_over for it in members if it.passed_over}
    for number, cause in (unread if members else {0: str(listing.problem)}).items():
        write_table(job.out / f"{number}-{FLOW_TABLE.file}", CORE, [])
        summary = ReadSummary(declined=cause, notes=notes if members else [])
        write_json(job.out / f"{number}-{SUMMARY.file}", summary)
    wanted = [it for it in members if not it.passed_over]
    passwords = passwords_in(job.paths(PASSWORD).values())
    small = [it for it in wanted if it.size < SMALL]
    many = small if len(small) >= WORTHWHILE else []
    done, options = count(1), job.parameters.options
    for some in filter(None, (many, [it for it in wanted if not (many and it.size < SMALL)])):
        unpacked = unpack(job.inputs["exhibit"], some, passwords, job.scratch)
        calls = ((it, copy, options[chosen[it.number]], notes, job.out) for it, copy in unpacked)
        for _ in (side_by_side if some is many else starmap)(_read_member, calls):
            job.progress(next(done) / len(wanted))


def _read_member(
    member: Member, copy: Path, options: ReadOptions, notes: list[str], out: Path
) -> None:
    (folder := copy.with_suffix(".out")).mkdir()
    if archive_format(copy):
        write_table(folder / FLOW_TABLE.file, CORE, [])
        summary = ReadSummary(declined=_NESTED)
    else:
        summary = read_exhibit(copy, folder, options, folder / "scratch")
    notes = summary.notes + notes + [_CUT] * member.cut
    write_json(folder / SUMMARY.file, replace(summary, notes=notes))
    for path in [it for it in folder.iterdir() if it.is_file()]:
        path.rename(out / f"{member.number}-{path.name}")
    disk.remove(folder)
    copy.unlink()


def _unpack(job: Job[Parameters]) -> None:
    origin, contents = read_package(job.inputs["package"])
    job.write(ORIGIN, origin)
    for name, content in contents.items():
        (job.out / name).write_bytes(content)


def load_libraries() -> None:
    """Those that the steps after reading need. Arrow loads pandas when it first meets NumPy."""
    for name in ("duckdb", "pandas"):
        import_module(name)
    import_module("forensic_ids.compiled").warm_up()


UNPACK = Step("unpack-model", Parameters, _unpack)
READ = Step(
    "read",
    ReadOptions,
    _read,
    ("duckdb", "numba", "numpy", "pyarrow", "python-calamine", "tzdata"),
    private=(*WORDED, "columns", "expected_features"),
    light=True,
    meanwhile=load_libraries,
)
READ_MEMBERS = Step(
    "read-members",
    MemberOptions,
    _read_members,
    (*READ.libraries, "stream-unzip"),
    private=("options",),
)
STEPS: tuple[Step[Any], ...] = (READ, READ_MEMBERS, UNPACK)


def _options(exhibit: HeldExhibit, settings: Settings, expected: tuple[str, ...]) -> ReadOptions:
    stated = msgspec.structs.asdict(exhibit.statements)
    shared = {name: stated[name] for name in ReadOptions.__struct_fields__ if name in stated}
    tables = (settings.columns.get(name, {}) for name in ("all", *exhibit.within, exhibit.id))
    columns = {column: meaning for table in tables for column, meaning in table.items()}
    content = bool(settings.analysis.content)
    options = ReadOptions(**shared, columns=columns, expected_features=expected, content=content)
    check_options(options)
    return options


def _request(exhibits: Sequence[HeldExhibit], options: Sequence[ReadOptions]) -> Request:
    """For one file: itself, or some of its members, which one pass reads."""
    first = exhibits[0]
    title = f"Reading {first.id.partition('.')[0]}"
    if not first.opened:
        return Request(READ, options[0], {"exhibit": first.file}, title)
    distinct = {to_json(it): it for it in options}
    places = {key: place for place, key in enumerate(distinct)}
    members = {_number(it): places[to_json(own)] for it, own in zip(exhibits, options, strict=True)}
    inputs = {"exhibit": first.file, MEMBERS.name: first.opened.file}
    inputs |= cite_passwords(first.opened.passwords)
    return Request(READ_MEMBERS, MemberOptions(members, list(distinct.values())), inputs, title)


def _number(exhibit: HeldExhibit) -> int:
    return exhibit.member.number if exhibit.member else 0


def unpack_models(steps: Steps, basis: Basis) -> dict[str, Outputs]:
    """Each imported package's files, by the start of its hash."""
    return {
        package.sha256[:12]: steps.run(
            Request(UNPACK, Parameters(), {"package": package}, "Opening a model package")
        )
        for package in basis.imported_models
    }


def read_exhibits(steps: Steps, basis: Basis, exhibits: Sequence[HeldExhibit]) -> Artifacts:
    """A table with no label and no known columns is taken for flows only if another table or a
    model has the same columns, so what was declined is then read once more.
    """
    files = Artifacts(steps.path)

    def read(chosen: Sequence[HeldExhibit], expected: tuple[str, ...]) -> None:
        by_file, kinds = grouped((it.file, it) for it in chosen).values(), as_read()
        requests = [
            _request(inside, [_options(it, basis.settings, expected) for it in inside])
            for inside in by_file
        ]
        for inside, made in zip(by_file, steps.run_all(requests), strict=True):
            for exhibit in inside:
                prefix = f"{_number(exhibit)}-" if exhibit.opened else ""
                names = sorted(it.file for it in kinds if prefix + it.file in made)
                files.add({name: made[prefix + name] for name in names}, kinds, exhibit.id)

    read(exhibits, ())
    summaries = files.read_each(SUMMARY)
    keys = {it.key for summary in summaries.values() if summary.labels for it in summary.features}
    for made in unpack_models(steps, basis).values():
        keys.update(Artifacts(steps.path, dict(made)).read(REFERENCE).layout.features)
    if unknown := tuple(sorted(key for key in keys if not is_known(key))):
        read([it for it in exhibits if summaries[it.id].declined], unknown)
    return files
