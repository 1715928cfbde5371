"""The steps from the exhibits' tables to numbered findings."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from forensic_ids.casework.artifacts.content import CONTENT, linked, linked_names, linked_tables
from forensic_ids.casework.artifacts.exhibits import (
    FLOW_TABLE,
    SCORES,
    SUMMARY,
    exhibit_tables,
)
from forensic_ids.casework.artifacts.findings import (
    ASSEMBLED,
    ASSEMBLY,
    DRAFT_MEMBERS,
    DRAFTS,
    FINDINGS,
    JOINED,
    MEMBERS,
    OVERVIEW,
    PIECES,
    PREVIOUS_FINDINGS,
    assemblies,
)
from forensic_ids.casework.settings import Settings
from forensic_ids.custody.artifacts import Artifacts
from forensic_ids.custody.runner import Request, Steps
from forensic_ids.custody.steps import Job, Parameters, Step
from forensic_ids.detectors.catalogue import KIND_NAMES, BehaviourSettings
from forensic_ids.detectors.thresholds import AnomalySettings
from forensic_ids.documents import to_plain
from forensic_ids.findings.document import Drafts
from forensic_ids.grouping import grouped
from forensic_ids.ledger.entries import Entry, RecordedFile
from forensic_ids.pipeline.modelling import Seeded
from forensic_ids.traffic.clocks import by_clock
from forensic_ids.traffic.records import Overview
from forensic_ids.traffic.settings import NetworkSettings
from forensic_ids.wording import listed

_DRAFTED = (DRAFTS, DRAFT_MEMBERS)
_LIBRARIES = ("duckdb", "numpy", "pyarrow")


class Assembling(Parameters, frozen=True):
    same_flow_seconds: float


class Examining(Parameters, frozen=True, kw_only=True):
    """What the examiner has stated of the network."""

    inside: tuple[str, ...] = ()
    well_known: tuple[str, ...] = ()


class Searching(Examining, frozen=True):
    role: str
    settings: BehaviourSettings


class Ranking(Seeded, frozen=True):
    settings: AnomalySettings


class Numbering(Parameters, frozen=True):
    leads: int
    references: list[str]


def _assemble(job: Job[Assembling]) -> None:
    from forensic_ids.traffic.assembly import assemble
    from forensic_ids.traffic.loading import open_store

    skew, tables = job.parameters.same_flow_seconds, (job.output(JOINED), job.output(PIECES))
    with open_store(exhibit_tables(job), job.scratch) as store:
        job.write(ASSEMBLY, assemble(store, skew, *tables))


def draft(
    job: Job[Any], detect: Callable[..., Drafts], *arguments: object, others: Iterable[Path] = ()
) -> None:
    """Write what `detect(store, members_path, *arguments)` finds in a step's exhibits."""
    from forensic_ids.traffic.loading import open_store

    content, asked = linked_tables(job) or None, job.parameters
    stated = (asked.inside, asked.well_known) if isinstance(asked, Examining) else ()
    exhibits, network = exhibit_tables(job), NetworkSettings(*stated)
    with open_store(exhibits, job.scratch, assemblies(job), content, others, network) as store:
        job.write(DRAFTS, detect(store, job.output(DRAFT_MEMBERS), *arguments))


def _search(job: Job[Searching]) -> None:
    from forensic_ids.detectors.behaviour import by_behaviour

    draft(job, by_behaviour, job.parameters.role, job.parameters.settings, job.progress)


def _group(job: Job[Examining]) -> None:
    from forensic_ids.detectors.flagged import by_model

    draft(job, by_model)


def _rank(job: Job[Ranking]) -> None:
    from forensic_ids.detectors.anomaly import by_anomaly

    draft(job, by_anomaly, job.parameters.settings, job.parameters.seed)


def _number(job: Job[Numbering]) -> None:
    from forensic_ids.findings.numbering import one_list

    parts = [(it, job.path(DRAFT_MEMBERS.of(name))) for name, it in job.read_each(DRAFTS).items()]
    earlier = job.read(PREVIOUS_FINDINGS).numbers if PREVIOUS_FINDINGS in job else []
    leads, references = job.parameters.leads, set(job.parameters.references)
    kinds, members = list(KIND_NAMES), job.output(MEMBERS)
    job.write(FINDINGS, one_list(parts, earlier, leads, references, kinds, members, job.scratch))
    job.write(OVERVIEW, Overview([it for part, _ in parts for it in part.traffic]))


_STATED = Examining.__struct_fields__
ASSEMBLE = Step("assemble", Assembling, _assemble, (*_LIBRARIES, "numba"))
SEARCH = Step(
    "behaviour",
    Searching,
    _search,
    (*_LIBRARIES, "publicsuffixlist"),
    private=_STATED,
)
GROUP = Step("group-flagged", Examining, _group, _LIBRARIES, private=_STATED)
RANK = Step("anomalies", Ranking, _rank, (*_LIBRARIES, "numba"))
NUMBER = Step("findings", Numbering, _number, _LIBRARIES)
STEPS = (ASSEMBLE, SEARCH, GROUP, RANK, NUMBER)


def find(
    steps: Steps,
    files: Artifacts,
    groups: list[list[str]],
    roles: Mapping[str, str],
    settings: Settings,
    before: Entry | None,
    further: Mapping[str, Request],
) -> None:
    """`before` numbered the last analysis's findings, however much has changed since.

    `further` are other steps that draft findings, each under a name of its own.
    """
    requests = dict(it for group in groups for it in _requests(files, group, roles, settings))
    requests |= further
    drafts = Artifacts(steps.path)
    for name, made in zip(requests, steps.run_all(requests.values()), strict=True):
        drafts.add({it.file: made[it.file] for it in _DRAFTED}, _DRAFTED, name)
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


def assembled(
    steps: Steps, files: Artifacts, roles: Mapping[str, str], settings: BehaviourSettings
) -> list[list[str]]:
    """The exhibits that are examined together. A reference never is with questioned evidence."""
    exhibits = [it for it in exhibit_tables(files, roles) if not it.summary.declined]
    by_role = grouped((roles[it.evidence], it) for it in exhibits)
    groups = [it for alike in by_role.values() for it in by_clock(alike, settings.days_apart)]
    requests = (
        Request(
            ASSEMBLE,
            Assembling(settings.same_flow_seconds),
            files.cite_each(group, FLOW_TABLE, SUMMARY),
            f"Assembling connections in {listed(group, 3)}",
        )
        for group in groups
    )
    for group, made in zip(groups, steps.run_all(requests), strict=True):
        files.add(made, ASSEMBLED, group[0])
    return groups


def examined_inputs(
    files: Artifacts, group: list[str], roles: Mapping[str, str]
) -> dict[str, RecordedFile]:
    """What a step needs to open the traffic store on a group of exhibits."""
    return files.cite_each(group, FLOW_TABLE, SUMMARY) | _shared(files, group[0], roles)


def _shared(files: Artifacts, first: str, roles: Mapping[str, str]) -> dict[str, RecordedFile]:
    shared = files.cite_each([first], *ASSEMBLED)
    if roles[first] == "questioned" and (content := files.optional(CONTENT)) and content.informs:
        shared |= files.cite(*map(linked, linked_names(files)))
    return shared


def _requests(
    files: Artifacts, group: list[str], roles: Mapping[str, str], settings: Settings
) -> Iterator[tuple[str, Request]]:
    first, named, anomalies = group[0], listed(group, 3), settings.anomalies
    shared = _shared(files, first, roles)
    inputs = files.cite_each(group, FLOW_TABLE, SUMMARY) | shared
    stated = msgspec.structs.asdict(settings.network)
    searching = Searching(roles[first], settings.behaviour, **stated)
    yield (
        f"behaviour-{first}",
        Request(SEARCH, searching, inputs, f"Examining behaviour in {named}"),
    )
    if scored := [it for it in group if SCORES.of(it) in files]:
        flagged = files.cite_each(scored, FLOW_TABLE, SUMMARY, SCORES) | shared
        title = f"Grouping flagged flows in {listed(scored, 3)}"
        yield f"model-{first}", Request(GROUP, Examining(**stated), flagged, title)
    enough = files.read(ASSEMBLY.of(first)).connections >= anomalies.least_flows
    if enough and roles[first] == "questioned" and anomalies.leads and anomalies.leads_per_exhibit:
        ranking = Ranking(settings.analysis.seed, anomalies)
        title = f"Ranking unusual connections in {named}"
        yield f"anomalies-{first}", Request(RANK, ranking, inputs, title)
