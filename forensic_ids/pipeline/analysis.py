"""The plan of `analyze`: from the exhibits to the entry that closes an analysis."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from forensic_ids.casework.analysis import last_analysis
from forensic_ids.casework.artifacts.exhibits import LABELS, SUMMARY
from forensic_ids.casework.artifacts.findings import FINDINGS
from forensic_ids.casework.artifacts.models import IMPORTED_REFERENCE, OF_A_MODEL, PLAN, REFERENCE
from forensic_ids.casework.basis import Basis, basis_of, recorded_basis
from forensic_ids.casework.settings import defaults_digest, load_settings, options_in, with_options
from forensic_ids.custody.artifacts import Artifacts
from forensic_ids.custody.exhibits import exhibits
from forensic_ids.custody.runner import Outputs, Request, Runner, Steps
from forensic_ids.custody.software import present_software
from forensic_ids.custody.steps import Job, Step
from forensic_ids.custody.workspace import Workspace
from forensic_ids.errors import NotPossibleError
from forensic_ids.ledger.entries import Action, Entry
from forensic_ids.model.roles import Plan, PlanParameters, make_plan
from forensic_ids.pipeline.archives import open_archives
from forensic_ids.pipeline.content import read_content
from forensic_ids.pipeline.findings import assembled, find
from forensic_ids.pipeline.indicators import seek_indicators
from forensic_ids.pipeline.labels import apply_labels, stated_roles
from forensic_ids.pipeline.modelling import build_model
from forensic_ids.pipeline.own_findings import describing
from forensic_ids.pipeline.reading import LARGE, load_libraries, read_exhibits, unpack_models
from forensic_ids.pipeline.scoring import explain_findings, score_exhibits
from forensic_ids.synthesis.settings import require


def analyze(runner: Runner, **options: Any) -> None:
    """Follow the plan, and close the analysis with an entry unless the last one still stands."""
    workspace, in_file = runner.workspace, load_settings(runner.workspace.root)
    last = last_analysis(workspace)
    with ThreadPoolExecutor(1) as pool:  # looking for archives hashes every exhibit
        if sum(it.size for it in exhibits(workspace)) > LARGE and (
            not last or last.outdated_because()
        ):
            pool.submit(load_libraries)
        open_archives(runner)
    basis = basis_of(workspace, with_options(in_file, **options))
    parameters, files = plan_analysis(runner, basis, last_numbering(workspace))
    same = (
        last and last.entry.inputs == files and parameters.items() <= last.entry.parameters.items()
    )
    if not (last and same and not last.outdated_because()):
        outranked = {k: v for k, v in options_in(in_file).items() if v != parameters[k]}
        runner.recorder.record(
            Action.ANALYSIS,
            parameters=parameters | {"outranked": outranked, "defaults": defaults_digest()},
            inputs=files,
            private=basis.settings,
            software=present_software(),
        )


def analyze_again(runner: Runner) -> None:
    """Repeat the last analysis with its own options, so that every unchanged step is reused."""
    last = last_analysis(runner.workspace)
    assert last
    analyze(runner, **options_in(recorded_basis(runner.workspace, last.entry).settings))


def last_numbering(workspace: Workspace) -> Entry | None:
    """The step that numbered the last analysis's findings. They keep those numbers."""
    last = last_analysis(workspace)
    return workspace.chain().producers[last.files[FINDINGS]] if last else None


def plan_analysis(
    steps: Steps, basis: Basis, numbering: Entry | None
) -> tuple[dict[str, Any], Outputs]:
    """The parameters and the inputs of the entry that closes the analysis."""
    settings = basis.settings
    require(settings.synthesis.synthesizer)
    plan, files = assign_roles(steps, basis)
    for model in plan.models:
        if not (model.problem or model.package):
            build_model(steps, files, model, plan, settings)
    roles = {exhibit.id: exhibit.role for exhibit in plan.exhibits}
    groups = assembled(steps, files, roles, settings.behaviour)
    score_exhibits(steps, files, plan, basis, groups)
    examined = {it for group in groups for it in group}
    read_content(
        steps, files, basis, [it for it in roles if roles[it] == "questioned" and it in examined]
    )
    hits = seek_indicators(steps, files, basis, groups, roles)
    find(
        steps,
        files,
        groups,
        roles,
        settings,
        numbering,
        dict(describing(files, basis, groups, roles)) | hits,
    )
    explain_findings(steps, files, plan)
    return {**options_in(settings), "roles": roles}, files.files


def _assign(job: Job[PlanParameters]) -> None:
    known = job.read_each(SUMMARY), job.read_each(LABELS), job.read_each(IMPORTED_REFERENCE)
    job.write(PLAN, make_plan(job.parameters, *known))


ASSIGN = Step("plan", PlanParameters, _assign)


def assign_roles(steps: Steps, basis: Basis) -> tuple[Plan, Artifacts]:
    """Read and label every exhibit, and decide what each is for."""
    held = basis.exhibits
    if not held:
        raise NotPossibleError("The case has no evidence. Add some with `fids evidence add`.")
    packages = unpack_models(steps, basis)
    files = read_exhibits(steps, basis, held)
    apply_labels(steps, files, basis, [it.id for it in held])
    inputs = files.cite_each((it.id for it in held), SUMMARY, LABELS)
    inputs |= {
        IMPORTED_REFERENCE.of(it).name: made[REFERENCE.file] for it, made in packages.items()
    }
    parameters = PlanParameters(stated_roles(held), basis.settings.verdicts)
    files.add(
        steps.run(Request(ASSIGN, parameters, inputs, "Giving each exhibit its role")), [PLAN]
    )
    plan = files.read(PLAN)
    for model in plan.models:
        if model.package:
            files.add(packages[model.package], OF_A_MODEL, model.id)
    return plan, files
