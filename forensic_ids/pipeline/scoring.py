"""The steps that put a model to questioned flows, and explain what it says of them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from forensic_ids.custody.runner import Request, Steps
from forensic_ids.custody.steps import Job, Step
from forensic_ids.detection import features as matrix
from forensic_ids.detection.findings.model import FindingsDocument
from forensic_ids.detection.records import Evaluation, Reference
from forensic_ids.detection.settings import VerdictSettings
from forensic_ids.documents import read_json, write_json
from forensic_ids.explanation.records import FlowExplanation
from forensic_ids.explanation.wording import LEADING_FEATURES, explain_flow
from forensic_ids.flows.rows import Floats, read_rows
from forensic_ids.ledger.entries import RecordedFile
from forensic_ids.pipeline.modelling import BOOSTING, Seeded
from forensic_ids.pipeline.planning import Plan

MODEL_FILES = (
    "reference.json",
    "detector.json",
    "namer.json",
    "evaluation.json",
    "synthetic.parquet",
)


class Scoring(Seeded, frozen=True):
    settings: VerdictSettings


class Explaining(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    models: dict[str, str]  # by exhibit


def _score(job: Job[Scoring]) -> None:
    from forensic_ids.detection.detector import Detector
    from forensic_ids.detection.verdicts import SCORES, Judge, Model
    from forensic_ids.explanation.tree_shap import TreeShap

    inputs = job.inputs
    model = Model(
        Detector.load(inputs["detector.json"], inputs["namer.json"]),
        read_json(inputs["reference.json"], Reference),
        read_json(inputs["evaluation.json"], Evaluation),
        read_rows(inputs["synthetic.parquet"]),
    )
    learned = np.zeros(pq.read_metadata(inputs["flows"]).num_rows, bool)
    if "marks" in inputs:
        for place, marks in matrix.batches(inputs["marks"], ["label"]):
            learned[place] = marks["label"].is_valid()
    judge = Judge(inputs["flows"], learned, model, job.parameters.settings, job.parameters.seed)
    explainer, keys = TreeShap(model.detector.binary), model.reference.layout.features
    empty = _attributions(pa.array([], pa.int64()), np.empty((0, len(keys))), 0, keys)
    done = 0
    with (
        pq.ParquetWriter(job.out / "scores.parquet", SCORES) as scores,
        pq.ParquetWriter(job.out / "attributions.parquet", empty.schema) as attributions,
    ):
        for batch in judge.batches():
            scores.write(batch.scores)
            shap = explainer.values(batch.malicious_values)
            attributions.write(_attributions(batch.malicious_records, shap, explainer.base, keys))
            done += len(batch.scores)
            job.progress(0.99 * done / len(learned))
    write_json(job.out / "judgement.json", judge.judgement())


def _attributions(records: pa.Array, shap: Floats, base: float, keys: list[str]) -> pa.Table:
    """Each flow's largest SHAP values. With `base` and `rest` they add up to its log-odds."""
    order = np.argsort(-np.abs(shap), axis=1, kind="stable")[:, :LEADING_FEATURES]
    leading = np.take_along_axis(shap, order, axis=1)
    columns = {"record": records, "base": np.full(len(shap), base, np.float32)}
    for rank in range(order.shape[1]):
        columns[f"feature_{rank + 1}"] = pa.DictionaryArray.from_arrays(order[:, rank], keys)
        columns[f"shap_{rank + 1}"] = leading[:, rank].astype(np.float32)
    columns["rest"] = (shap.sum(axis=1) - leading.sum(axis=1)).astype(np.float32)
    return pa.table(columns)


def explain_records(
    flows: Path, records: Sequence[int], reference_file: Path, detector_file: Path
) -> dict[int, FlowExplanation]:
    from forensic_ids.detection.detector import load_booster
    from forensic_ids.explanation.tree_shap import TreeShap

    reference = read_json(reference_file, Reference)
    columns = ["record", *matrix.columns_of(reference.layout.features)]
    table = pq.read_table(flows, columns=columns, filters=[("record", "in", records)])
    values, explainer = (
        matrix.encode(table, reference.layout),
        TreeShap(load_booster(detector_file)),
    )
    shap = explainer.values(matrix.fill(values, reference.medians))
    return {
        record: explain_flow(values[row], shap[row], explainer.base, reference)
        for row, record in enumerate(table["record"].to_pylist())
    }


def _explain_findings(job: Job[Explaining]) -> None:
    findings = read_json(job.inputs["findings.json"], FindingsDocument).findings
    explained: dict[str, FlowExplanation] = {}
    for exhibit, model in job.parameters.models.items():
        wanted = {
            finding.id: finding.representative.record
            for finding in findings
            if finding.kind == "model" and finding.representative.evidence == exhibit
        }
        if wanted:
            files = job.inputs_under(f"model/{model}")
            by_record = explain_records(
                job.inputs[f"flows/{exhibit}"],
                list(wanted.values()),
                files["reference.json"],
                files["detector.json"],
            )
            explained |= {number: by_record[record] for number, record in wanted.items()}
    write_json(job.out / "explanations.json", explained)


SCORE = Step("score", Scoring, _score, (*BOOSTING, "numba"))
EXPLAIN_FINDINGS = Step("explain-findings", Explaining, _explain_findings, (*BOOSTING, "numba"))
STEPS = (SCORE, EXPLAIN_FINDINGS)


def score_exhibits(
    steps: Steps, plan: Plan, usable: set[str], files: Mapping[str, RecordedFile], seed: int
) -> dict[str, RecordedFile]:
    references = {model.id: model.references for model in plan.models}
    requests = {}
    for exhibit in plan.exhibits:
        if exhibit.model in usable:
            inputs = {"flows": files[f"flows/{exhibit.id}"]}
            inputs |= {name: files[f"model/{exhibit.model}/{name}"] for name in MODEL_FILES}
            if exhibit.id in references[exhibit.model]:
                inputs["marks"] = files[f"marks/{exhibit.id}"]
            parameters = Scoring(seed, plan.verdicts)
            requests[exhibit.id] = Request(SCORE, parameters, inputs, f"Scoring {exhibit.id}")
    return {
        f"{name.partition('.')[0]}/{exhibit}": file
        for exhibit, made in zip(requests, steps.run_all(list(requests.values())), strict=True)
        for name, file in made.items()
    }


def explain_findings(
    steps: Steps, plan: Plan, files: Mapping[str, RecordedFile]
) -> Mapping[str, RecordedFile]:
    models = {it.id: it.model for it in plan.exhibits if it.model and f"scores/{it.id}" in files}
    if not models:
        return {}
    names = ["findings.json"]
    for exhibit, model in models.items():
        names += [
            f"flows/{exhibit}",
            f"model/{model}/reference.json",
            f"model/{model}/detector.json",
        ]
    inputs = {name: files[name] for name in names}
    return steps.run(Request(EXPLAIN_FINDINGS, Explaining(models), inputs, "Explaining findings"))
