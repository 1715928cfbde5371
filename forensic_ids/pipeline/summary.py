"""An analysis as one typed value, read from its artifacts alone."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

from forensic_ids.custody.workspace import Workspace
from forensic_ids.detection.findings.model import Finding, FindingsDocument
from forensic_ids.detection.label_rules import LabelSummary
from forensic_ids.detection.records import Evaluation, Judgement, Reference
from forensic_ids.documents import read_json
from forensic_ids.explanation.records import GlobalExplanation
from forensic_ids.flows.table import ReadSummary
from forensic_ids.identifying import ClassName
from forensic_ids.ledger.entries import RecordedFile
from forensic_ids.pipeline.packages import Origin
from forensic_ids.pipeline.planning import ExhibitPlan, ModelPlan, Plan
from forensic_ids.synthesis.account import SynthesisAccount
from forensic_ids.synthesis.fidelity import Fidelity
from forensic_ids.synthesis.privacy import Privacy

T = TypeVar("T")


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


@dataclass(frozen=True)
class ModelResult:
    """`origin` is set for an imported model, and `unreliable` where it may give no verdict."""

    id: str
    origin: Origin | None
    model_labelled: bool
    unreliable: str | None
    nameable: list[ClassName]
    reference: Reference
    synthesis: SynthesisAccount
    evaluation: Evaluation
    fidelity: Fidelity
    privacy: Privacy
    explanation: GlobalExplanation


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


@dataclass(frozen=True)
class Artifacts:
    """An analysis's files by name, each opened only when it is asked for."""

    names: Collection[str]
    path: Callable[[str], Path]

    @classmethod
    def of(cls, workspace: Workspace, files: Mapping[str, RecordedFile]) -> Self:
        return cls(files.keys(), lambda name: workspace.checked_path(files[name]))

    def read(self, name: str, kind: type[T]) -> T:
        return read_json(self.path(name), kind)

    def optional(self, name: str, kind: type[T]) -> T | None:
        return self.read(name, kind) if name in self.names else None


def summarise(files: Artifacts) -> AnalysisResult:
    plan = files.read("plan.json", Plan)
    outcomes = {model.id: model_result(files, model, plan) for model in plan.models}
    models = [model for model in outcomes.values() if isinstance(model, ModelResult)]
    untrained = [model for model in outcomes.values() if isinstance(model, Untrained)]
    evidence = [_evidence(files, it, outcomes.get(it.model or "")) for it in plan.exhibits]
    document = files.read("findings.json", FindingsDocument)
    incomplete = None
    if not any(it.flows for it in evidence):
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
    )


def model_result(files: Artifacts, model: ModelPlan, plan: Plan) -> ModelResult | Untrained:
    folder = f"model/{model.id}"
    if reason := model.problem or files.optional(f"{folder}/refusal.json", str):
        return Untrained(model.id, model.references, reason)
    evaluation = files.read(f"{folder}/evaluation.json", Evaluation)
    origin = files.optional(f"{folder}/origin.json", Origin)
    marks = (files.optional(f"labels/{exhibit}", LabelSummary) for exhibit in model.references)
    return ModelResult(
        id=model.id,
        origin=origin,
        model_labelled=origin.model_labelled
        if origin
        else any(m and "model-labelled" in m.origins for m in marks),
        unreliable=evaluation.unreliable(plan.verdicts),
        nameable=evaluation.nameable(plan.verdicts),
        reference=files.read(f"{folder}/reference.json", Reference),
        synthesis=files.read(f"{folder}/synthesis.json", SynthesisAccount),
        evaluation=evaluation,
        fidelity=files.read(f"{folder}/fidelity.json", Fidelity),
        privacy=files.read(f"{folder}/privacy.json", Privacy),
        explanation=files.read(f"{folder}/importance.json", GlobalExplanation),
    )


def _evidence(
    files: Artifacts, plan: ExhibitPlan, model: ModelResult | Untrained | None
) -> EvidenceResult:
    reading, no_verdict = files.read(f"summary/{plan.id}", ReadSummary), plan.no_model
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
        labels=files.optional(f"labels/{plan.id}", LabelSummary),
        model=plan.model,
        no_verdict=no_verdict,
        judgement=files.optional(f"judgement/{plan.id}", Judgement),
    )
