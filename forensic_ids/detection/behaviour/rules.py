"""Every rule in turn. A flow that one rule has explained is not offered to the next."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from forensic_ids.detection.behaviour.beacons import beacons
from forensic_ids.detection.behaviour.floods import floods
from forensic_ids.detection.behaviour.guessing import guessing
from forensic_ids.detection.behaviour.rhythm import STEPS_PER_PERIOD
from forensic_ids.detection.behaviour.scans import host_sweeps, port_scans
from forensic_ids.detection.behaviour.settings import BehaviourSettings
from forensic_ids.detection.behaviour.uploads import uploads
from forensic_ids.detection.findings.events import Event
from forensic_ids.detection.findings.model import KIND_NAMES, STRENGTHS, Unexamined
from forensic_ids.detection.findings.store import TCP, UDP, Store
from forensic_ids.detection.findings.wording import counted, span
from forensic_ids.progress import Progress, no_progress

Rule = Callable[[Store, BehaviourSettings], list[Event]]
"""Reads the view `unexplained`, and leaves its events' flows in the table `found(event, id)`."""

_RULES: tuple[Rule, ...] = (
    port_scans,
    partial(guessing, hosts="src, dst"),
    floods,
    host_sweeps,
    partial(guessing, hosts="src"),
    partial(guessing, hosts="dst"),
    uploads,
    beacons,
)
_PLACED = "src >= 0 AND dst >= 0 AND t IS NOT NULL"


def examine(
    store: Store, settings: BehaviourSettings, progress: Progress = no_progress
) -> tuple[list[Event], list[str], int]:
    """The events, whose flows are left in the table `member`; notes on any left out; how many."""
    store.put("member", event=[], id=[])
    store.run(f"""
        CREATE VIEW unexplained AS FROM flow ANTI JOIN member USING (id)
        WHERE {_PLACED} AND NOT to_group""")
    events: list[Event] = []
    if not any(file.summary.has_addresses for file in store.files):
        return events, [], 0
    for done, rule in enumerate(_RULES, 1):
        found = [event for event in rule(store, settings) if event.strength]
        numbers = range(len(events), len(events) + len(found))
        store.put("graded", event=[event.number for event in found], number=numbers)
        store.run("INSERT INTO member SELECT number, id FROM found JOIN graded USING (event)")
        events += [replace(event, number=n) for event, n in zip(found, numbers, strict=True)]
        progress(done / (len(_RULES) + 1))
    kept, notes = _strongest(events, settings.most_of_a_kind)
    return kept, notes, len(events) - len(kept)


def _strongest(events: list[Event], most: int) -> tuple[list[Event], list[str]]:
    events.sort(key=lambda e: (STRENGTHS.index(e.strength or "low"), -e.measurements[0].value))
    kept, notes = [], []
    for kind, name in KIND_NAMES.items():
        alike = [event for event in events if event.kind == kind]
        kept += alike[:most]
        if len(alike) > most:
            notes.append(
                f"{name}: {counted(len(alike) - most, 'further event')}, none stronger than "
                f"{alike[most].strength}, met the rule and are not listed. Raise `most_of_a_kind` "
                "in case.toml to list them."
            )
    return kept, notes


def blind_spots(store: Store) -> list[Unexamined]:
    """What each exhibit lacks for the rules."""
    spots = []
    for exhibit, flows, placed, ports, sizes, replies in store.rows(f"""
        SELECT exhibit, count(*), count(*) FILTER ({_PLACED}),
            bool_or(dport >= 0) OR NOT bool_or(protocol IN (-1, {TCP}, {UDP})),
            count(fwd_bytes), count(failed)
        FROM flow GROUP BY exhibit ORDER BY exhibit"""):
        file = store.files[exhibit]
        coarse = file.summary.time_resolution or 0
        reasons = {
            "Without times, no beacon could be sought and no rate of flows measured.": (
                store.times == "none"
            ),
            f"Times are only good to {span(coarse)}, so no beacon faster than one in "
            f"{span(STEPS_PER_PERIOD * coarse)} could be sought.": coarse > 1
            and store.times != "none",
            "Without ports, neither port scans nor password guessing could be sought.": not ports,
            "Without byte counts, neither uploads nor password guessing could be sought.": (
                not sizes
            ),
            "Without a record of replies, sweeps and floods may have been missed.": not replies,
            f"The rules left out {counted(flows - placed, 'flow')} with no address or no time.": (
                placed < flows
            ),
        }
        if not file.summary.has_addresses:
            reasons = {"Without addresses, behaviour across flows could not be examined.": True}
        spots += [Unexamined(file.evidence, reason) for reason, holds in reasons.items() if holds]
    return spots
