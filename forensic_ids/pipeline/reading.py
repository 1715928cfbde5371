"""The step from an exhibit to its flow table."""

from collections.abc import Sequence

import msgspec

from forensic_ids.custody.runner import Request, Steps
from forensic_ids.custody.statements import WORDED
from forensic_ids.custody.steps import Job, Step
from forensic_ids.detection.records import Reference
from forensic_ids.documents import read_json, write_json
from forensic_ids.flows.catalogue import is_known
from forensic_ids.flows.reading import check_options, read_flows
from forensic_ids.flows.table import ReadOptions, ReadSummary
from forensic_ids.ledger.entries import RecordedFile
from forensic_ids.pipeline.basis import Basis, HeldExhibit
from forensic_ids.pipeline.packages import unpack_all
from forensic_ids.pipeline.settings import Settings


def _read(job: Job[ReadOptions]) -> None:
    flows = job.out / "flows.parquet"
    summary = read_flows(job.inputs["exhibit"], flows, job.parameters, job.scratch, job.progress)
    write_json(job.out / "summary.json", summary)


READ = Step(
    "read",
    ReadOptions,
    _read,
    ("duckdb", "numba", "numpy", "pyarrow", "tzdata"),
    private=(*WORDED, "columns", "expected_features"),
)


def _options(exhibit: HeldExhibit, settings: Settings, expected: tuple[str, ...]) -> ReadOptions:
    stated = msgspec.structs.asdict(exhibit.statements)
    shared = {name: stated[name] for name in ReadOptions.__struct_fields__ if name in stated}
    columns = settings.columns.get("all", {}) | settings.columns.get(exhibit.id, {})
    options = ReadOptions(**shared, columns=columns, expected_features=expected)
    check_options(options)
    return options


def read_exhibits(
    steps: Steps, basis: Basis, exhibits: Sequence[HeldExhibit]
) -> dict[str, RecordedFile]:
    """A table with no label and no known columns is taken for flows only if another table or a
    model has the same columns, so what was declined is then read once more.
    """
    files: dict[str, RecordedFile] = {}
    settings, path_of = basis.settings, steps.path

    def read(chosen: Sequence[HeldExhibit], expected: tuple[str, ...]) -> list[ReadSummary]:
        requests = [
            Request(
                READ, _options(it, settings, expected), {"exhibit": it.file}, f"Reading {it.id}"
            )
            for it in chosen
        ]
        for exhibit, made in zip(chosen, steps.run_all(requests), strict=True):
            files[f"flows/{exhibit.id}"] = made["flows.parquet"]
            files[f"summary/{exhibit.id}"] = made["summary.json"]
        paths = (path_of(files[f"summary/{it.id}"]) for it in chosen)
        return [read_json(path, ReadSummary) for path in paths]

    summaries = read(exhibits, ())
    models = (path_of(made["reference.json"]) for made in unpack_all(steps, basis).values())
    imported = [key for path in models for key in read_json(path, Reference).layout.features]
    keys = {
        *imported,
        *(it.key for summary in summaries if summary.labels for it in summary.features),
    }
    if unknown := tuple(sorted(key for key in keys if not is_known(key))):
        read(
            [it for it, summary in zip(exhibits, summaries, strict=True) if summary.declined],
            unknown,
        )
    return files
