"""The steps from the exhibits' tables to numbered findings."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from forensic_ids.casework.artifacts.exhibits import (
    FLOW_TABLE,
    SCORES,
    SUMMARY,
    as_read,
    exhibit_tables,
)
from forensic_ids.casework.artifacts.findings import (
    DRAFT_MEMBERS,
    DRAFTS,
    FINDINGS,
    MEMBERS,
    OVERVIEW,
    PREVIOUS_FINDINGS,
)
from forensic_ids.casework.settings import Settings
from forensic_ids.custody.artifacts import Artifacts
from forensic_ids.custody.runner import Request, Steps
from forensic_ids.custody.steps import Job, Parameters, Step
from forensic_ids.detectors.catalogue import KIND_NAMES, BehaviourSettings
from forensic_ids.detectors.thresholds import AnomalySettings
from forensic_ids.documents import to_plain
from forensic_ids.findings.records import Drafts
from forensic_ids.ledger.entries import Entry
from forensic_ids.pipeline.modelling import Seeded
from forensic_ids.traffic.clocks import by_clock
from forensic_ids.traffic.records import Overview
from forensic_ids.wording import listed

_LIBRARIES = ("duckdb", "numpy", "pyarrow")


class Searching(Parameters, frozen=True):
    roles: dict[str, str]
    settings: BehaviourSettings


class Grouping(Parameters, frozen=True):
    same_flow_seconds: float


class Ranking(Seeded, frozen=True):
    settings: AnomalySettings


class Numbering(Parameters, frozen=True):
    leads: int
    references: list[str]


def _draft(job: Job[Any], detect: Callable[..., Drafts], *arguments: object) -> None:
    from forensic_ids.traffic.loading import open_store

    with open_store(exhibit_tables(job), job.scratch) as store:
        job.write(DRAFTS, detect(store, job.output(DRAFT_MEMBERS), *arguments))


def _search(job: Job[Searching]) -> None:
    from forensic_ids.detectors.behaviour import by_behaviour

    _draft(job, by_behaviour, job.parameters.roles, job.parameters.settings, job.progress)


def _group(job: Job[Grouping]) -> None:
    from forensic_ids.detectors.flagged import by_model

    _draft(job, by_model, job.parameters.same_flow_seconds)


def _rank(job: Job[Ranking]) -> None:
    from forensic_ids.detectors.anomaly import by_anomaly

    _draft(job, by_anomaly, job.parameters.settings, job.parameters.seed)


def _number(job: Job[Numbering]) -> None:
    from forensic_ids.findings.numbering import assemble

    parts = [(it, job.path(DRAFT_MEMBERS.of(name))) for name, it in job.read_each(DRAFTS).items()]
    earlier = job.read(PREVIOUS_FINDINGS).numbers if PREVIOUS_FINDINGS in job else []
    leads, references = job.parameters.leads, set(job.parameters.references)
    kinds, members = list(KIND_NAMES), job.output(MEMBERS)
    job.write(FINDINGS, assemble(parts, earlier, leads, references, kinds, members))
    job.write(OVERVIEW, Overview([it for part, _ in parts for it in part.traffic]))


SEARCH = Step("behaviour", Searching, _search, _LIBRARIES)
GROUP = Step("group-flagged", Grouping, _group, _LIBRARIES)
RANK = Step("anomalies", Ranking, _rank, (*_LIBRARIES, "numba"))
NUMBER = Step("findings", Numbering, _number, ("pyarrow",))
STEPS = (SEARCH, GROUP, RANK, NUMBER)


def find(
    steps: Steps,
    files: Artifacts,
    roles: Mapping[str, str],
    settings: Settings,
    before: Entry | None,
) -> None:
    """`before` numbered the last analysis's findings, however much has changed since."""
    requests, drafts = dict(_requests(files, roles, settings)), Artifacts(steps.path)
    for name, made in zip(requests, steps.run_all(requests.values()), strict=True):
        drafts.add(made, (DRAFTS, DRAFT_MEMBERS), name)
    references = [exhibit for exhibit, role in roles.items() if role == "reference"]
    numbering, inputs = Numbering(settings.anomalies.leads, references), drafts.files
    if before:
        # With the same drafts, repeat that request, so that it is reused.
        previous = PREVIOUS_FINDINGS.name
        drafted = {name: file for name, file in before.inputs.items() if name != previous}
        same = drafted == inputs and before.parameters == to_plain(numbering)
        inputs = dict(before.inputs) if same else inputs | {previous: before.outputs[FINDINGS.file]}
    made = steps.run(Request(NUMBER, numbering, inputs, "Listing findings"))
    files.add(made, (FINDINGS, MEMBERS, OVERVIEW))


def _requests(
    files: Artifacts, roles: Mapping[str, str], settings: Settings
) -> Iterator[tuple[str, Request]]:
    behaviour, anomalies = settings.behaviour, settings.anomalies
    exhibits = [it for it in exhibit_tables(files, roles) if not it.summary.declined]
    for group in by_clock(exhibits, behaviour.days_apart):
        searching = Searching({it: roles[it] for it in group}, behaviour)
        inputs = files.cite_each(group, *as_read())
        title = f"Examining behaviour in {listed(group, 3)}"
        yield f"behaviour-{group[0]}", Request(SEARCH, searching, inputs, title)
        if scored := [it for it in group if SCORES.of(it) in files]:
            grouping = Grouping(behaviour.same_flow_seconds)
            inputs = files.cite_each(scored, FLOW_TABLE, SUMMARY, SCORES)
            title = f"Grouping flagged flows in {listed(scored, 3)}"
            yield f"model-{group[0]}", Request(GROUP, grouping, inputs, title)
    ranking = Ranking(settings.analysis.seed, anomalies)
    for it in exhibits if anomalies.leads and anomalies.leads_per_exhibit else ():
        if roles[it.evidence] == "questioned" and it.summary.flows >= anomalies.least_flows:
            inputs = files.cite_each([it.evidence], FLOW_TABLE, SUMMARY)
            title = f"Ranking unusual flows in {it.evidence}"
            yield f"anomalies-{it.evidence}", Request(RANK, ranking, inputs, title)
