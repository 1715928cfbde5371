"""Which exhibits teach, which are judged, and by which model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import msgspec

from forensic_ids.errors import NotPossibleError, UsageError
from forensic_ids.flows.summary import ReadSummary, SourceFeature
from forensic_ids.flows.table import BENIGN
from forensic_ids.model.label_rules import LabelSummary
from forensic_ids.model.records import Reference
from forensic_ids.model.settings import VerdictSettings
from forensic_ids.wording import id_ranges

Role = Literal["reference", "questioned"]
Feature = tuple[str, bool]  # its key, and whether it is categorical

# The formats of published data sets, however they are saved.
DATA_SET_FORMATS = (
    *("cicflowmeter", "unsw-nb15", "bot-iot", "kdd", "kitsune", "netflow-table"),
    *("fids-table", "table"),
)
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
    """`own_labels`: the file's labels train a model. `offers_labels`: they could, if asked for."""

    id: str
    role: Role
    role_reason: str
    own_labels: bool
    model: str | None = None
    no_model: str | None = None
    offers_labels: bool = False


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
    """Labelled exhibits with the same columns, or an imported model package."""

    references: list[str]
    features: list[Feature]
    classes: set[str]
    package: str | None = None

    @property
    def problem(self) -> str | None:
        if BENIGN in self.classes and len(self.classes) > 1:
            return None
        only = "benign" if BENIGN in self.classes else "attack"
        return (
            f"the labelled flows have only one class, {only}, and a model needs both benign and "
            "attack flows. Add the other class with --role reference, name the benign label with "
            "`fids evidence set --benign-label`, or mark flows with `fids label`"
        )


def make_plan(
    parameters: PlanParameters,
    summaries: Mapping[str, ReadSummary],
    marks: Mapping[str, LabelSummary],
    packages: Mapping[str, Reference],
) -> Plan:
    roles = roles_of(parameters.exhibits, summaries)
    teachers: list[_Teacher] = []
    for exhibit in sorted(roles, key=lambda exhibit: -summaries[exhibit].flows):
        summary = summaries[exhibit]
        classes = _classes(summary) if roles[exhibit].own_labels else set()
        if exhibit in marks:
            classes |= {name for name, flows in marks[exhibit].classes.items() if flows}
        if classes:
            _add_to_teachers(teachers, exhibit, _features(summary.features), classes)
    teachers.sort(key=lambda teacher: bool(teacher.problem))
    teachers += [
        _Teacher([], _features(known.spellings), set(known.layout.class_names), name)
        for name, known in reversed(list(packages.items()))
    ]

    models: dict[tuple[int, tuple[str, ...]], ModelPlan] = {}

    def model_of(teacher: _Teacher, features: Sequence[Feature]) -> str:
        keys = [key for key, _ in features]
        references = [exhibit for exhibit in roles if exhibit in teacher.references]
        plan = ModelPlan(f"M{len(models) + 1}", references, keys, teacher.package, teacher.problem)
        return models.setdefault((id(teacher), tuple(keys)), plan).id

    for teacher in teachers:
        model_of(teacher, teacher.features)

    def with_model(it: ExhibitPlan) -> ExhibitPlan:
        if it.role == "reference" or not summaries[it.id].flows:
            return it
        all_marked = it.id in marks and not marks[it.id].unmarked
        choice = _choose(teachers, set(_features(summaries[it.id].features)), it.id, all_marked)
        if isinstance(choice, str):
            return replace(it, no_model=choice)
        return replace(it, model=model_of(*choice))

    exhibits = [with_model(it) for it in roles.values()]
    return Plan(exhibits, list(models.values()), parameters.verdicts)


def roles_of(
    exhibits: Sequence[Stated], summaries: Mapping[str, ReadSummary]
) -> dict[str, ExhibitPlan]:
    """Each exhibit's role, with no model yet. The examiner's marks have no bearing on it."""

    def delivery(it: Stated) -> tuple[int, frozenset[Feature]]:
        return it.batch, frozenset(_features(summaries[it.id].features))

    with_attacks = {
        delivery(it)
        for it in exhibits
        if it.role != "questioned" and _classes(summaries[it.id]) - {BENIGN}
    }
    return {it.id: _role(it, summaries[it.id], delivery(it) in with_attacks) for it in exhibits}


def _features(features: Iterable[SourceFeature]) -> list[Feature]:
    return [(feature.key, feature.categorical) for feature in features]


def _classes(summary: ReadSummary) -> set[str]:
    return {label.name for label in summary.labels if label.name and label.flows}


def _role(stated: Stated, summary: ReadSummary, came_with_attacks: bool) -> ExhibitPlan:
    def given(role: Role, reason: str) -> ExhibitPlan:
        return ExhibitPlan(stated.id, role, reason, own_labels=role == "reference")

    classes = _classes(summary)
    if stated.role:
        return given(stated.role, "stated by the examiner")
    if classes and not (summary.is_table or (summary.format or "").startswith(DATA_SET_FORMATS)):
        log = given("questioned", "it is a sensor's log, so the labels added to it train no model")
        return replace(log, offers_labels=classes != {BENIGN})
    if classes - {BENIGN}:
        return given("reference", "some of its rows are labelled as attacks")
    if classes and came_with_attacks:
        return given("reference", "all benign, and added with a reference of the same columns")
    if classes:
        return given("questioned", "its only label is benign, which some tools write on every row")
    if summary.content and not summary.flows:
        return given("questioned", "it holds no flows, and only labels of flows make a reference")
    return given("questioned", "it has no labels" if summary.flows else "it gave no flows")


def _add_to_teachers(
    teachers: list[_Teacher], exhibit: str, features: list[Feature], classes: set[str]
) -> None:
    for teacher in teachers:
        shared = [feature for feature in teacher.features if feature in features]
        if len(shared) >= _SAME_KIND_SHARE * max(len(features), len(teacher.features)):
            teacher.references.append(exhibit)
            teacher.features, teacher.classes = shared, teacher.classes | classes
            return
    teachers.append(_Teacher([exhibit], features, classes))


def _choose(
    teachers: list[_Teacher], available: set[Feature], exhibit: str, all_marked: bool
) -> tuple[_Teacher, list[Feature]] | str:
    """The teacher with the most features in common, or why there is none."""
    options, reason = [], "the case has no labelled reference"
    for teacher in reversed(teachers):
        shared = [feature for feature in teacher.features if feature in available]
        if teacher.problem:
            reason = "the labelled flows cannot train a model"
        elif all_marked and exhibit in teacher.references:
            reason = (
                "every flow was marked with `fids label`, and a model gives no verdict on the "
                "flows that it learned from"
            )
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


def offer_of_labels(exhibits: Sequence[str]) -> str:
    """What to tell the examiner of sensors' logs whose labels are not used. Empty for none."""
    if not exhibits:
        return ""
    named = exhibits[0] if len(exhibits) == 1 else "ID"
    return (
        f"The labels in {id_ranges(exhibits, 3)} are not used; "
        f"`fids evidence set {named} --role reference` would train a model on them."
    )


def own_models(trained: Iterable[str], chosen: str | None, offering: Sequence[str]) -> list[str]:
    """The model that the examiner named, or else all that the case itself trains."""
    own = list(trained)
    if not own:
        advice = offer_of_labels(offering) or (
            "Add a flow table with benign and attack labels, or mark flows with `fids label`."
        )
        raise NotPossibleError(
            f"The case has no labelled reference that can train a model. {advice}"
        )
    if chosen and chosen.upper() not in own:
        raise UsageError(f"This case trains no model {chosen}. It has: {', '.join(own)}.")
    return [chosen.upper()] if chosen else own
