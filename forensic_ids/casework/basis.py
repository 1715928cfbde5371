"""All that a plan reads of a case.

A plan gets this value and no access to the case, so an analysis is current exactly while the
value has not changed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace

import msgspec

from forensic_ids.casework.artifacts.findings import CHOSEN
from forensic_ids.casework.artifacts.indicators import LIST
from forensic_ids.casework.settings import CaseDetails, ReportSettings, Settings
from forensic_ids.custody.exhibits import Opened, exhibits, readable
from forensic_ids.custody.private import PRIVATE
from forensic_ids.custody.statements import Statements
from forensic_ids.custody.workspace import Workspace
from forensic_ids.findings.records import Strength
from forensic_ids.ledger.entries import Action, Entry, RecordedFile
from forensic_ids.listings import Member


@dataclass(frozen=True)
class HeldExhibit:
    id: str
    file: RecordedFile
    batch: int
    statements: Statements
    within: tuple[str, ...] = ()
    opened: Opened | None = field(default=None, compare=False)
    member: Member | None = None


@dataclass(frozen=True)
class StandingRule:
    """A labelling rule that has not been withdrawn, and the exhibits to which it is bound."""

    id: str
    file: RecordedFile
    exhibits: tuple[str, ...]


@dataclass(frozen=True)
class OwnFinding:
    """The entry that added an examiner's finding, and the records that were chosen for it."""

    seq: int
    strength: Strength
    chosen: RecordedFile
    exhibits: tuple[str, ...]


@dataclass(frozen=True)
class StandingList:
    """An indicator list that has not been withdrawn. `origin` is its salted artifact."""

    id: str
    file: RecordedFile
    origin: RecordedFile


@dataclass(frozen=True)
class Basis:
    exhibits: list[HeldExhibit]
    labels: list[StandingRule]
    imported_models: list[RecordedFile]
    settings: Settings
    content_by_default: bool = False
    examiner_findings: list[OwnFinding] = field(default_factory=list)
    indicator_lists: list[StandingList] = field(default_factory=list)


def basis_of(workspace: Workspace, settings: Settings) -> Basis:
    entries = workspace.entries()
    content_by_default = _content_by_default(workspace)
    return Basis(
        exhibits=[
            HeldExhibit(it.id, it.file, it.batch, it.statements, it.within, it.opened, it.member)
            for it in readable(exhibits(workspace))
            if not it.disposed
        ],
        labels=[
            StandingRule(number, entry.outputs[PRIVATE], tuple(entry.parameters["matched"]))
            for number, entry in standing_rules(workspace).items()
        ],
        imported_models=[e.outputs["package"] for e in entries if e.action == Action.MODEL_IMPORT],
        settings=_for_plans(settings, content_by_default),
        content_by_default=content_by_default,
        examiner_findings=[
            OwnFinding(
                it.seq,
                it.parameters["strength"],
                it.inputs[CHOSEN.name],
                tuple(it.parameters["chosen_in"]),
            )
            for it in entries
            if it.action == Action.FINDING
        ],
        indicator_lists=standing_lists(workspace),
    )


def with_settings(basis: Basis, settings: Settings) -> Basis:
    return replace(basis, settings=_for_plans(settings, basis.content_by_default))


def _for_plans(settings: Settings, content_by_default: bool) -> Settings:
    analysis, changed = settings.analysis, msgspec.structs.replace
    if analysis.content is None:
        analysis = changed(analysis, content=content_by_default)
    return changed(settings, case=CaseDetails(), report=ReportSettings(), analysis=analysis)


def recorded_basis(workspace: Workspace, closing: Entry) -> Basis:
    """The basis of the analysis or the study that an entry closes."""
    return basis_of(workspace.before(closing.seq), recorded_settings(workspace, closing))


def recorded_settings(workspace: Workspace, closing: Entry) -> Settings:
    """Those of that basis, which are much quicker to read than all of it."""
    settings = workspace.private(closing, Settings) if PRIVATE in closing.outputs else Settings()
    return _for_plans(settings, _content_by_default(workspace))


def _content_by_default(workspace: Workspace) -> bool:
    return workspace.chain().entries[0].parameters.get("content_by_default") is True


def standing_rules(workspace: Workspace) -> dict[str, Entry]:
    """The entries of the labelling rules that have not been withdrawn, oldest first."""
    found = {}
    for entry in workspace.entries():
        if entry.action == Action.LABEL:
            found[entry.parameters["rule"]] = entry
        elif entry.action == Action.WITHDRAW_LABEL:
            found.pop(entry.parameters["rule"], None)
    return found


def standing_lists(workspace: Workspace) -> list[StandingList]:
    found = {}
    for entry in workspace.entries():
        if entry.action == Action.ADD_INDICATORS:
            id = entry.parameters["list"]
            found[id] = StandingList(id, entry.outputs[LIST], entry.outputs[PRIVATE])
        elif entry.action == Action.WITHDRAW_INDICATORS:
            found.pop(entry.parameters["list"], None)
    return list(found.values())


def withdrawal_reasons(workspace: Workspace, action: str, id_field: str) -> dict[str, str]:
    """Why each labelling rule or indicator list was withdrawn, by its id."""
    return {
        entry.parameters[id_field]: workspace.private(entry, dict)["reason"]
        for entry in workspace.entries()
        if entry.action == action
    }


def changes(then: Basis, now: Basis) -> Iterator[str]:
    """What differs, in words. Disposing of an exhibit does not undo what was found in it."""
    known = {it.id: it for it in then.exhibits}
    for exhibit in now.exhibits:
        if exhibit.id not in known:
            yield f"{exhibit.id} has been added"
        elif exhibit.member != known[exhibit.id].member:
            yield f"a password has opened {exhibit.id}"
        elif exhibit.within != known[exhibit.id].within:
            yield f"{exhibit.id} has come again, in {exhibit.within[-1]}"
        elif exhibit != known[exhibit.id]:
            yield f"the statements about {exhibit.id} have changed"
    for table in Settings.__struct_fields__:
        if getattr(then.settings, table) != getattr(now.settings, table):
            yield f"the settings under [{table}] in case.toml have changed"
    for name in (it.name for it in fields(Basis) if it.name not in ("exhibits", "settings")):
        if getattr(then, name) != getattr(now, name):
            yield f"the {name.replace('_', ' ')} have changed"
