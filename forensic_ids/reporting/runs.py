"""The analyses that a ledger holds, and what set each apart from the one before."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

import msgspec

from forensic_ids.casework.analysis import analyses
from forensic_ids.casework.basis import recorded_settings
from forensic_ids.custody.software import SOURCE
from forensic_ids.custody.workspace import Workspace
from forensic_ids.ledger.entries import Action
from forensic_ids.wording import counted, listed

_CAUSES = {
    Action.ADD: "exhibits were added",
    Action.DISPOSE: "exhibits were disposed of",
    Action.PASSWORD: "a password was given",
    Action.SET: "the examiner made a statement about an exhibit",
    Action.LABEL: "the examiner labelled traffic",
    Action.WITHDRAW_LABEL: "the examiner withdrew a label",
    Action.MODEL_IMPORT: "a model was imported",
    Action.ADD_INDICATORS: "a list of indicators was added",
    Action.WITHDRAW_INDICATORS: "a list of indicators was withdrawn",
    Action.FINDING: "the examiner recorded a finding",
}
_WORDED_SETTINGS = ("synthesizer",)  # any other text can name a host or a column


@dataclass(frozen=True)
class Run:
    """`causes` and `changed_settings` tell what happened since the analysis before it."""

    seq: int
    time: datetime
    seed: int
    reads_content: bool
    causes: list[str]
    changed_settings: list[str]


def runs(workspace: Workspace) -> list[Run]:
    entries, found = workspace.entries(), []
    closings = [(it.entry, recorded_settings(workspace, it.entry)) for it in analyses(workspace)]
    for (before, then), (entry, now) in zip(closings[:1] + closings, closings, strict=False):
        actions = {it.action for it in entries[before.seq : entry.seq]}
        causes = [cause for action, cause in _CAUSES.items() if action in actions]
        if before.versions.get(SOURCE) != entry.versions.get(SOURCE):
            causes.append("another version of the software was installed")
        seed, content = entry.parameters["seed"], bool(now.analysis.content)
        found.append(Run(entry.seq, entry.time, seed, content, causes, [*_changes(then, now)]))
    return found


def why_repeated(made: Sequence[Run]) -> str:
    """Such as "exhibits were added (once)". It is empty where nothing was added to the case."""
    causes = Counter(cause for it in made for cause in it.causes)
    times = {1: "once", 2: "twice"}
    told = (f"{cause} ({times.get(n) or counted(n, 'time')})" for cause, n in causes.items())
    return listed(told, len(causes))


def _changes(then: msgspec.Struct, now: msgspec.Struct, prefix: str = "") -> Iterator[str]:
    for name in now.__struct_fields__:
        old, new, label = getattr(then, name), getattr(now, name), prefix + name.replace("_", " ")
        if old == new:
            continue
        if isinstance(old, msgspec.Struct) and isinstance(new, msgspec.Struct):
            yield from _changes(old, new, f"{label}: ")
        elif isinstance(new, bool):
            yield f"{label} turned {'on' if new else 'off'}"
        elif name in _WORDED_SETTINGS or all(isinstance(it, int | float) for it in (old, new)):
            yield f"{label} from {old} to {new}"
        else:
            yield label
