"""All that a report says, as one value that follows from the ledger and the artifacts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import msgspec

from forensic_ids.casework.analysis import Analysis, steps_behind
from forensic_ids.casework.artifacts.content import HIGHLIGHTS
from forensic_ids.casework.artifacts.models import EXAMPLES, PLAN
from forensic_ids.casework.basis import recorded_settings
from forensic_ids.casework.labels import RecordedRule, rules
from forensic_ids.casework.linked_content import content_sources
from forensic_ids.casework.report_inputs import ExaminerText, ReportInputs
from forensic_ids.casework.reviews import Review
from forensic_ids.casework.settings import CaseDetails, ReportSettings
from forensic_ids.casework.summary import AnalysisResult, ModelResult, summarise
from forensic_ids.custody.collections import collections
from forensic_ids.custody.exhibits import Exhibit, exhibits, readable
from forensic_ids.custody.history import CustodyEvent, custody_events
from forensic_ids.custody.runner import parameters_of
from forensic_ids.custody.statements import Statements
from forensic_ids.custody.workspace import Workspace
from forensic_ids.detectors.catalogue import KIND_NAMES
from forensic_ids.documents import to_plain
from forensic_ids.findings.records import ANOMALY, EXAMINER, INDICATOR, MODEL, Finding, HostCount
from forensic_ids.grouping import grouped
from forensic_ids.identifying import FileName, FreeText
from forensic_ids.ledger.chain import remarks
from forensic_ids.ledger.entries import Entry
from forensic_ids.model.explanation.records import Examples, FlowExplanation
from forensic_ids.model.settings import VerdictSettings
from forensic_ids.pipeline.registry import STEPS
from forensic_ids.reporting.gathering import with_records
from forensic_ids.reporting.hosts import HostPart, listed_hosts, named_addresses
from forensic_ids.reporting.incidents import (
    IncidentPart,
    detailed_findings,
    incident_parts,
    listed_findings,
    of_the_case,
    room_for_findings,
)
from forensic_ids.reporting.ledger_rows import LedgerRow, ledger_rows
from forensic_ids.reporting.records.trails import Trails
from forensic_ids.reporting.rules import Rules, rules_behind
from forensic_ids.reporting.runs import Run, runs
from forensic_ids.reporting.standards import Requirement, standards_matrix
from forensic_ids.reporting.study import StudyPart, study_part
from forensic_ids.traffic.highlight_records import Highlights
from forensic_ids.traffic.records import Overview
from forensic_ids.wording import id_ranges

_MOST_LISTED, _MOST_TARGETS = 8, 20
_NO_SETTINGS = (
    *("models", "roles", "exhibits", "features", "own_labels", "members", "chains"),
    "well_known",  # the method gives these, as names that can get pseudonyms
)


class Issue(msgspec.Struct, frozen=True):
    """What sets one report apart. These are the parameters of its entry."""

    number: int
    time: datetime
    examiner: str
    fingerprint: str
    pseudonymised: bool
    keep_text: bool = False  # in spite of the pseudonyms
    source: str = ""  # the digest of the fids that wrote it


@dataclass(frozen=True)
class ExhibitPart:
    id: str
    name: FileName
    size: int
    sha256: str
    md5: str
    sha1: str
    description: FreeText | None
    statements: Statements
    in_place: bool
    disposed: bool
    acquisition_hash_matched: bool
    stands_alone: bool = True  # otherwise its collection speaks for it


@dataclass(frozen=True)
class Attachment:
    name: str
    title: str
    sha256: str


@dataclass(frozen=True)
class FindingCount:
    """`origin` is the kind that fids found, and `kind` what a review made of it."""

    origin: str
    kind: str
    strength: str
    in_reference: bool
    background: bool
    decision: str | None
    findings: int


@dataclass(frozen=True)
class Report:
    """`analysis.findings` holds only those that are listed; `tally` counts them all.

    Likewise `incidents` and `analysis.background` are the first of `incident_count` and of
    `background_targets`. `rules` is None if another version of fids made the analysis.
    """

    issue: Issue
    case_id: str
    case_uid: str
    details: CaseDetails
    settings: ReportSettings
    text: ExaminerText
    own_templates: list[str]
    exhibits: list[ExhibitPart]
    custody: list[CustodyEvent]
    analysis: AnalysisResult
    verdict_settings: VerdictSettings
    tally: list[FindingCount]
    detailed: list[str]
    explanations: dict[str, FlowExplanation]
    reviews: list[Review]
    label_rules: list[RecordedRule]
    overview: Overview
    examples: dict[str, Examples]
    study: StudyPart | None
    runs: list[Run]
    attachments: list[Attachment]  # known only once the rest is as it will be issued
    standards: list[Requirement]
    remarks: list[str]
    ledger: list[LedgerRow]
    entries: int
    head: str
    signers: dict[str, str]
    versions: dict[str, list[str]]
    parameters: dict[str, list[str]]
    stated_simulated: list[str]
    sampling_rates: dict[str, int]  # by exhibit, where it is stated
    hosts: list[HostPart]
    named_addresses: list[HostCount]
    highlights: Highlights | None  # None where no content was read
    incidents: list[IncidentPart]
    trails: Trails
    incident_count: int
    background_targets: int
    rules: Rules | None

    @property
    def told(self) -> list[IncidentPart]:
        return [it for it in self.incidents if it.told]

    @property
    def rule_kinds(self) -> list[str]:
        kinds = {it.origin for it in self.tally} - {MODEL, ANOMALY, INDICATOR, EXAMINER}
        return [it for it in KIND_NAMES if it in kinds]

    @property
    def rules_had_input(self) -> bool:
        """Whether there were addresses, or records of content that the rules read."""
        readings = (it.reading for it in self.analysis.evidence)
        return any(it.has_addresses for it in readings) or bool(self.rules and self.content_sources)

    @property
    def reads_content(self) -> bool:
        """The setting, whether or not the evidence holds any."""
        return self.runs[-1].reads_content

    @property
    def content_sources(self) -> set[str]:
        """Whether content was sought in "captures", found in "logs", both or neither."""
        readings = (it.reading for it in self.analysis.evidence if it.role == "questioned")
        return content_sources(readings) if self.reads_content else set()

    @property
    def simulated(self) -> list[str]:
        models = [it.id for it in self.analysis.models if it.origin and it.origin.simulated]
        stated = self.stated_simulated
        stated = [id_ranges(stated)] if len(stated) > _MOST_LISTED else stated
        return stated + [f"the reference of {model}" for model in models]

    @property
    def finding_count(self) -> int:
        return sum(each.findings for each in self.tally)

    @property
    def models_in_use(self) -> list[ModelResult]:
        """Those that gave verdicts. With no flows in question, the first that is fit to."""
        fit = [it for it in self.analysis.models if not it.unreliable]
        questioned = [it for it in self.analysis.evidence if it.role == "questioned" and it.flows]
        used = {it.model for it in questioned if it.judgement and it.judgement.judged_share}
        return [it for it in fit if it.id in used] if questioned else fit[:1]

    def decided(self, decision: str) -> int:
        return sum(it.findings for it in self.tally if it.decision == decision)


def build_report(analysis: Analysis, issue: Issue, inputs_entry: Entry) -> Report:
    workspace = analysis.workspace
    entries, inputs = workspace.entries(), workspace.private(inputs_entry, ReportInputs)
    files = analysis.files
    held, events = exhibits(workspace), custody_events(workspace)
    groups, stated = collections(workspace, held), {it.id: it.statements for it in readable(held)}
    result = summarise(analysis, groups)
    decided, incidents = analysis.reviews, of_the_case(result.incidents)
    pages = inputs.settings.detailed_findings
    parts = incident_parts(incidents, result.findings, pages)
    told = {id for it in parts for id in it.told}
    listed = listed_findings(result.findings, told, inputs.settings.listed_findings)
    explained, overview = analysis.explanations(), analysis.overview()
    highlights = files.optional(HIGHLIGHTS)
    hosts = listed_hosts(files, result.findings)
    parts, trails = with_records(analysis, result, parts, listed, hosts, highlights, held)
    detailed = detailed_findings(listed, told, room_for_findings(parts, listed, pages))
    steps = steps_behind(entries, analysis.entry)
    sorts = Counter(map(_sort, result.findings))
    used = recorded_settings(workspace, analysis.entry)
    shown = ((step.action, _shown_parameters(workspace, step, issue)) for step in steps)
    settings = ((name, setting) for name, given in shown for setting in _settings(given))
    report = Report(
        issue=issue,
        case_id=workspace.case_id,
        case_uid=entries[0].case_uid,
        details=inputs.details,
        settings=inputs.settings,
        text=inputs.text,
        own_templates=list(inputs.templates),
        exhibits=_exhibits(held),
        custody=events,
        analysis=replace(
            result, findings=listed, incidents=[], background=result.background[:_MOST_TARGETS]
        ),
        verdict_settings=files.read(PLAN).verdicts,
        tally=[FindingCount(*sort, findings) for sort, findings in sorts.items()],
        detailed=detailed,
        explanations={number: explained[number] for number in detailed if number in explained},
        reviews=decided,
        label_rules=rules(workspace),
        overview=overview,
        examples={
            model.id: files.read(EXAMPLES.of(model.id))
            for model in result.models
            if not model.origin
        },
        study=study_part(workspace),
        runs=runs(workspace),
        attachments=[],
        standards=standards_matrix(analysis, events, inputs.text, inputs_entry.seq),
        remarks=remarks(entries),
        ledger=ledger_rows(entries),
        entries=len(entries),
        head=entries[-1].sha256,
        signers={entry.key_id: entry.examiner for entry in entries},
        versions=grouped(dict.fromkeys(pair for step in steps for pair in step.versions.items())),
        parameters=grouped(dict.fromkeys(settings)),
        stated_simulated=[id for id, it in stated.items() if it.simulated],
        sampling_rates={id: it.sampling_rate for id, it in stated.items() if it.sampling_rate > 1},
        hosts=hosts,
        named_addresses=named_addresses(files, overview, highlights.servers if highlights else []),
        highlights=highlights and replace(highlights, servers=[]),
        incidents=parts,
        trails=trails,
        incident_count=len(incidents),
        background_targets=len(result.background),
        rules=rules_behind(steps, issue.source, used, {kind for kind, *_ in sorts}),
    )
    return msgspec.convert(to_plain(report), Report)


def _sort(it: Finding) -> tuple[str, str, str, bool, bool, str | None]:
    decision = it.verdict.decision if it.verdict else None
    return it.origin, it.kind, it.strength, it.in_reference, it.background, decision


def _exhibits(held: Sequence[Exhibit]) -> list[ExhibitPart]:
    return [
        ExhibitPart(
            id=it.id,
            name=it.name,
            size=it.size,
            sha256=it.file.sha256,
            md5=it.md5,
            sha1=it.sha1,
            description=it.description,
            statements=it.statements,
            in_place=it.in_place,
            disposed=it.disposed,
            acquisition_hash_matched=any(receipt.acquisition_hashes for receipt in it.receipts),
            stands_alone=it.stands_alone,
        )
        for it in held
    ]


def _shown_parameters(workspace: Workspace, step: Entry, issue: Issue) -> dict[str, Any]:
    parameters = parameters_of(workspace, step)
    if issue.pseudonymised:
        private = STEPS[step.action].private if step.action in STEPS else parameters
        return {name: value for name, value in parameters.items() if name not in private}
    return parameters


def _settings(parameters: Any, prefix: str = "") -> Iterator[str]:
    for key, value in parameters.items():
        if isinstance(value, dict) and key not in _NO_SETTINGS:
            yield from _settings(value, "" if key == "settings" else f"{prefix}{key}.")
        elif isinstance(value, int | float | str):
            yield f"{prefix}{key} = {value}"
        elif key == "options" and isinstance(value, list):  # of an archive's members
            yield from (setting for each in value for setting in _settings(each))
        elif isinstance(value, list) and value and key not in _NO_SETTINGS:
            yield f"{prefix}{key} = [{' '.join(map(str, value))}]"
