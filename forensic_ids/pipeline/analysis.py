"""The plan of `analyze`: from the exhibits to the entry that closes an analysis."""

from collections.abc import Mapping
from typing import Any

from forensic_ids.custody.runner import Request, Runner, Steps
from forensic_ids.custody.software import present_software
from forensic_ids.custody.workspace import Workspace
from forensic_ids.detection.records import Evaluation
from forensic_ids.documents import read_json
from forensic_ids.errors import NotPossibleError
from forensic_ids.ledger.entries import Action, Entry, RecordedFile
from forensic_ids.pipeline.basis import Basis, basis_of
from forensic_ids.pipeline.findings import find
from forensic_ids.pipeline.labels import apply_labels
from forensic_ids.pipeline.modelling import build_model
from forensic_ids.pipeline.packages import unpack_all
from forensic_ids.pipeline.planning import PLAN, Plan, PlanParameters, Stated
from forensic_ids.pipeline.reading import read_exhibits
from forensic_ids.pipeline.results import analyses, exhibit_flows, outdated_because
from forensic_ids.pipeline.scoring import explain_findings, score_exhibits
from forensic_ids.pipeline.settings import Settings, options_in, with_options
from forensic_ids.synthesis.settings import require

Files = dict[str, RecordedFile]


def examine(steps: Steps, basis: Basis) -> tuple[Plan, Files]:
    """Read and label every exhibit, and decide what each is for."""
    held, settings = basis.exhibits, basis.settings
    if not held:
        raise NotPossibleError("The case has no evidence. Add some with `fids evidence add`.")
    packages = unpack_all(steps, basis)
    files = read_exhibits(steps, basis, held)
    for it in held:
        flows, summary = files[f"flows/{it.id}"], files[f"summary/{it.id}"]
        if marked := apply_labels(steps, basis, it.id, flows, summary):
            files[f"marks/{it.id}"] = marked["labels.parquet"]
            files[f"labels/{it.id}"] = marked["labels.json"]
    inputs = {name: file for name, file in files.items() if name.startswith(("summary", "labels"))}
    inputs |= {f"imported/{name}": made["reference.json"] for name, made in packages.items()}
    stated = [Stated(it.id, it.batch, it.statements.role) for it in held]
    parameters = PlanParameters(stated, settings.verdicts)
    files |= steps.run(Request(PLAN, parameters, inputs, "Giving each exhibit its role"))
    plan = read_json(steps.path(files["plan.json"]), Plan)
    for model in plan.models:
        if model.package:
            files |= _under(f"model/{model.id}", packages[model.package])
    return plan, files


def analyze(runner: Runner, in_file: Settings, **options: Any) -> None:
    """Follow the plan, and close the analysis with an entry unless the last one still stands."""
    workspace, used = runner.workspace, with_options(in_file, **options)
    basis, last = basis_of(workspace, used), next(reversed(analyses(workspace)), None)
    parameters, files = plan_analysis(runner, basis, last_numbering(workspace))
    same = last and last.files == files and parameters.items() <= last.entry.parameters.items()
    if not (last and same and outdated_because(workspace, last) is None):
        outranked = {k: v for k, v in options_in(in_file).items() if v != parameters[k]}
        runner.recorder.record(
            Action.ANALYSIS,
            parameters=parameters | {"outranked": outranked},
            inputs=files,
            private=basis.settings,
            software=present_software(),
        )


def last_numbering(workspace: Workspace) -> Entry | None:
    """The step that numbered the last analysis's findings. They keep those numbers."""
    last = next(reversed(analyses(workspace)), None)
    return workspace.chain().producers[last.files["findings.json"]] if last else None


def plan_analysis(
    steps: Steps, basis: Basis, numbering: Entry | None
) -> tuple[dict[str, Any], Files]:
    """The parameters and the inputs of the entry that closes the analysis."""
    settings, seed = basis.settings, basis.settings.analysis.seed
    require(settings.synthesis.synthesizer)
    plan, files = examine(steps, basis)
    usable = set()
    for model in plan.models:
        if not (model.problem or model.package):
            files |= _under(f"model/{model.id}", build_model(steps, model, plan, files, settings))
        if recorded := files.get(f"model/{model.id}/evaluation.json"):
            evaluation = read_json(steps.path(recorded), Evaluation)
            if not evaluation.unreliable(plan.verdicts):
                usable.add(model.id)
    files |= score_exhibits(steps, plan, usable, files, seed)

    roles = {exhibit.id: exhibit.role for exhibit in plan.exhibits}
    flows = exhibit_flows(roles, files)
    files |= find(steps, flows, settings.behaviour, settings.anomalies, seed, numbering)
    files |= explain_findings(steps, plan, files)
    return {**options_in(settings), "roles": roles}, files


def _under(folder: str, files: Mapping[str, RecordedFile]) -> Files:
    return {f"{folder}/{name}": file for name, file in files.items()}
