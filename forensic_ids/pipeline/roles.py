"""The step that gives each exhibit its role, and the plan that leads up to it."""

from forensic_ids.casework.artifacts.exhibits import LABELS, SUMMARY
from forensic_ids.casework.artifacts.models import IMPORTED_REFERENCE, OF_A_MODEL, PLAN, REFERENCE
from forensic_ids.casework.basis import Basis
from forensic_ids.custody.artifacts import Artifacts
from forensic_ids.custody.runner import Request, Steps
from forensic_ids.custody.steps import Job, Step
from forensic_ids.errors import NotPossibleError
from forensic_ids.model.roles import Plan, PlanParameters, Stated, make_plan
from forensic_ids.pipeline.labels import apply_labels
from forensic_ids.pipeline.reading import read_exhibits, unpack_models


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
    for exhibit in held:
        apply_labels(steps, files, basis, exhibit.id)
    inputs = files.cite_each((it.id for it in held), SUMMARY, LABELS)
    inputs |= {
        IMPORTED_REFERENCE.of(it).name: made[REFERENCE.file] for it, made in packages.items()
    }
    stated = [Stated(it.id, it.batch, it.statements.role) for it in held]
    parameters = PlanParameters(stated, basis.settings.verdicts)
    files.add(
        steps.run(Request(ASSIGN, parameters, inputs, "Giving each exhibit its role")), [PLAN]
    )
    plan = files.read(PLAN)
    for model in plan.models:
        if model.package:
            files.add(packages[model.package], OF_A_MODEL, model.id)
    return plan, files
