"""The plan of `analyze`: from the exhibits to the entry that closes an analysis."""

from typing import Any

from forensic_ids.casework.analysis import last_analysis
from forensic_ids.casework.artifacts.findings import FINDINGS
from forensic_ids.casework.basis import Basis, basis_of
from forensic_ids.casework.settings import load_settings, options_in, with_options
from forensic_ids.custody.runner import Outputs, Runner, Steps
from forensic_ids.custody.software import present_software
from forensic_ids.custody.workspace import Workspace
from forensic_ids.ledger.entries import Action, Entry
from forensic_ids.pipeline.findings import find
from forensic_ids.pipeline.modelling import build_model
from forensic_ids.pipeline.roles import assign_roles
from forensic_ids.pipeline.scoring import explain_findings, score_exhibits
from forensic_ids.synthesis.settings import require


def analyze(runner: Runner, **options: Any) -> None:
    """Follow the plan, and close the analysis with an entry unless the last one still stands."""
    workspace, in_file = runner.workspace, load_settings(runner.workspace.root)
    basis, last = basis_of(workspace, with_options(in_file, **options)), last_analysis(workspace)
    parameters, files = plan_analysis(runner, basis, last_numbering(workspace))
    same = (
        last and last.entry.inputs == files and parameters.items() <= last.entry.parameters.items()
    )
    if not (last and same and not last.outdated_because()):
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
    last = last_analysis(workspace)
    return workspace.chain().producers[last.files[FINDINGS]] if last else None


def plan_analysis(
    steps: Steps, basis: Basis, numbering: Entry | None
) -> tuple[dict[str, Any], Outputs]:
    """The parameters and the inputs of the entry that closes the analysis."""
    settings, seed = basis.settings, basis.settings.analysis.seed
    require(settings.synthesis.synthesizer)
    plan, files = assign_roles(steps, basis)
    for model in plan.models:
        if not (model.problem or model.package):
            build_model(steps, files, model, plan, settings)
    score_exhibits(steps, files, plan, seed)
    roles = {exhibit.id: exhibit.role for exhibit in plan.exhibits}
    find(steps, files, roles, settings, numbering)
    explain_findings(steps, files, plan)
    return {**options_in(settings), "roles": roles}, files.files
