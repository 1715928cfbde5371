"""What verification finds."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from forensic_ids.audit.environments import Environment
from forensic_ids.errors import IntegrityError, NotPossibleError
from forensic_ids.wording import counted

CHECKS = ("intact", "signed", "trusted", "complete", "timestamped", "reproduced")

Match = Literal["identical", "same content", "different"]


@dataclass(frozen=True)
class Check:
    """One of the six results. `holds` is None where it was not established either way."""

    holds: bool | None
    summary: str
    problems: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)  # asked for, but not possible here


def judged(summary: str, problems: list[str], unchecked: list[str] | None = None) -> Check:
    """A check that holds, as `summary` says, unless there is something against it."""
    if problems:
        return Check(False, counted(len(problems), "problem") + ".", problems, unchecked or [])
    if unchecked:
        return Check(None, "Not all of it could be checked here.", [], unchecked)
    return Check(True, summary)


@dataclass(frozen=True)
class Timestamp:
    time: datetime
    authority: str
    authority_trusted: bool
    unfit: str | None  # why its certificate is not one of a timestamp authority


@dataclass(frozen=True)
class Examiner:
    name: str
    fingerprint: str
    revoked: bool = False


@dataclass(frozen=True)
class StepReplay:
    seq: int
    step: str
    outputs: dict[str, Match]
    recorded_versions: dict[str, str]
    present_versions: dict[str, str]
    not_replayed: str | None = None  # why


@dataclass(frozen=True)
class Replayed:
    """`environments` are those in which what proved nothing here can be checked."""

    check: Check
    steps: list[StepReplay] = field(default_factory=list)
    environments: list[Environment] = field(default_factory=list)


@dataclass(frozen=True)
class Observed:
    """The six checks, and what was seen on the way."""

    kind: Literal["case", "bundle", "report", "checkpoint"]
    checks: dict[str, Check]
    case_id: str | None = None
    entries: int | None = None
    head: str | None = None
    complete_through: int = 0  # the last entry that an outside fact covers
    examiners: list[Examiner] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)
    not_in_record: list[str] = field(default_factory=list)
    leftovers: list[str] = field(default_factory=list)  # of a running or interrupted command
    remarks: list[str] = field(default_factory=list)
    replay: list[StepReplay] = field(default_factory=list)
    environments: list[Environment] = field(default_factory=list)  # to build for a full replay


@dataclass(frozen=True, kw_only=True)
class Verification(Observed):
    """True only if nothing failed and all that was asked for could be checked."""

    ok: bool
    exit_code: int
    verdict: str
    intact: bool | None
    signed: bool | None
    trusted: bool | None
    complete: bool | None
    timestamped: bool | None
    reproduced: bool | None
    problems: list[str]
    unchecked: list[str]

    def __bool__(self) -> bool:
        return self.ok

    def require(self) -> None:
        """Raise unless `ok`."""
        if self.problems:
            raise IntegrityError("\n".join(self.problems))
        if self.unchecked:
            raise NotPossibleError("\n".join(self.unchecked))


def conclude(found: Observed) -> Verification:
    problems = [text for name in CHECKS for text in found.checks[name].problems]
    unchecked = [text for name in CHECKS for text in found.checks[name].unchecked]
    holds: dict[str, Any] = {name: found.checks[name].holds for name in CHECKS}
    exit_code = 0
    if problems:
        exit_code = IntegrityError.exit_code
        verdict = f"FAILED: the {found.kind} does not verify."
    elif unchecked:
        exit_code = NotPossibleError.exit_code
        verdict = "NOT ESTABLISHED: some of it could not be checked here."
    else:
        verdict = _passed(found, holds)
    return Verification(
        **vars(found),
        **holds,
        ok=not exit_code,
        exit_code=exit_code,
        verdict=verdict,
        problems=problems,
        unchecked=unchecked,
    )


def _passed(found: Observed, holds: dict[str, bool | None]) -> str:
    kind = found.kind
    left_open = [] if holds["trusted"] else ["whose key signed it"]
    if kind in ("case", "bundle"):
        if not holds["complete"]:
            left_open.append("whether entries were cut from its end")
        elif found.complete_through != found.entries:
            left_open.append(
                f"whether entries after entry {found.complete_through} were rewritten, or cut from "
                "its end"
            )
        left_open += [] if holds["reproduced"] else ["whether its results follow from the evidence"]
    else:
        left_open.append("whether it agrees with the case")
    standing = (
        "verifies under a key that you trust" if holds["trusted"] else "is consistent in itself"
    )
    return f"The {kind} {standing}." + (f" Left open: {'; '.join(left_open)}." if left_open else "")
