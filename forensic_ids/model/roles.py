"""Which exhibits teach, which are judged, and by which model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import msgspec

from forensic_ids.errors import NotPossibleError, UsageError
from forensic_ids.flows.summary import ReadSummary
from forensic_ids.flows.table import BENIGN
from forensic_ids.model.label_rules import LabelSummary
from forensic_ids.model.records import Reference
from forensic_ids.model.settings import VerdictSettings

Role = Literal["reference", "questioned"]

_FEWEST_SHARED_FEATURES = 3
_SAME_KIND_SHARE = 0.9


class Stated(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    id: str
    batch: int
    role: Role | None


class PlanParameters(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    exhibits: list[Stated]
    verdicts: VerdictSettings


@dataclass(frozen=True)
class ExhibitPlan:
    id: str
    role: Role
    role_reason: str
    own_labels: bool
    model: str | None
    no_model: str | None


@dataclass(frozen=True)
class ModelPlan:
    """A model to train on `references`, or one that came in a package."""

    id: str
    references: list[str]
    features: list[str]
    package: str | None = None
    problem: str | None = None


@dataclass(frozen=True)
class Plan:
    exhibits: list[ExhibitPlan]
    models: list[ModelPlan]
    verdicts: VerdictSettings

    def with_own_labels(self, references: Sequence[str]) -> list[str]:
        return [it.id for it in self.exhibits if it.own_labels and it.id in references]


@dataclass
class _Teacher:
    """References with the same columns, or a package. A feature is its key and its kind."""

    references: list[str]
    features: list[tuple[str, bool]]
    classes: set[str]
    package: str | None = None

    @property
    def problem(self) -> str | None:
        if BENIGN in self.classes and len(self.classes) > 1:
            return None
        has = "only one class, " + ("benign" if BENIGN in self.classes else "attack")
        return (
            f"the reference has {has}, and a detector needs both benign and attack rows. Add the "
            "other class with --role reference, name the benign label with "
            "`fids evidence set --benign-label`, or mark flows with `fids label`"
        )


def make_plan(
    parameters: PlanParameters,
    summaries: Mapping[str, ReadSummary],
    marks: Mapping[str, LabelSummary],
    packages: Mapping[str, Reference],
) -> Plan:
    teaching = {
        (stated.batch, frozenset(_features(summaries[stated.id])))
        for stated in parameters.exhibits
        if stated.role != "questioned" and _classes(summaries[stated.id]) - {BENIGN}
    }
    roles = {
        stated.id: _role(stated, summaries[stated.id], marks.get(stated.id), teaching)
        for stated in parameters.exhibits
    }
    teachers: list[_Teacher] = []
    for exhibit in sorted(roles, key=lambda exhibit: -summaries[exhibit].flows):
        summary, own_labels = summaries[exhibit], roles[exhibit][2]
        classes = _classes(summary) if own_labels else set()
        if exhibit in marks:
            classes |= {name for name, flows in marks[exhibit].classes.items() if flows}
        if classes:
            _enlist(teachers, exhibit, _features(summary), classes)
    teachers.sort(key=lambda teacher: bool(teacher.problem))
    teachers += [
        _Teacher([], _kinds(known), set(known.layout.class_names), name)
        for name, known in reversed(list(packages.items()))
    ]

    models: dict[tuple[int, tuple[str, ...]], ModelPlan] = {}

    def model_of(teacher: _Teacher, features: Sequence[tuple[str, bool]]) -> str:
        keys = [key for key, _ in features]
        references = [exhibit for exhibit in roles if exhibit in teacher.references]
        plan = ModelPlan(f"M{len(models) + 1}", references, keys, teacher.package, teacher.problem)
        return models.setdefault((id(teacher), tuple(keys)), plan).id

    for teacher in teachers:
        model_of(teacher, teacher.features)
    exhibits = []
    for exhibit, (role, reason, own_labels) in roles.items():
        model = no_model = None
        if role == "questioned" and summaries[exhibit].flows:
            choice = _choose(teachers, set(_features(summaries[exhibit])), exhibit)
            model, no_model = (
                (None, choice) if isinstance(choice, str) else (model_of(*choice), None)
            )
        exhibits.append(ExhibitPlan(exhibit, role, reason, own_labels, model, no_model))
    return Plan(exhibits, list(models.values()), parameters.verdicts)


def _features(summary: ReadSummary) -> list[tuple[str, bool]]:
    return [(feature.key, feature.categorical) for feature in summary.features]


def _kinds(reference: Reference) -> list[tuple[str, bool]]:
    return [(feature.key, feature.categorical) for feature in reference.spellings]


def _classes(summary: ReadSummary) -> set[str]:
    return {label.name for label in summary.labels if label.name and label.flows}


def _role(
    stated: Stated,
    summary: ReadSummary,
    marks: LabelSummary | None,
    teaching: set[tuple[int, frozenset[tuple[str, bool]]]],
) -> tuple[Role, str, bool]:
    """The role, why, and whether the file's own labels are trusted."""
    classes = _classes(summary)
    if stated.role:
        return stated.role, "stated by the examiner", stated.role == "reference"
    if classes - {BENIGN}:
        return "reference", "some of its rows are labelled as attacks", True
    if classes and (stated.batch, frozenset(_features(summary))) in teaching:
        return "reference", "all benign, and added with a reference of the same columns", True
    if marks and summary.flows and not marks.unmarked:
        return "reference", "every flow was labelled with `fids label`", False
    if classes:
        return "questioned", "its only label is benign, which some tools write on every row", False
    if summary.content and not summary.flows:
        return "questioned", "it holds no flows, and only labels of flows make a reference", False
    return "questioned", "it has no labels" if summary.flows else "it gave no flows", False


def _enlist(
    teachers: list[_Teacher], exhibit: str, features: list[tuple[str, bool]], classes: set[str]
) -> None:
    for teacher in teachers:
        shared = [feature for feature in teacher.features if feature in features]
        if len(shared) >= _SAME_KIND_SHARE * max(len(features), len(teacher.features)):
            teacher.references.append(exhibit)
            teacher.features, teacher.classes = shared, teacher.classes | classes
            return
    teachers.append(_Teacher([exhibit], features, classes))


def _choose(
    teachers: list[_Teacher], available: set[tuple[str, bool]], exhibit: str
) -> tuple[_Teacher, list[tuple[str, bool]]] | str:
    """The teacher with the most features in common, or why there is none."""
    options, reason = [], "the case has no labelled reference"
    for teacher in reversed(teachers):
        shared = [feature for feature in teacher.features if feature in available]
        if teacher.problem:
            reason = "the reference cannot train a model"
        elif teacher.package and len(shared) < len(teacher.features):
            lacking = len(teacher.features) - len(shared)
            reason = f"it lacks {lacking} of the imported model's {len(teacher.features)} features"
        elif len(shared) < min(_FEWEST_SHARED_FEATURES, len(teacher.features) or 1):
            reason = (
                f"only {len(shared)} of its features mean the same as the reference's, and a "
                f"model needs {_FEWEST_SHARED_FEATURES}"
            )
        else:
            options.append((teacher, shared))
    if not options:
        return reason
    return max(reversed(options), key=lambda it: (len(it[1]), exhibit in it[0].references))


def own_models(trained: Iterable[str], chosen: str | None) -> list[str]:
    """The model that the examiner named, or else all that the case itself trains."""
    own = list(trained)
    if not own:
        raise NotPossibleError(
            "The case has no labelled reference that can train a model. Add a flow table with "
            "benign and attack labels, or mark flows with `fids label`."
        )
    if chosen and chosen.upper() not in own:
        raise UsageError(f"This case trains no model {chosen}. It has: {', '.join(own)}.")
    return [chosen.upper()] if chosen else own
