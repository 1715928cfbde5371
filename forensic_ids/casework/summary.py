"""An analysis as one typed value, with the examiner's reviews."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from forensic_ids.casework.analysis import Analysis, last_analysis
from forensic_ids.casework.artifacts import models as of_model
from forensic_ids.casework.artifacts.content import CONTENT
from forensic_ids.casework.artifacts.exhibits import JUDGEMENT, LABELS, SUMMARY
from forensic_ids.casework.artifacts.indicators import SOUGHT
from forensic_ids.casework.collections import CollectionResult, summed
from forensic_ids.casework.indicators import RecordedList, indicator_lists
from forensic_ids.custody.artifacts import Artifacts
from forensic_ids.custody.collections import Collection
from forensic_ids.custody.workspace import Workspace
from forensic_ids.findings.document import Attempts, Incident, Talker, Unexamined
from forensic_ids.findings.records import Finding
from forensic_ids.flows.indicators import ListResult
from forensic_ids.flows.summary import ReadSummary
from forensic_ids.identifying import ClassName
from forensic_ids.model.explanation.records import GlobalExplanation
from forensic_ids.model.label_rules import LabelSummary
from forensic_ids.model.records import Evaluation, Judgement, PackageOrigin, Reference
from forensic_ids.model.roles import ExhibitPlan, ModelPlan, Plan
from forensic_ids.synthesis.audit.fidelity import Fidelity
from forensic_ids.synthesis.audit.privacy import Privacy
from forensic_ids.synthesis.records import SynthesisAccount
from forensic_ids.traffic.content_records import Content


@dataclass(frozen=True)
class EvidenceResult:
    """`no_verdict` says why a questioned exhibit with flows was not put to a model."""

    id: str
    role: str
    role_reason: str
    records_read: int
    records_used: int
    records_skipped: int
    flows: int
    reading: ReadSummary
    labels: LabelSummary | None
    model: str | None
    no_verdict: str | None
    judgement: Judgement | None
    offers_labels: bool = False

    @property
    def gave_anything(self) -> bool:
        return bool(self.flows or self.reading.content)


@dataclass(frozen=True)
class ModelResult:
    """`origin` is set for an imported model, and `unreliable` where it may give no verdict.

    `marked` names the exhibits whose flows taught it through `fids label`.
    """

    id: str
    origin: PackageOrigin | None
    model_labelled: bool
    unreliable: str | None
    nameable: list[ClassName]
    reference: Reference
    synthesis: SynthesisAccount
    evaluation: Evaluation
    fidelity: Fidelity
    privacy: Privacy
    explanation: GlobalExplanation
    marked: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Untrained:
    id: str
    references: list[str]
    reason: str


@dataclass(frozen=True)
class AnalysisResult:
    """`evaluation`, `fidelity` and `privacy` are those of the first of `models`.

    `incomplete` says why the analysis could tell nothing, if so.
    """

    evidence: list[EvidenceResult]
    evaluation: Evaluation | None
    fidelity: Fidelity | None
    privacy: Privacy | None
    models: list[ModelResult]
    untrained: list[Untrained]
    findings: list[Finding]
    unlisted: int
    notes: list[str]
    incomplete: str | None
    collections: list[CollectionResult] = field(default_factory=list)
    unexamined: list[Unexamined] = field(default_factory=list)
    content: Content | None = None  # None where no questioned exhibit gives addresses
    incidents: list[Incident] = field(default_factory=list)
    background: list[Attempts] = field(default_factory=list)
    talkers: list[Talker] = field(default_factory=list)
    indicators: list[ListResult] = field(default_factory=list)
    withdrawn_lists: list[RecordedList] = field(default_factory=list)
    lost_findings: list[str] = field(default_factory=list)  # the first of the `notes`, if any

    @property
    def offering_labels(self) -> list[str]:
        """The sensors' logs whose labels would train a model if the examiner asked for that."""
        return [it.id for it in self.evidence if it.offers_labels]


def summarise(analysis: Analysis, collections: Iterable[Collection] = ()) -> AnalysisResult:
    files, document = analysis.files, analysis.document
    plan = files.read(of_model.PLAN)
    outcomes = {model.id: _model_result(files, model, plan) for model in plan.models}
    models = [model for model in outcomes.values() if isinstance(model, ModelResult)]
    untrained = [model for model in outcomes.values() if isinstance(model, Untrained)]
    evidence = [_evidence(files, it, outcomes.get(it.model or "")) for it in plan.exhibits]
    readings = {it.id: it.reading for it in evidence}
    incomplete = None
    if not any(it.gave_anything for it in evidence):
        incomplete = "No exhibit gave any flows, so there was nothing to analyse."
    elif untrained and not models:
        examinable = any(
            it.reading.has_addresses or (it.role == "questioned" and it.flows) for it in evidence
        )
        if not examinable:
            incomplete = f"Nothing could be analysed: {untrained[0].reason}."
    return AnalysisResult(
        evidence=evidence,
        evaluation=models[0].evaluation if models else None,
        fidelity=models[0].fidelity if models else None,
        privacy=models[0].privacy if models else None,
        models=models,
        untrained=untrained,
        findings=document.findings,
        unlisted=document.unlisted,
        notes=document.notes,
        incomplete=incomplete,
        collections=[summed(it, readings, files) for it in collections],
        unexamined=document.unexamined,
        content=files.optional(CONTENT),
        incidents=document.incidents,
        background=document.background,
        talkers=document.talkers,
        indicators=files.optional(SOUGHT) or [],
        withdrawn_lists=[it for it in indicator_lists(analysis.workspace) if it.withdrawn],
        lost_findings=analysis.lost_findings(),
    )


def _model_result(files: Artifacts, model: ModelPlan, plan: Plan) -> ModelResult | Untrained:
    if reason := model.problem or files.optional(of_model.REFUSAL.of(model.id)):
        return Untrained(model.id, model.references, reason)
    evaluation = files.read(of_model.EVALUATION.of(model.id))
    origin = files.optional(of_model.ORIGIN.of(model.id))
    return ModelResult(
        id=model.id,
        origin=origin,
        model_labelled=origin.model_labelled
        if origin
        else is_model_labelled(files, model.references),
        unreliable=evaluation.unreliable(plan.verdicts),
        nameable=evaluation.nameable(plan.verdicts),
        reference=files.read(of_model.REFERENCE.of(model.id)),
        synthesis=files.read(of_model.SYNTHESIS.of(model.id)),
        evaluation=evaluation,
        fidelity=files.read(of_model.FIDELITY.of(model.id)),
        privacy=files.read(of_model.PRIVACY.of(model.id)),
        explanation=files.read(of_model.IMPORTANCE.of(model.id)),
        marked=marked_among(files, model.references),
    )


def marked_among(files: Artifacts, exhibits: Iterable[str]) -> list[str]:
    return [it for it in exhibits if LABELS.of(it) in files]


def is_model_labelled(files: Artifacts, references: Iterable[str]) -> bool:
    marks = (files.optional(LABELS.of(exhibit)) for exhibit in references)
    return any(each and "model-labelled" in each.origins for each in marks)


def _evidence(
    files: Artifacts, plan: ExhibitPlan, model: ModelResult | Untrained | None
) -> EvidenceResult:
    reading, no_verdict = files.read(SUMMARY.of(plan.id)), plan.no_model
    if isinstance(model, Untrained):
        no_verdict = f"model {model.id} could not be trained, because {model.reason}"
    elif model and model.unreliable:
        no_verdict = f"model {model.id} cannot be relied on: {model.unreliable}"
    return EvidenceResult(
        id=plan.id,
        role=plan.role,
        role_reason=plan.role_reason,
        records_read=reading.records_read,
        records_used=reading.records_used,
        records_skipped=reading.records_skipped,
        flows=reading.flows,
        reading=reading,
        labels=files.optional(LABELS.of(plan.id)),
        model=plan.model,
        no_verdict=no_verdict,
        judgement=files.optional(JUDGEMENT.of(plan.id)),
        offers_labels=plan.offers_labels,
    )


def last_readings(workspace: Workspace) -> dict[str, ReadSummary]:
    """What the last analysis, even an outdated one, read from each exhibit."""
    last = last_analysis(workspace)
    return last.files.read_each(SUMMARY) if last else {}


def declined(workspace: Workspace) -> dict[str, str]:
    return {id: it.declined for id, it in last_readings(workspace).items() if it.declined}
