"""The three ways to draft findings: by the rules, from the model's verdicts, and from leads."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from forensic_ids.detection.behaviour.rules import blind_spots, examine
from forensic_ids.detection.behaviour.settings import BehaviourSettings
from forensic_ids.detection.findings.assembly import Drafts
from forensic_ids.detection.findings.describe import describe
from forensic_ids.detection.findings.events import Event
from forensic_ids.detection.findings.flagged import flagged_events, malicious_flows
from forensic_ids.detection.findings.overview import traffic
from forensic_ids.detection.findings.store import (
    FlowFile,
    connection_marks,
    drop_repeats,
    open_store,
)
from forensic_ids.progress import Progress


def by_behaviour(
    files: Sequence[FlowFile],
    roles: Mapping[str, str],
    settings: BehaviourSettings,
    members: Path,
    scratch: Path,
    progress: Progress,
) -> Drafts:
    with open_store(files, scratch) as store:
        marks, unexamined = connection_marks(store), blind_spots(store)
        overlaps = drop_repeats(store, settings.same_flow_seconds)
        events, notes, unlisted = examine(store, settings, progress)
        findings = describe(store, events, members)
        return Drafts(findings, notes, unexamined, overlaps, traffic(store, roles), marks, unlisted)


def by_model(
    files: Sequence[FlowFile],
    scores: Mapping[str, Path],
    same_flow_seconds: float,
    members: Path,
    scratch: Path,
) -> Drafts:
    with open_store(files, scratch, lambda file: malicious_flows(scores[file.evidence])) as store:
        drop_repeats(store, same_flow_seconds)
        return Drafts(describe(store, flagged_events(store), members))


def by_leads(file: FlowFile, leads: Sequence[Event], members: Path, scratch: Path) -> Drafts:
    """Each lead's `number` is its flow's position, and they rise. It rides in the score column."""
    count = len(leads)
    chosen = pa.table(
        {
            "position": pa.array([lead.number for lead in leads], pa.int64()),
            "score": pa.array(range(count), pa.float64()),
            "attack_type": pa.nulls(count, pa.string()),
        }
    )
    with open_store([file], scratch, lambda _: chosen) as store:
        store.run("CREATE TABLE member AS SELECT score::BIGINT AS event, id FROM flow")
        events = [replace(lead, number=place) for place, lead in enumerate(leads)]
        return Drafts(describe(store, events, members))
