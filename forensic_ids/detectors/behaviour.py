"""Running every behaviour rule on exhibits that share a clock."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from forensic_ids.detectors.background import attempts_by_target, set_apart
from forensic_ids.detectors.catalogue import BehaviourSettings
from forensic_ids.detectors.detector import Need, Scene, Search
from forensic_ids.detectors.repeats import weakness, without_covered
from forensic_ids.detectors.sql import PLACED, UNEXPLAINED
from forensic_ids.findings.describe import describe_events
from forensic_ids.findings.document import Drafts, Unexamined
from forensic_ids.findings.events import Event
from forensic_ids.findings.notes import assembly_notes
from forensic_ids.findings.talkers import talkers
from forensic_ids.flows.protocols import TCP, UDP
from forensic_ids.flows.summary import ReadSummary
from forensic_ids.progress import Progress
from forensic_ids.traffic.context import add_context
from forensic_ids.traffic.overview import connection_marks, traffic
from forensic_ids.traffic.records_seen import load_with_records
from forensic_ids.traffic.store import Store
from forensic_ids.wording import counted, listed

_ONE_SIDED = {
    "one way": "The evidence is one-sided: the sensor saw only one direction of the traffic. "
    "Nothing is said of the other direction, and uploads and floods may have been missed.",
    "no replies": "The evidence holds no reply at all, so it may be one-sided: the sensor may have "
    "seen only one direction. Uploads and floods may have been missed.",
    None: "Some connections are one-sided: the sensor saw only one direction of them. Nothing is "
    "said of their other direction, and no upload was sought in them.",
}


def by_behaviour(
    store: Store, members: Path, role: str, settings: BehaviourSettings, progress: Progress
) -> Drafts:
    load_with_records(store)
    add_context(store)
    marks, unexamined = connection_marks(store), list(_blind_spots(store, settings))
    events = set_apart(store, _search(store, settings, progress))
    kept, notes = _strongest(events, settings)
    findings, unlisted = describe_events(store, kept, members), len(events) - len(kept)
    [assembly] = (it.summary for it in store.assemblies)
    notes = [*assembly_notes(assembly), *notes]
    overview = traffic(store, role)
    drafts = Drafts(findings, notes, unexamined, assembly.overlaps, overview, marks, unlisted)
    if role != "questioned":
        return drafts
    return replace(drafts, background=attempts_by_target(store, events), talkers=talkers(store))


def _in_turn(settings: BehaviourSettings) -> list[tuple[str, Search]]:
    rules = settings.detectors.items()
    turns = [(turn, kind, search) for kind, rule in rules for turn, search in rule.searches()]
    return [(kind, search) for _, kind, search in sorted(turns, key=lambda it: it[0])]


def _search(store: Store, settings: BehaviourSettings, progress: Progress) -> list[Event]:
    """Every event that has a strength. Their connections are left in the table `member`."""
    store.put("member", event=[], id=[], weight=[], explains=[])
    store.put("member_record", event=[], said=[], t=[])
    store.run(f"""
        CREATE VIEW placed AS FROM examined WHERE {PLACED} AND NOT to_group;
        CREATE VIEW unexplained AS FROM placed {UNEXPLAINED}""")
    events: list[Event] = []
    if not any(it.summary.has_addresses or it.summary.content for it in store.exhibits):
        return events
    scene = Scene(store, settings.everyday, list(settings.detectors.values()))
    searches = _in_turn(settings)
    for done, (kind, search) in enumerate(searches, 1):
        if found := [event for event in search(scene) if event.strength]:
            numbered = list(enumerate(found, len(events)))
            store.put("graded", event=(it.number for it in found), number=dict(numbered))
            rule = settings.detectors[kind]
            _keep_members(store, rule.explains)
            events += [
                replace(event, number=number, kind=kind, stage=event.stage or rule.stage)
                for number, event in numbered
            ]
        progress(done / (len(searches) + 1))
    return without_covered(store, events, settings.detectors)


def _keep_members(store: Store, explains: bool) -> None:
    found, on_records = "found JOIN graded USING (event)", "said" in store.db.table("found").columns
    if on_records:
        store.run(f"INSERT INTO member_record SELECT number, said, t FROM {found} WHERE said >= 0")
    distinct = "DISTINCT" * on_records
    store.run(f"INSERT INTO member SELECT {distinct} number, id, 0, {explains} FROM {found}")


def _strongest(events: list[Event], settings: BehaviourSettings) -> tuple[list[Event], list[str]]:
    events.sort(key=lambda e: (e.background, weakness(e), -e.measurements[0].value))
    kept, notes, most = [], [], settings.most_of_a_kind
    for kind, rule in settings.detectors.items():
        alike = [event for event in events if event.kind == kind]
        kept += alike[:most]
        if rest := alike[most:]:
            notes.append(
                f"{rule.name}: {counted(len(rest), 'further event')}, none stronger than "
                f"{min(rest, key=weakness).strength}, met the rule. The case is set to list at "
                f"most {counted(most, 'finding')} of one kind, so the rest are only counted."
            )
    return kept, notes


def _blind_spots(store: Store, settings: BehaviourSettings) -> Iterator[Unexamined]:
    """What each exhibit lacks for the rules."""
    rules = [settings.detectors[kind] for kind in dict(_in_turn(settings))]
    sights = store.sights
    for exhibit, total, placed, ports, sizes, replies, one_sided in store.rows(f"""
        SELECT exhibit, count(*), count(*) FILTER ({PLACED}),
            bool_or(dport >= 0) OR NOT bool_or(protocol IN (-1, {TCP}, {UDP})),
            count(coalesce(fwd_bytes, bwd_bytes)), count(failed), count(*) FILTER (one_sided)
        FROM examined GROUP BY exhibit ORDER BY exhibit"""):
        evidence, source = store.exhibits[exhibit].evidence, store.exhibits[exhibit].summary
        if not source.has_addresses:
            reason = "Without addresses, behaviour across flows could not be examined."
            yield Unexamined(evidence, reason)
            continue
        needs: list[tuple[Need, object, str]] = [
            ("times", source.times != "none", "could not be sought"),
            ("ports", ports, "could not be sought"),
            ("byte counts", sizes, "could not be sought"),
            ("a record of replies", replies or one_sided, "may have been missed"),
        ]
        reasons = [
            f"{_lacking(need, source)} {listed(it.sought for it in rules if need in it.needs)} "
            f"{result}."
            for need, given, result in needs
            if not given
        ]
        reasons += [spot for rule in rules for spot in rule.blind_spots(source)]
        if exhibit in sights or one_sided:
            reasons.append(_ONE_SIDED[sights.get(exhibit)])
        if placed < total:
            left_out = counted(total - placed, "connection")
            reasons.append(f"The rules left out {left_out} with no address or no time.")
        yield from (Unexamined(evidence, reason) for reason in reasons)


def _lacking(need: Need, source: ReadSummary) -> str:
    if ("packet counts" if need == "a record of replies" else need) in source.not_understood:
        return f"The columns that may hold {need} were not understood, so"
    return "Without byte counts each way," if need == "byte counts" else f"Without {need},"
