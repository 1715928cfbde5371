"""The plan of `analyze`: from the exhibits to the entry that closes an analysis."""

from collections.abc import Mapping

import msgspec

from forensic_ids.custody.exhibits import exhibits
from forensic_ids.custody.runner import Request, Runner
from forensic_ids.detection.records import Evaluation
from forensic_ids.documents import read_json
from forensic_ids.errors import NotPossibleError
from forensic_ids.ledger.entries import Action, RecordedFile
from forensic_ids.pipeline.findings import find
from forensic_ids.pipeline.labels import apply_labels
from forensic_ids.pipeline.modelling import build_model
from forensic_ids.pipeline.packages import unpack_all
from forensic_ids.pipeline.planning import PLAN, Plan, PlanParameters, Stated
from forensic_ids.pipeline.reading import read_exhibits
from forensic_ids.pipeline.results import Analysis, analyses, basis, exhibit_flows
from forensic_ids.pipeline.scoring import explain_findings, score_exhibits
from forensic_ids.pipeline.settings import CaseDetails, ReportSettings, Settings
from forensic_ids.synthesis.settings import require

Files = dict[str, RecordedFile]


def examine(runner: Runner, settings: Settings) -> tuple[Plan, Files]:
    """Read and label every exhibit, and decide what each is for."""
    workspace = runner.recorder.workspace
    held = [exhibit for exhibit in exhibits(workspace) if not exhibit.disposed]
    if not held:
        raise NotPossibleError("The case has no evidence. Add some with `fids evidence add`.")
    packages = unpack_all(runner)
    files = read_exhibits(runner, held, settings)
    for it in held:
        flows, summary = files[f"flows/{it.id}"], files[f"summary/{it.id}"]
        if marked := apply_labels(runner, workspace, it.id, flows, summary):
            files[f"marks/{it.id}"] = marked["labels.parquet"]
            files[f"labels/{it.id}"] = marked["labels.json"]
    inputs = {name: file for name, file in files.items() if name.startswith(("summary", "labels"))}
    inputs |= {f"imported/{name}": made["reference.json"] for name, made in packages.items()}
    stated = [Stated(it.id, it.batch, it.statements.role) for it in held]
    parameters = PlanParameters(stated, settings.verdicts)
    files |= runner.run(Request(PLAN, parameters, inputs, "Giving each exhibit its role"))
    plan = read_json(workspace.checked_path(files["plan.json"]), Plan)
    for model in plan.models:
        if model.package:
            files |= _under(f"model/{model.id}", packages[model.package])
    return plan, files


def analyze(runner: Runner, settings: Settings) -> Analysis:
    workspace, seed = runner.recorder.workspace, settings.analysis.seed
    require(settings.synthesis.synthesizer)
    plan, files = examine(runner, settings)
    usable = set()
    for model in plan.models:
        if not (model.problem or model.package):
            files |= _under(f"model/{model.id}", build_model(runner, model, plan, files, settings))
        if recorded := files.get(f"model/{model.id}/evaluation.json"):
            evaluation = read_json(workspace.checked_path(recorded), Evaluation)
            if not evaluation.unreliable(plan.verdicts):
                usable.add(model.id)
    files |= score_exhibits(runner, plan, usable, files, seed)

    last = next(reversed(analyses(workspace)), None)
    roles = {exhibit.id: exhibit.role for exhibit in plan.exhibits}
    previous = last.files["findings.json"] if last else None
    flows = exhibit_flows(roles, files)
    files |= find(runner, flows, settings.behaviour, settings.anomalies, seed, previous)
    files |= explain_findings(runner, plan, files)

    parameters = {
        "seed": seed,
        "synthesizer": settings.synthesis.synthesizer,
        "roles": roles,
        "basis": basis(workspace),
    }
    if last and (dict(last.files), last.entry.parameters) == (files, parameters):
        return last
    used = msgspec.structs.replace(settings, case=CaseDetails(), report=ReportSettings())
    record = runner.recorder.record
    return Analysis(record(Action.ANALYSIS, parameters=parameters, inputs=files, private=used))


def _under(folder: str, files: Mapping[str, RecordedFile]) -> Files:
    return {f"{folder}/{name}": file for name, file in files.items()}
