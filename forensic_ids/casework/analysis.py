"""A case's latest analysis: whether it still holds, and its findings and traffic."""

import dataclasses
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.json import decode
from msgspec.structs import replace

from forensic_ids.casework.artifacts.content import linked_tables
from forensic_ids.casework.artifacts.findings import (
    ASSEMBLY,
    EXPLANATIONS,
    FINDINGS,
    OVERVIEW,
    PREVIOUS_FINDINGS,
    UNDECODED_FINDINGS,
    Heading,
    assemblies,
)
from forensic_ids.casework.basis import basis_of, changes, recorded_basis, with_settings
from forensic_ids.casework.own_findings import with_words
from forensic_ids.casework.reviews import Review, reviews, with_reviews
from forensic_ids.casework.settings import (
    Settings,
    defaults_digest,
    load_settings,
    options_in,
    with_options,
)
from forensic_ids.custody.artifacts import Artifacts
from forensic_ids.custody.exhibits import named_exhibits
from forensic_ids.custody.workspace import Workspace
from forensic_ids.errors import NotPossibleError, OutdatedWarning, UsageError
from forensic_ids.findings.document import FindingsDocument, Incident
from forensic_ids.findings.records import EXAMINER, Finding
from forensic_ids.findings.reviewed import as_reviewed
from forensic_ids.ledger.entries import Action, Entry
from forensic_ids.model.explanation.records import FlowExplanation
from forensic_ids.traffic.records import Overview
from forensic_ids.wording import id_ranges, moment

if TYPE_CHECKING:
    from forensic_ids.traffic.store import Store


@dataclass(frozen=True)
class Analysis:
    """The entry that closes an analysis. Its inputs name every artifact of that analysis."""

    workspace: Workspace
    entry: Entry

    @cached_property
    def files(self) -> Artifacts:
        return Artifacts(self.workspace.checked_path, dict(self.entry.inputs))

    @cached_property
    def as_found(self) -> FindingsDocument:
        return self.files.read(FINDINGS)

    @cached_property
    def reviews(self) -> list[Review]:
        return reviews(self.workspace, self.as_found.findings)

    @cached_property
    def _changed(self) -> dict[str, Finding]:
        return _by_the_examiner(self.workspace, self.as_found.findings, self.reviews)

    @cached_property
    def document(self) -> FindingsDocument:
        """With the examiner's words, reviews and corrections."""
        document = as_reviewed(self.as_found, self._changed)
        return dataclasses.replace(document, notes=[*self.lost_findings(), *document.notes])

    def lost_findings(self) -> list[str]:
        """A sentence on the findings that the examiner stood by and that are gone, if any are."""
        decided = {it.finding: it.decision for it in self.reviews if it.state == "gone"}
        present = {it.id for it in self.as_found.findings}
        lost = sorted(
            it.id
            for it in self.as_found.numbers
            if decided.get(it.id, "confirmed" * (it.kind == EXAMINER)) == "confirmed"
            and it.id not in present
        )
        return [
            f"This analysis no longer has {id_ranges(lost, 6)}, which the examiner added or "
            "confirmed in an earlier one. The evidence examined, or the way of examining it, has "
            "changed since then."
        ] * bool(lost)

    @cached_property
    def by_id(self) -> dict[str, Finding]:
        """The findings of `document`, without the work of ordering and linking them again."""
        return {it.id: it for it in self.as_found.findings} | self._changed

    def findings_where(self, is_wanted: Callable[[Heading], bool]) -> list[Finding]:
        """Some of those in `document`, in its order. Decoding all the others can take a second."""
        found = [
            decode(it, type=Finding)
            for it in self.files.read(UNDECODED_FINDINGS).findings
            if is_wanted(decode(it, type=Heading))
        ]
        changed = _by_the_examiner(self.workspace, found, reviews(self.workspace, found))
        return as_reviewed(FindingsDocument(found, [], [], [], []), changed).findings

    def overview(self) -> Overview:
        return self.files.read(OVERVIEW)

    def explanations(self) -> dict[str, FlowExplanation]:
        return self.files.optional(EXPLANATIONS) or {}

    def exhibits(self, named: Sequence[str] = ()) -> list[str]:
        """These exhibits, or else the questioned ones."""
        roles = self.entry.parameters["roles"]
        if not named:
            return [exhibit for exhibit, role in roles.items() if role == "questioned"]
        held = named_exhibits(self.workspace, named)
        chosen, by_name = [it.id for it in held if it.id in roles], set(map(str.upper, named))
        for it in held:
            if it.id not in roles and (it.id in by_name or not chosen):
                raise NotPossibleError(
                    f"{it.id} was disposed of, so the latest analysis left it out. To examine it "
                    "again, add the file again and run `fids analyze`."
                    if it.disposed
                    else f"{it.id} is not in the latest analysis. {how_to_analyse(self.workspace)}"
                )
        return chosen

    def examined_with(self, exhibit: str) -> list[str]:
        """The exhibits whose flows were assembled together with this one's, and itself."""
        groups = (it.evidence for it in self.files.read_each(ASSEMBLY).values())
        return next((group for group in groups if exhibit in group), [exhibit])

    def finding(self, id: str) -> Finding:
        digits = re.fullmatch(r"[Ff]([0-9]{1,9})", id.strip())
        number = f"F{int(digits[1]):03}" if digits else id
        if number in self.by_id:
            return self.by_id[number]
        if any(old.id == number for old in self.as_found.numbers):
            raise UsageError(f"{number} was in an earlier analysis, and is not in the latest.")
        raise UsageError(f"There is no finding {id}. `fids findings` lists them all.")

    def incident(self, id: str) -> Incident:
        digits = re.fullmatch(r"[Ii]([0-9]{1,9})", id.strip())
        number = f"I{int(digits[1]):03}" if digits else id
        for incident in self.document.incidents:
            if incident.id == number:
                return incident
        if any(it.id == number for it in self.as_found.incidents):
            raise UsageError(
                f"After the examiner's reviews, {number} is not a separate incident. "
                "`fids findings` lists the incidents and every finding."
            )
        raise UsageError(f"There is no incident {id}. `fids findings` lists them all.")

    @contextmanager
    def traffic(self, named: Sequence[str] = (), *others: Path) -> Iterator["Store"]:
        """The traffic store on these exhibits, or else on the questioned ones.

        `others` are further files that it may open.
        """
        from forensic_ids.casework.artifacts.exhibits import exhibit_tables
        from forensic_ids.traffic.loading import open_store

        tables = exhibit_tables(self.files, self.exhibits(named))
        linked = linked_tables(self.files)
        with (
            self.workspace.scratch() as scratch,
            open_store(tables, scratch, assemblies(self.files), linked, others) as store,
        ):
            yield store

    def outdated_because(self) -> str | None:
        """The first thing that has changed since the analysis, if anything has."""
        workspace, then = self.workspace, recorded_basis(self.workspace, self.entry)
        settings = then.settings
        if not workspace.is_snapshot:
            # A default that a later release changed is not a change to the case.
            same_defaults = self.entry.parameters.get("defaults") == defaults_digest()
            in_file = load_settings(workspace.root, None if same_defaults else settings)
            settings = _as_the_command_had_it(in_file, self.entry, settings)
        if self.entry.seq == len(workspace.entries()):  # then only case.toml can have changed
            return next(changes(then, with_settings(then, settings)), None)
        return next(changes(then, basis_of(workspace, settings)), None)


def _by_the_examiner(
    workspace: Workspace, found: Sequence[Finding], made: Sequence[Review]
) -> dict[str, Finding]:
    """Those that the examiner has made or reviewed, with the examiner's words."""
    own = {it.id: it for it in with_words(workspace, found)}
    return own | {it.id: it for it in with_reviews([own.get(it.id, it) for it in found], made)}


def _as_the_command_had_it(in_file: Settings, closing: Entry, used: Settings) -> Settings:
    """Let the command's options outrank again the values in case.toml that they outranked then."""
    # Release 0.1.0 did not record which those were.
    outranked = closing.parameters.get("outranked", options_in(in_file))
    again = {
        name: options_in(used)[name]
        for name, value in outranked.items()
        if options_in(in_file)[name] == value
    }
    return replace(with_options(in_file, **again), validation=used.validation)


def analyses(workspace: Workspace) -> list[Analysis]:
    return [Analysis(workspace, it) for it in workspace.entries() if it.action == Action.ANALYSIS]


def last_analysis(workspace: Workspace) -> Analysis | None:
    return next(reversed(analyses(workspace)), None)


def standing_analysis(workspace: Workspace) -> Analysis | None:
    """The last one, unless it is out of date."""
    last = last_analysis(workspace)
    return last if last and not last.outdated_because() else None


def current_analysis(workspace: Workspace) -> Analysis:
    last = _required_analysis(workspace)
    if reason := last.outdated_because():
        raise NotPossibleError(f"Since the last analysis, {reason}. {how_to_analyse(workspace)}")
    return last


def analysis_to_read(workspace: Workspace) -> Analysis:
    """Nobody can analyse a bundle or a read-only case again, so its last analysis must serve."""
    if not workspace.is_read_only:
        return current_analysis(workspace)
    last = _required_analysis(workspace)
    if reason := last.outdated_because():
        notice = (
            f"This comes from an outdated analysis, made on {moment(last.entry.time)} (entry "
            f"{last.entry.seq}). Since then, {reason}, so a new one could give other results."
        )
        warnings.warn(notice, OutdatedWarning, stacklevel=4)  # at the caller of a method of Case
    return last


def how_to_analyse(workspace: Workspace, when: str = "again") -> str:
    if workspace.bundled:
        return "Ask for a bundle made after a new `fids analyze`."
    return f"Run `fids analyze` {when}{', in a copy that can be written' * workspace.is_read_only}."


def _required_analysis(workspace: Workspace) -> Analysis:
    if last := last_analysis(workspace):
        return last
    raise NotPossibleError(
        f"The case has not been analysed yet. {how_to_analyse(workspace, 'first')}"
    )


def steps_behind(entries: Sequence[Entry], closing: Entry) -> list[Entry]:
    """The steps that an entry rests on, directly or not, bar earlier analyses' numbering."""
    wanted, steps = set(closing.inputs.values()), []
    for entry in reversed(entries):
        if entry.is_step and not wanted.isdisjoint(entry.outputs.values()):
            steps.append(entry)
            wanted.update(
                file for name, file in entry.inputs.items() if name != PREVIOUS_FINDINGS.name
            )
    return steps[::-1]
