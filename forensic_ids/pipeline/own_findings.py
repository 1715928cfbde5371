"""The steps behind an examiner's own finding: choosing its records, and working out its facts.

The records are chosen once, so evidence that comes later never joins the examiner's words.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import pyarrow.parquet as pq

from forensic_ids.casework.analysis import Analysis
from forensic_ids.casework.artifacts.content import linked_tables
from forensic_ids.casework.artifacts.exhibits import SUMMARY, exhibit_tables
from forensic_ids.casework.artifacts.findings import CHOSEN, assemblies
from forensic_ids.casework.basis import Basis, recorded_basis
from forensic_ids.casework.own_findings import Choice
from forensic_ids.casework.querying import VIEWS, Views, explaining_errors
from forensic_ids.custody.artifacts import Artifacts
from forensic_ids.custody.runner import Request
from forensic_ids.custody.steps import Job, Step
from forensic_ids.errors import UsageError
from forensic_ids.findings.records import Strength
from forensic_ids.interrupts import stoppable
from forensic_ids.pipeline.content import capture_files, capture_inputs, capture_of
from forensic_ids.pipeline.findings import Examining, draft, examined_inputs
from forensic_ids.traffic.choosing import by_number, by_query
from forensic_ids.traffic.content_views import LINKED
from forensic_ids.traffic.loading import open_store
from forensic_ids.traffic.read_only import require_repeatable, views_read, without_semicolons
from forensic_ids.wording import counted

_LIBRARIES = ("duckdb", "numpy", "publicsuffixlist", "pyarrow")


class Describing(Examining, frozen=True):
    entry: int
    strength: Strength


def _choose(job: Job[Choice]) -> None:
    choice, chosen = job.parameters, job.output(CHOSEN)
    tables = exhibit_tables(job), job.scratch, assemblies(job), linked_tables(job)
    if not choice.query:
        in_captures = dict(_flows_in_captures(job))
        with open_store(*tables) as store:
            return by_number(store, choice.places, in_captures, chosen)
    with open_store(*tables) as store, explaining_errors():
        sql, views = without_semicolons(choice.query), _views_for(choice.query)
        return stoppable(lambda: by_query(store, sql, views, chosen), store.db.interrupt)


def _flows_in_captures(job: Job[Choice]) -> Iterator[tuple[str, set[int]]]:
    from forensic_ids.readers.capture.tracing import flows_holding

    captures = job.parameters.captures
    for capture, path in zip(captures, capture_files(job, captures)(job.scratch), strict=True):
        _, flows = flows_holding(path, job.parameters.places[capture.evidence])
        yield capture.evidence, set(flows.tolist())


def _views_for(query: str) -> list[str]:
    """A step checks its SQL too, since replay runs what another person's ledger holds."""
    views = views_read(query, VIEWS)
    if "findings" in views:
        raise UsageError(
            "A finding rests on connections or records, so its query cannot read the view findings."
        )
    require_repeatable(query)
    return views


def _describe(job: Job[Describing]) -> None:
    from forensic_ids.detectors.chosen import by_examiner

    asked, chosen = job.parameters, job.path(CHOSEN)
    draft(job, by_examiner, chosen, asked.strength, str(asked.entry), others=[chosen])


CHOOSE = Step(
    "choose-records",
    Choice,
    _choose,
    (*_LIBRARIES, "numba"),
    private=("query",),
)
DESCRIBE = Step(
    "describe-chosen", Describing, _describe, _LIBRARIES, private=Examining.__struct_fields__
)
STEPS: tuple[Step[Any], ...] = (CHOOSE, DESCRIBE)


def choosing(analysis: Analysis, choice: Choice) -> Request:
    """The request for the step that chooses a finding's records in this analysis."""
    with explaining_errors():
        names = _views_for(choice.query) if choice.query else list(LINKED)
    views = Views(analysis, list(dict.fromkeys(["flows", *names])))
    views.require_all()
    held = recorded_basis(analysis.workspace, analysis.entry).exhibits
    named = _captures_among(analysis, choice.places)
    captures = [it for it in held if it.id in named]
    choice = msgspec.structs.replace(choice, captures=list(map(capture_of, captures)))
    inputs = views.files.files | capture_inputs(captures)
    return Request(CHOOSE, choice, inputs, "Choosing the finding's records")


def _captures_among(
    analysis: Analysis, places: Mapping[str, Sequence[tuple[int, int]]]
) -> set[str]:
    captures, questioned = set(), analysis.exhibits()
    for exhibit in analysis.exhibits(list(places)) if places else ():
        if exhibit not in questioned:
            raise UsageError(
                f"{exhibit} is a reference, and a finding rests on questioned evidence. To examine "
                f"it, run `fids evidence set {exhibit} --role questioned` and `fids analyze`."
            )
        summary = analysis.files.read(SUMMARY.of(exhibit))
        if summary.record_unit == "packet":
            if max(last for _, last in places[exhibit]) > summary.records_read:
                raise UsageError(f"{exhibit} has only {counted(summary.records_read, 'packet')}.")
            captures.add(exhibit)
    return captures


def exhibits_in(chosen: Path) -> list[str]:
    exhibits: list[str] = pq.read_table(chosen, columns=["evidence"])[0].unique().to_pylist()
    return exhibits


def describing(
    files: Artifacts, basis: Basis, groups: Sequence[list[str]], roles: Mapping[str, str]
) -> Iterator[tuple[str, Request]]:
    """Records that share no clock give one finding for each clock."""
    stated = msgspec.structs.asdict(basis.settings.network)
    for own in basis.examiner_findings:
        for group in (it for it in groups if not set(own.exhibits).isdisjoint(it)):
            inputs = examined_inputs(files, group, roles) | {CHOSEN.name: own.chosen}
            asked = Describing(own.seq, own.strength, **stated)
            title = f"Working out the facts of the examiner's finding in entry {own.seq}"
            yield f"examiner-{own.seq}-{group[0]}", Request(DESCRIBE, asked, inputs, title)
