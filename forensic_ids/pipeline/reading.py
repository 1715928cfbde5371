"""The steps that read what was put into a case: exhibits and model packages."""

from collections.abc import Sequence
from typing import Any

import msgspec

from forensic_ids.casework.artifacts.exhibits import SUMMARY, as_read
from forensic_ids.casework.artifacts.models import ORIGIN, REFERENCE
from forensic_ids.casework.basis import Basis, HeldExhibit
from forensic_ids.casework.packages import read_package
from forensic_ids.casework.settings import Settings
from forensic_ids.custody.artifacts import Artifacts
from forensic_ids.custody.runner import Outputs, Request, Steps
from forensic_ids.custody.statements import WORDED
from forensic_ids.custody.steps import Job, Parameters, Step
from forensic_ids.flows.catalogue import is_known
from forensic_ids.flows.summary import ReadOptions
from forensic_ids.readers.exhibit import read_exhibit
from forensic_ids.readers.logs.plan import check_options


def _read(job: Job[ReadOptions]) -> None:
    exhibit = job.inputs["exhibit"]
    job.write(SUMMARY, read_exhibit(exhibit, job.out, job.parameters, job.scratch, job.progress))


def _unpack(job: Job[Parameters]) -> None:
    origin, contents = read_package(job.inputs["package"])
    job.write(ORIGIN, origin)
    for name, content in contents.items():
        (job.out / name).write_bytes(content)


UNPACK = Step("unpack-model", Parameters, _unpack)
READ = Step(
    "read",
    ReadOptions,
    _read,
    ("duckdb", "numba", "numpy", "pyarrow", "tzdata"),
    private=(*WORDED, "columns", "expected_features"),
)


STEPS: tuple[Step[Any], ...] = (READ, UNPACK)


def _options(exhibit: HeldExhibit, settings: Settings, expected: tuple[str, ...]) -> ReadOptions:
    stated = msgspec.structs.asdict(exhibit.statements)
    shared = {name: stated[name] for name in ReadOptions.__struct_fields__ if name in stated}
    columns = settings.columns.get("all", {}) | settings.columns.get(exhibit.id, {})
    options = ReadOptions(**shared, columns=columns, expected_features=expected)
    check_options(options)
    return options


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
        options = (_options(it, basis.settings, expected) for it in chosen)
        requests = [
            Request(READ, stated, {"exhibit": it.file}, f"Reading {it.id}")
            for it, stated in zip(chosen, options, strict=True)
        ]
        for exhibit, made in zip(chosen, steps.run_all(requests), strict=True):
            files.add(made, as_read(), exhibit.id)

    read(exhibits, ())
    summaries = files.read_each(SUMMARY)
    keys = {it.key for summary in summaries.values() if summary.labels for it in summary.features}
    for made in unpack_models(steps, basis).values():
        keys.update(Artifacts(steps.path, dict(made)).read(REFERENCE).layout.features)
    if unknown := tuple(sorted(key for key in keys if not is_known(key))):
        read([it for it in exhibits if summaries[it.id].declined], unknown)
    return files
