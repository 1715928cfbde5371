"""The steps that read indicator lists, seek them in the traffic, and sum up what was seen."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from forensic_ids.casework.artifacts.indicators import INDICATORS, LIST, LIST_READING, SOUGHT
from forensic_ids.casework.basis import Basis, StandingList
from forensic_ids.casework.indicators import source_in
from forensic_ids.custody.artifacts import Artifacts, Opaque, one_each
from forensic_ids.custody.private import PRIVATE
from forensic_ids.custody.runner import Request, Steps
from forensic_ids.custody.steps import Job, Parameters, Step
from forensic_ids.findings.document import Drafts
from forensic_ids.flows.indicators import Coverage, ListResult
from forensic_ids.pipeline.findings import Examining, draft, examined_inputs
from forensic_ids.wording import listed

if TYPE_CHECKING:
    from forensic_ids.traffic.store import Store

_ORIGIN = one_each("stated", PRIVATE, Opaque)
_SEEN = one_each("seen", "seen.parquet", Opaque)
_COVERAGE = one_each("coverage", "coverage.json", Coverage)
_LIBRARIES = ("duckdb", "numpy", "publicsuffixlist", "pyarrow")


class Seeking(Examining, frozen=True):
    most: int


class Summing(Parameters, frozen=True):
    sha256: dict[str, str]  # of each list


def _read(job: Job[Parameters]) -> None:
    from forensic_ids.readers.indicators.lists import write_list

    job.write(LIST_READING, write_list(job.inputs[LIST], job.output(INDICATORS)))


def _seek(job: Job[Seeking]) -> None:
    from forensic_ids.detectors.indicators.hits import by_indicators
    from forensic_ids.detectors.indicators.sought import write_seen

    tables = dict(sorted(job.paths(INDICATORS).items()))
    sources = {id: source_in(path) for id, path in job.paths(_ORIGIN).items()}

    def detect(store: "Store", members: Path) -> Drafts:
        drafts = by_indicators(store, members, tables, sources, job.parameters.most)
        job.write(_COVERAGE, write_seen(store, job.output(_SEEN)))
        return drafts

    draft(job, detect, others=tables.values())


def _sum(job: Job[Summing]) -> None:
    from forensic_ids.detectors.indicators.sought import type_results

    seen, coverages = list(job.paths(_SEEN).values()), list(job.read_each(_COVERAGE).values())
    results = []
    for id, reading in sorted(job.read_each(LIST_READING).items()):
        types = type_results(job.path(INDICATORS.of(id)), seen, coverages, job.scratch)
        totals = (
            sum(getattr(it, name) for it in types) for name in ("seen", "not_seen", "not_sought")
        )
        source = source_in(job.path(_ORIGIN.of(id)))
        results.append(ListResult(id, source, job.parameters.sha256[id], reading, types, *totals))
    job.write(SOUGHT, results)


READ = Step("read-indicators", Parameters, _read, ("publicsuffixlist", "pyarrow"))
SEEK = Step("seek-indicators", Seeking, _seek, _LIBRARIES, private=Examining.__struct_fields__)
SUM = Step("sum-indicators", Summing, _sum, ("duckdb",))
STEPS = (READ, SEEK, SUM)


def read_lists(steps: Steps, lists: Sequence[StandingList]) -> Artifacts:
    own = Artifacts(steps.path, {_ORIGIN.of(it.id).name: it.origin for it in lists})
    requests = (Request(READ, Parameters(), {LIST: it.file}, f"Reading {it.id}") for it in lists)
    for it, made in zip(lists, steps.run_all(requests), strict=True):
        own.add(made, (INDICATORS, LIST_READING), it.id)
    return own


def seek_indicators(
    steps: Steps, files: Artifacts, basis: Basis, groups: list[list[str]], roles: Mapping[str, str]
) -> dict[str, Request]:
    """Add the summary to `files`, and give the requests whose drafts are the hits."""
    if not (lists := basis.indicator_lists):
        return {}
    own, settings = read_lists(steps, lists), basis.settings
    sought = own.cite_each((it.id for it in lists), INDICATORS, _ORIGIN)
    seeking = Seeking(settings.behaviour.most_of_a_kind, **msgspec.structs.asdict(settings.network))
    requests = {
        f"indicators-{group[0]}": Request(
            SEEK,
            seeking,
            examined_inputs(files, group, roles) | sought,
            f"Seeking indicators in {listed(group, 3)}",
        )
        for group in groups
        if roles[group[0]] == "questioned"
    }
    for name, made in zip(requests, steps.run_all(requests.values()), strict=True):
        own.add({it.file: made[it.file] for it in (_SEEN, _COVERAGE)}, (_SEEN, _COVERAGE), name)
    summing = Summing({it.id: it.file.sha256 for it in lists})
    files.add(steps.run(Request(SUM, summing, own.files, "Counting indicators")), [SOUGHT])
    return requests
