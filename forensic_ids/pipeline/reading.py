"""The step from an exhibit to its flow table."""

from collections.abc import Sequence

import msgspec

from forensic_ids.custody.exhibits import Exhibit
from forensic_ids.custody.runner import Request, Runner
from forensic_ids.custody.steps import Job, Step
from forensic_ids.documents import write_json
from forensic_ids.flows.reading import check_options, read_flows
from forensic_ids.flows.table import ReadOptions
from forensic_ids.ledger.entries import RecordedFile
from forensic_ids.pipeline.settings import Settings


def _read(job: Job[ReadOptions]) -> None:
    flows = job.out / "flows.parquet"
    summary = read_flows(job.inputs["exhibit"], flows, job.parameters, job.scratch, job.progress)
    write_json(job.out / "summary.json", summary)


READ = Step("read", 1, ReadOptions, _read, ("numba", "numpy", "pyarrow"))


def read_options(exhibit: Exhibit, settings: Settings) -> ReadOptions:
    stated = msgspec.structs.asdict(exhibit.statements)
    shared = {name: stated[name] for name in ReadOptions.__struct_fields__ if name in stated}
    columns = settings.columns.get("all", {}) | settings.columns.get(exhibit.id, {})
    options = ReadOptions(**shared, columns=columns)
    check_options(options)
    return options


def read_exhibits(
    runner: Runner, exhibits: Sequence[Exhibit], settings: Settings
) -> dict[str, RecordedFile]:
    outputs = runner.run_all(
        [
            Request(READ, read_options(it, settings), {"exhibit": it.file}, f"Reading {it.id}")
            for it in exhibits
        ]
    )
    files = {}
    for exhibit, made in zip(exhibits, outputs, strict=True):
        files[f"flows/{exhibit.id}"] = made["flows.parquet"]
        files[f"summary/{exhibit.id}"] = made["summary.json"]
    return files
