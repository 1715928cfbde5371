"""What a difference between the record and its replay proves.

It proves a false record only where nothing else can explain it: the same source of fids, the same
libraries, the same kind of machine. Otherwise it is "not checked", which never passes either.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from forensic_ids.audit.environments import pins_by_digest
from forensic_ids.custody.software import REQUIREMENTS, SOURCE, Software
from forensic_ids.ledger.entries import Entry
from forensic_ids.wording import counted

_MOST_CAUSES = 4
_NAMES = {"system": "the system's C library", "processor": "the processor"}


class Differences:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self.problems: list[str] = []
        self.unchecked: list[str] = []
        self.in_other_software: set[int] = set()  # the entries that need another environment
        self._pins = pins_by_digest(entries)

    def found(self, entry: Entry, present: Software, difference: str) -> None:
        """`difference` goes on from the entry's name: "gives a different x"."""
        causes = list(dict.fromkeys(self._causes(entry, present)))
        if not causes:
            self.problems.append(f"{named(entry)} {difference}, on the same software.")
            return
        self.in_other_software.add(entry.seq)
        release = entry.versions.get("fids")
        if release and release != present.versions["fids"]:
            self.impossible(
                entry, f"fids {release} made it, and this release computes it otherwise"
            )
            return
        if len(causes) > _MOST_CAUSES:
            causes[_MOST_CAUSES:] = [
                f"it differs in {counted(len(causes) - _MOST_CAUSES, 'more way')}"
            ]
        self.unchecked.append(
            f"{named(entry)} is not checked. Here it {difference}, which proves nothing, since "
            f"{'; '.join(causes)}."
        )

    def impossible(self, entry: Entry, reason: str) -> None:
        self.unchecked.append(f"{named(entry)} is not checked: {reason.removesuffix('.')}.")

    def _causes(self, entry: Entry, present: Software) -> Iterator[str]:
        recorded = entry.versions
        if recorded.get(SOURCE) != present.versions[SOURCE]:
            yield "another build of fids made it"
        if _on_gpu(entry.parameters):
            yield "it ran on a GPU"
        for name, version in present.versions.items():
            if (
                name not in ("fids", SOURCE, REQUIREMENTS)
                and recorded.get(name, version) != version
            ):
                yield f"{_NAMES.get(name, name)} was {recorded[name]} and is {version}"
        here = present.versions.get(REQUIREMENTS)
        if here and recorded.get(REQUIREMENTS, here) != here:
            yield from _other_pins(self._pins.get(recorded[REQUIREMENTS], ()), present.requirements)


def _other_pins(recorded: Sequence[str], present: Sequence[str]) -> list[str]:
    then, now = (dict(pin.partition("==")[::2] for pin in pins) for pins in (recorded, present))
    changed = [name for name in then if then[name] != now.get(name)]
    return [
        f"{name} was {then[name]} and is {now.get(name, 'not installed')}" for name in changed
    ] or ["other libraries are installed"]


def named(entry: Entry) -> str:
    return f"Entry {entry.seq} ({entry.action})"


def _on_gpu(parameters: Mapping[str, Any]) -> bool:
    return str(parameters.get("device")).startswith(("cuda", "gpu", "mps")) or any(
        _on_gpu(value) for value in parameters.values() if isinstance(value, dict)
    )
