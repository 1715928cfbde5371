"""A capture to the common flow table."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from forensic_ids.flows.records import FLOWS
from forensic_ids.flows.summary import ReadOptions, ReadSummary, SourceFeature
from forensic_ids.flows.table import FEATURE_PREFIX
from forensic_ids.progress import Progress, no_progress
from forensic_ids.readers.capture.columns import flow_rows
from forensic_ids.readers.capture.connections import MOST_LIVE, Connections
from forensic_ids.readers.capture.container import Container
from forensic_ids.readers.capture.groups import Groups
from forensic_ids.readers.capture.loop import assigned_packets
from forensic_ids.readers.capture.packet_counts import PacketCounts
from forensic_ids.readers.capture.packets import OPENING, OUTER
from forensic_ids.readers.capture.totals import sum_up
from forensic_ids.readers.compression import MOST_GROWTH_OF_CAPTURES, open_content

_READING_SHARE = 0.7
_REPETITIVE = ["src_ip", "dst_ip", "outcome", "tunnel", "tunnel_src", "tunnel_dst"]


def read_capture(
    source: Path,
    folder: Path,
    options: ReadOptions,
    scratch: Path,
    progress: Progress = no_progress,
) -> ReadSummary:
    """Always writes the flow table. A damaged capture gives the flows up to the damage."""
    counts, connections = PacketCounts(options.content), Connections()
    schema = _schema()
    with (
        tempfile.TemporaryDirectory(dir=scratch) as spill,
        open_content(source, MOST_GROWTH_OF_CAPTURES) as content,
    ):
        container, groups = Container(content), Groups(Path(spill))
        for batch in assigned_packets(container, connections):
            counts.add(batch.packets)
            if not options.content:
                batch.members["echo"] = 0
            groups.add(batch.members, batch.openings, batch.outers)
            progress(_READING_SHARE * content.share_read)
        flows, ended_early = connections.flows, connections.ended_early
        del connections
        in_many_places = _write(groups, flows, folder / FLOWS.file, schema, options, progress)

    notes = counts.notes(container)
    if in_many_places:
        notes.append(
            f"Flows seen in the same direction on more than one VLAN or interface: "
            f"{in_many_places:,}. They may mix networks that use the same addresses, or hold "
            "duplicate packets that fids could not recognise."
        )
    if ended_early:
        notes.append(
            f"Over {MOST_LIVE * 3 // 4:,} flows were open at once, so {ended_early:,} were ended "
            "early. A later packet of one of them started a new flow."
        )
    skipped = counts.skipped(container.stop)
    ticks = min(container.ticks - {0}, default=0)
    has_times = counts.used > counts.untimed if counts.used else counts.timed_arp > 0
    keys = [name.removeprefix(FEATURE_PREFIX) for name in schema.names if "." in name]
    return ReadSummary(
        format=container.format,
        description=f"{container.format} packet capture" if container.format else "",
        declined=None if flows or counts.arp else counts.why_no_flows(container),
        record_unit="packet",
        records_read=counts.used + counts.arp + sum(skip.count for skip in skipped),
        records_used=counts.used + counts.arp,
        skipped=skipped,
        flows=flows,
        content={"arp": counts.arp} if counts.arp and not flows else {},
        byte_basis="payload",
        cut="connection",
        has_addresses=flows > 0,
        times="utc" if has_times else "none",
        time_resolution=1 / ticks if has_times else None,
        features=[SourceFeature(key, key) for key in keys],
        notes=notes,
    )


@cache
def _schema() -> pa.Schema:
    return flow_rows(np.zeros(0, OPENING), np.zeros(0, OUTER), sum_up(0, 0, ()), 0).schema


def _write(
    groups: Groups,
    flows: int,
    destination: Path,
    schema: pa.Schema,
    options: ReadOptions,
    progress: Progress,
) -> int:
    """Returns how many flows were seen in more than one place."""
    written = in_many_places = 0
    with pq.ParquetWriter(
        destination, schema, use_dictionary=_REPETITIVE, write_statistics=["record", "clock"]
    ) as writer:
        for openings, outers, members in groups:
            totals = sum_up(len(openings), written, members)
            writer.write_table(flow_rows(openings, outers, totals, options.clock_offset))
            written += len(openings)
            in_many_places += int(totals.flows["in_many_places"].sum())
            progress(_READING_SHARE + (1 - _READING_SHARE) * written / flows)
    return in_many_places
