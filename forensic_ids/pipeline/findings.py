"""The steps from flow tables to numbered findings."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from forensic_ids.custody.runner import Request, Steps
from forensic_ids.custody.steps import Job, Step
from forensic_ids.detection.behaviour.settings import AnomalySettings, BehaviourSettings
from forensic_ids.detection.findings.model import FindingsDocument, Overview
from forensic_ids.documents import read_json, to_plain, write_json
from forensic_ids.ledger.entries import Entry, RecordedFile
from forensic_ids.pipeline.results import ExhibitFlows

if TYPE_CHECKING:
    from forensic_ids.detection.findings.store import FlowFile

_DRAFTS, _MEMBERS, _PREVIOUS = "drafts.json", "members.parquet", "previous"
_LIBRARIES = ("duckdb", "numpy", "pyarrow")


class Examining(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    roles: dict[str, str]
    settings: BehaviourSettings


class Grouping(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    same_flow_seconds: float


class Ranking(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    seed: int
    settings: AnomalySettings


class Numbering(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    leads: int
    references: list[str]


def _flow_files(tables: Mapping[str, Path], summaries: Mapping[str, Path]) -> list["FlowFile"]:
    from forensic_ids.detection.findings.store import FlowFile
    from forensic_ids.flows.table import ReadSummary

    return [
        FlowFile(it, path, read_json(summaries[it], ReadSummary)) for it, path in tables.items()
    ]


def _examine(job: Job[Examining]) -> None:
    from forensic_ids.detection.findings.drafting import by_behaviour

    files = _flow_files(job.inputs_under("flows"), job.inputs_under("summary"))
    roles, settings = job.parameters.roles, job.parameters.settings
    drafts = by_behaviour(files, roles, settings, job.out / _MEMBERS, job.scratch, job.progress)
    write_json(job.out / _DRAFTS, drafts)


def _group(job: Job[Grouping]) -> None:
    from forensic_ids.detection.findings.drafting import by_model

    files = _flow_files(job.inputs_under("flows"), job.inputs_under("summary"))
    scores, seconds = job.inputs_under("scores"), job.parameters.same_flow_seconds
    write_json(job.out / _DRAFTS, by_model(files, scores, seconds, job.out / _MEMBERS, job.scratch))


def _rank(job: Job[Ranking]) -> None:
    from forensic_ids.detection.findings.drafting import by_leads
    from forensic_ids.explanation.anomalies import leads

    [file] = _flow_files(job.inputs_under("flows"), job.inputs_under("summary"))
    found = leads(file.path, job.parameters.settings, job.parameters.seed)
    write_json(job.out / _DRAFTS, by_leads(file, found, job.out / _MEMBERS, job.scratch))


def _number(job: Job[Numbering]) -> None:
    from forensic_ids.detection.findings.assembly import Drafts, assemble

    members = job.inputs_under("members")
    parts = [
        (read_json(path, Drafts), members[it]) for it, path in job.inputs_under("drafts").items()
    ]
    previous = job.inputs.get(_PREVIOUS)
    earlier = read_json(previous, FindingsDocument).numbers if previous else []
    leads, references = job.parameters.leads, set(job.parameters.references)
    document = assemble(parts, earlier, leads, references, job.out / _MEMBERS)
    write_json(job.out / "findings.json", document)
    write_json(
        job.out / "overview.json", Overview([it for part, _ in parts for it in part.traffic])
    )


EXAMINE = Step("behaviour", Examining, _examine, _LIBRARIES)
GROUP = Step("group-flagged", Grouping, _group, _LIBRARIES)
RANK = Step("anomalies", Ranking, _rank, (*_LIBRARIES, "numba"))
NUMBER = Step("findings", Numbering, _number, ("pyarrow",))
STEPS = (EXAMINE, GROUP, RANK, NUMBER)


def find(
    steps: Steps,
    exhibits: Sequence[ExhibitFlows],
    behaviour: BehaviourSettings,
    anomalies: AnomalySettings,
    seed: int,
    before: Entry | None,
) -> dict[str, RecordedFile]:
    """`before` numbered the last analysis's findings, however much has changed since."""
    requests = dict(_requests(steps, exhibits, behaviour, anomalies, seed))
    inputs: dict[str, RecordedFile] = {}
    for name, made in zip(requests, steps.run_all(requests.values()), strict=True):
        inputs |= {f"drafts/{name}": made[_DRAFTS], f"members/{name}": made[_MEMBERS]}
    numbering = Numbering(anomalies.leads, [it.id for it in exhibits if it.role == "reference"])
    if before:
        # With the same drafts, repeat that request, so that it is reused.
        previous = before.outputs["findings.json"]
        drafted = {name: file for name, file in before.inputs.items() if name != _PREVIOUS}
        same = drafted == inputs and before.parameters == to_plain(numbering)
        inputs = dict(before.inputs) if same else inputs | {_PREVIOUS: previous}
    return dict(steps.run(Request(NUMBER, numbering, inputs, "Listing findings")))


def _requests(
    steps: Steps,
    exhibits: Sequence[ExhibitFlows],
    behaviour: BehaviourSettings,
    anomalies: AnomalySettings,
    seed: int,
) -> Iterator[tuple[str, Request]]:
    from forensic_ids.detection.findings.clocks import by_clock
    from forensic_ids.detection.findings.wording import listed

    files = _flow_files(
        {it.id: steps.path(it.flows) for it in exhibits},
        {it.id: steps.path(it.summary) for it in exhibits},
    )
    by_id = {it.id: it for it in exhibits}
    for names in by_clock([file for file in files if file.summary.flows], behaviour.days_apart):
        group = [by_id[name] for name in names]
        examining = Examining({it.id: it.role for it in group}, behaviour)
        title = f"Examining behaviour in {listed(names, 3)}"
        yield f"behaviour-{names[0]}", Request(EXAMINE, examining, _tables(group), title)
        if scores := {f"scores/{it.id}": it.scores for it in group if it.scores}:
            scored = [it for it in group if it.scores]
            title = f"Grouping flagged flows in {listed([it.id for it in scored], 3)}"
            grouping = Grouping(behaviour.same_flow_seconds)
            yield f"model-{names[0]}", Request(GROUP, grouping, _tables(scored) | scores, title)
    for file, it in zip(files, exhibits, strict=True):
        wanted = anomalies.leads and anomalies.leads_per_exhibit
        if wanted and it.role == "questioned" and file.summary.flows >= anomalies.least_flows:
            title = f"Ranking unusual flows in {it.id}"
            yield (
                f"anomalies-{it.id}",
                Request(RANK, Ranking(seed, anomalies), _tables([it]), title),
            )


def _tables(exhibits: Sequence[ExhibitFlows]) -> dict[str, RecordedFile]:
    flows = {f"flows/{it.id}": it.flows for it in exhibits}
    return flows | {f"summary/{it.id}": it.summary for it in exhibits}
