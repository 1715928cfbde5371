"""The steps that put a model to questioned flows, and explain what it says of them."""

from collections.abc import Iterable, Sized
from dataclasses import replace
from itertools import accumulate, chain
from typing import TYPE_CHECKING, Any, TypeVar

from forensic_ids.casework.artifacts.exhibits import (
    ATTRIBUTIONS,
    FLOW_TABLE,
    JUDGEMENT,
    MARKS,
    SCORES,
    SUMMARY,
)
from forensic_ids.casework.artifacts.findings import EXPLANATIONS, FINDINGS
from forensic_ids.casework.artifacts.models import (
    BOOSTER,
    EVALUATION,
    FAMILIARITY,
    NAMER,
    REFERENCE,
    SYNTHETIC_ROWS,
)
from forensic_ids.casework.basis import Basis
from forensic_ids.custody.artifacts import Artifact, Artifacts
from forensic_ids.custody.runner import Request, Steps
from forensic_ids.custody.steps import Job, Parameters, Step
from forensic_ids.documents import read_json
from forensic_ids.flows.rows import read_rows
from forensic_ids.grouping import grouped
from forensic_ids.model.explanation.records import FlowExplanation
from forensic_ids.model.pooling import judged_together
from forensic_ids.model.roles import Plan
from forensic_ids.model.settings import VerdictSettings
from forensic_ids.pipeline.modelling import BOOSTING, Seeded
from forensic_ids.wording import listed

if TYPE_CHECKING:
    from forensic_ids.model.verdicts import Model

T = TypeVar("T")

_OF_THE_MODEL = (REFERENCE, BOOSTER, NAMER, EVALUATION, SYNTHETIC_ROWS, FAMILIARITY)
_OF_AN_EXHIBIT = (SCORES, ATTRIBUTIONS, JUDGEMENT)


class Scoring(Seeded, frozen=True):
    settings: VerdictSettings
    tests: int = 1  # how many sets of related exhibits share the chance of a false finding


class Explaining(Parameters, frozen=True):
    models: dict[str, str]  # by exhibit


def _score(job: Job[Scoring]) -> None:
    from forensic_ids.model.explanation.tree_shap import TreeShap
    from forensic_ids.model.scoring import learned_flows, write_attributions, write_scores
    from forensic_ids.model.verdicts import Questioned, Verdicts, scopes_of, weigh

    asked, model, marks = job.parameters, _model(job), job.paths(MARKS)
    exhibits = {
        it: Questioned(flows, learned_flows(flows, marks.get(it)))
        for it, flows in job.paths(FLOW_TABLE).items()
    }
    scopes = scopes_of(list(exhibits.values()), model, asked.settings, asked.seed)
    verdicts = {
        it: Verdicts(exhibits[it], model, scope) for it, scope in zip(exhibits, scopes, strict=True)
    }
    explainer, keys = TreeShap(model.detector.binary), model.reference.layout.features
    batches = chain.from_iterable(
        write_attributions(own, explainer, keys, job.output(_output(ATTRIBUTIONS, it, exhibits)))
        for it, own in verdicts.items()
    )
    flows = sum(len(it.learned) for it in exhibits.values())
    for done in accumulate(batches):
        job.progress(0.95 * done / flows)
    weighed = weigh(list(verdicts.values()), model, asked.settings, asked.tests)
    for it, own in verdicts.items():
        write_scores(own, weighed, job.output(_output(SCORES, it, exhibits)))
        job.write(_output(JUDGEMENT, it, exhibits), own.judgement(weighed, len(verdicts) - 1))


def _model(job: Job[Scoring]) -> "Model":
    from forensic_ids.model.boosters import Boosters
    from forensic_ids.model.familiarity import Familiarity
    from forensic_ids.model.verdicts import Model

    detector = Boosters.load(job.path(BOOSTER), job.path(NAMER))
    synthetic = read_rows(job.path(SYNTHETIC_ROWS))
    if FAMILIARITY in job:
        familiarity = read_json(job.path(FAMILIARITY), Familiarity)
    else:
        familiarity = Familiarity.without_real_rows(detector.binary, synthetic, job.parameters.seed)
    return Model(detector, job.read(REFERENCE), job.read(EVALUATION), synthetic, familiarity)


def _output(kind: Artifact[T], exhibit: str, together: Sized) -> Artifact[T]:
    """Where one step scores several exhibits, each file's name begins with its exhibit."""
    return replace(kind.of(exhibit), file=f"{exhibit}-" * (len(together) > 1) + kind.file)


def _explain_findings(job: Job[Explaining]) -> None:
    from forensic_ids.model.scoring import explain_records

    flagged = {it.id: it.explained_flow for it in job.read(FINDINGS).findings}
    explained: dict[str, FlowExplanation] = {}
    for exhibit, model in job.parameters.models.items():
        wanted = {id: it.record for id, it in flagged.items() if it and it.evidence == exhibit}
        if wanted:
            by_record = explain_records(
                job.path(FLOW_TABLE.of(exhibit)),
                list(wanted.values()),
                job.read(REFERENCE.of(model)),
                job.path(BOOSTER.of(model)),
            )
            explained |= {number: by_record[record] for number, record in wanted.items()}
    job.write(EXPLANATIONS, explained)


SCORE = Step("score", Scoring, _score, (*BOOSTING, "numba", "scipy"))
EXPLAIN_FINDINGS = Step("explain-findings", Explaining, _explain_findings, (*BOOSTING, "numba"))
STEPS: tuple[Step[Any], ...] = (SCORE, EXPLAIN_FINDINGS)


def score_exhibits(
    steps: Steps, files: Artifacts, plan: Plan, basis: Basis, clocks: list[list[str]]
) -> None:
    """Score each questioned exhibit whose model is reliable enough."""
    evaluations, seed = files.read_each(EVALUATION), basis.settings.analysis.seed
    related = [*clocks, *_collections(basis)]
    requests, sets = [], []
    for model in plan.models:
        if model.id not in evaluations or evaluations[model.id].unreliable(plan.verdicts):
            continue
        exhibits = [it.id for it in plan.exhibits if it.model == model.id]
        flows = {it: files.read(SUMMARY.of(it)).flows for it in exhibits}
        for together, tests in judged_together(flows, related):
            inputs = files.cite_each(together, FLOW_TABLE)
            inputs |= files.cite_each((it for it in together if it in model.references), MARKS)
            inputs |= files.cite_plainly(model.id, *_OF_THE_MODEL)
            scoring, title = Scoring(seed, plan.verdicts, tests), f"Scoring {listed(together, 3)}"
            requests.append(Request(SCORE, scoring, inputs, title))
            sets.append(together)
    for together, made in zip(sets, steps.run_all(requests), strict=True):
        files.add(made, [_output(kind, it, together) for it in together for kind in _OF_AN_EXHIBIT])


def _collections(basis: Basis) -> Iterable[list[str]]:
    return grouped((home, it.id) for it in basis.exhibits for home in it.within).values()


def explain_findings(steps: Steps, files: Artifacts, plan: Plan) -> None:
    if models := {
        it.id: it.model for it in plan.exhibits if it.model and SCORES.of(it.id) in files
    }:
        inputs = files.cite(FINDINGS) | files.cite_each(models, FLOW_TABLE)
        inputs |= files.cite_each(models.values(), REFERENCE, BOOSTER)
        request = Request(EXPLAIN_FINDINGS, Explaining(models), inputs, "Explaining findings")
        files.add(steps.run(request), [EXPLANATIONS])
