"""The software in which a case's results were made, and how a verifier builds it again.

All of it comes from the ledger, which may be hostile: a line that is no plain pin is never written.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from forensic_ids.custody.software import (
    REQUIREMENTS,
    SOURCE,
    Software,
    digest_of,
    present_software,
)
from forensic_ids.errors import UsageError
from forensic_ids.grouping import grouped
from forensic_ids.ledger.entries import Action, Entry

_PIN = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*==[A-Za-z0-9][A-Za-z0-9.+!_-]*")
_COMPUTED = (Action.ANALYSIS, Action.VALIDATION, Action.LABEL, Action.FINDING, Action.REPORT)
_OWN = ("fids", SOURCE, "python", "platform", REQUIREMENTS)
_MACHINE = ("system", "processor", "pango", "zlib", "fonts")


@dataclass(frozen=True)
class Environment:
    """`source` is None for release 0.1.0, which also pinned only its main libraries."""

    entries: list[int]
    fids: str
    source: str | None
    python: str
    platform: str
    machine: dict[str, str]
    requirements: list[str]

    @property
    def description(self) -> str:
        source = f"source digest {self.source}" if self.source else "no source digest recorded"
        return f"fids {self.fids} ({source}), on Python {self.python} for {self.platform}"

    def instructions(self, file: str) -> list[str]:
        """The pins serve as constraints, so that a case cannot make pip install anything else."""
        check = " `fids doctor` shows a copy's source digest." if self.source else ""
        return [
            f"Get fids {self.fids} from the project, never from the case, into FIDS-SOURCE.{check}",
            f"With Python {self.python}: python -m venv replay",
            f"replay/bin/pip install --constraint {file} FIDS-SOURCE{self._extras}",
            "replay/bin/fids verify CASE --replay",
        ]

    @property
    def _extras(self) -> str:
        return "[sdv]" if any(pin.startswith("sdv==") for pin in self.requirements) else ""

    def as_requirements(self, file: str) -> str:
        """A requirements file for pip, with all else in its comments."""
        comments = [
            f"The software of entries {self.entries[0]} to {self.entries[-1]}."
            if self.entries
            else "The software of this installation. The case has no results yet.",
            f"fids: {self.fids}",
            f"source digest: {self.source or 'not recorded'}",
            f"python: {self.python}",
            f"platform: {self.platform}",
            *(f"{name}: {version}" for name, version in self.machine.items()),
            "",
            "To replay the case in this environment (on Windows, read Scripts for bin):",
            *(f"{number}. {line}" for number, line in enumerate(self.instructions(file), 1)),
        ]
        lines = [f"# {line}".rstrip() for line in comments]
        return "".join(f"{line}\n" for line in (*lines, *self.requirements))


def pins_by_digest(entries: Iterable[Entry]) -> dict[str, tuple[str, ...]]:
    return {digest_of(it.requirements): it.requirements for it in entries if it.requirements}


def environments(entries: Sequence[Entry]) -> list[Environment]:
    """Each environment in which results were made. The one used last comes last."""
    computed = (entry for entry in entries if entry.is_step or entry.action in _COMPUTED)
    groups = grouped((tuple(map(entry.versions.get, _OWN)), entry) for entry in computed)
    pins, found = pins_by_digest(entries), []
    for group in sorted(groups.values(), key=lambda group: group[-1].seq):
        versions = {name: version for entry in group for name, version in entry.versions.items()}
        software = Software(versions, pins.get(versions.get(REQUIREMENTS, ""), ()))
        found.append(_environment_of(software, [entry.seq for entry in group]))
    return found


def environment_at(entries: Sequence[Entry], seq: int | None = None) -> Environment:
    """That of one entry, or the last one used. A case with no results gives this installation's."""
    known = environments(entries)
    if seq is None:
        return known[-1] if known else _environment_of(present_software(), [])
    if found := [environment for environment in known if seq in environment.entries]:
        return found[0]
    raise UsageError(
        f"Entry {seq} is not a step, an analysis or a report. `fids log` lists the entries."
    )


def _environment_of(software: Software, entries: list[int]) -> Environment:
    versions = {name: re.sub(r"[^\w .+!-]", "?", text) for name, text in software.versions.items()}
    platform = versions.get("platform", "unknown")
    named = {name: text for name, text in versions.items() if name not in (*_OWN, *_MACHINE)}
    if "xgboost" in named and not platform.startswith("darwin"):
        named["xgboost-cpu"] = named.pop("xgboost")
    pins = software.requirements or sorted(f"{name}=={text}" for name, text in named.items())
    return Environment(
        entries=entries,
        fids=versions.get("fids", "unknown"),
        source=versions.get(SOURCE),
        python=versions.get("python", "unknown"),
        platform=platform,
        machine={name: versions[name] for name in _MACHINE if name in versions},
        requirements=list(filter(_PIN.fullmatch, pins)),
    )
