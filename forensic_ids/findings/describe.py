"""From events to findings: the facts that the flows themselves give, for all events at once."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from forensic_ids.database import batches_of, in_equal_parts
from forensic_ids.documents import to_json
from forensic_ids.findings.events import Event, Parties, Unit
from forensic_ids.findings.names import with_names
from forensic_ids.findings.plots import draw
from forensic_ids.findings.records import (
    Contact,
    Finding,
    HostCount,
    Plot,
    PortCount,
    SampleFlow,
    Source,
    Volume,
)
from forensic_ids.findings.remarks import of_the_evidence
from forensic_ids.flows.protocols import ANY_ICMP, protocol_name
from forensic_ids.grouping import grouped
from forensic_ids.traffic.community_id import with_community_id
from forensic_ids.traffic.store import END_FLOWS, RECORD, RECORD_BITS, SECOND, Store, both_ways
from forensic_ids.wording import counted

T = TypeVar("T")

MEMBER_SCHEMA = pa.schema(
    [("finding", pa.string()), ("evidence", pa.string()), ("record", pa.int64())]
)

_LEADING = 5
_SAMPLE = 10
_ROW_GROUP = 1 << 17


def describe_events(
    store: Store, events: Sequence[Event], members_path: Path, unit: Unit = "connection"
) -> list[Finding]:
    """Describe the events in `member(event, id, weight)`, and write the records behind them.

    The member of most weight, and then of most bytes sent, represents its event.
    A finding's `id` is for now its position in the list.
    """
    if not events:
        pq.write_table(MEMBER_SCHEMA.empty_table(), members_path)
        return []
    store.put("kept", number=[event.number for event in events], place=range(len(events)))
    store.run("""
        CREATE TABLE cited AS
        SELECT place AS event, id, t, lasted, src, dst, dport, protocol, parts, repeats, basis,
            one_sided, fwd_packets, bwd_packets, fwd_bytes, bwd_bytes, weight
        FROM (FROM examined UNION ALL FROM loose)
        JOIN (SELECT place, id, weight FROM member JOIN kept ON number = event) USING (id);
        CREATE TABLE IF NOT EXISTS member_record (event BIGINT, said BIGINT, t BIGINT);
        CREATE TABLE further AS
        SELECT event, p.id FROM pieces p
        JOIN (SELECT event, id FROM cited WHERE parts > 1) c ON c.id = connection
        WHERE counted OR p.id = connection;
        CREATE VIEW behind AS
        SELECT event, id FROM cited WHERE parts <= 1 UNION ALL FROM further""")
    sources, destinations = _leading_hosts(store, "src"), _leading_hosts(store, "dst")
    ports = _by_event(store, _leaders("dport") + " ORDER BY event, place", _port)
    volumes, exhibits, samples = _volumes(store), _exhibits(store), _samples(store)
    drawings = {n: e.plot for n, e in enumerate(events) if isinstance(e.plot, str)}
    plots = draw(store, drawings, unit)
    records, remarks = _write_members(store, members_path), of_the_evidence(store, unit)
    contacts = _first_contacts(store, events)
    said = {
        n: facts
        for n, *facts in store.rows(f"""
            SELECT place, count(*), min(t), max(t), min_by(said, (t, said), {_SAMPLE})
            FROM member_record JOIN kept ON number = event GROUP BY place""")
    }

    ends = {}
    if store.times == "as-written":
        ends = {
            n: ids for n, *ids in store.rows(f"SELECT event, {END_FLOWS} FROM cited GROUP BY 1")
        }
    sampled = (flow.record for own in samples.values() for flow in own)
    written = store.written([*sampled, *(flow for ids in ends.values() for flow in ids)])

    findings = []
    for (
        n,
        count,
        loose,
        flows,
        first,
        last,
        end,
        protocol,
        fwd_packets,
        bwd_packets,
        chief,
    ) in store.rows("""
        SELECT event, count(*) FILTER (parts > 0), count(*) FILTER (parts = 0), sum(parts),
            min(t), max(t), max(t + lasted),
            CASE WHEN min(protocol) = max(protocol) THEN nullif(min(protocol), -1) END,
            sum(fwd_packets), sum(bwd_packets),
            min_by(id, (-coalesce(weight, 0), -coalesce(fwd_bytes, 0), id))
        FROM cited GROUP BY event ORDER BY event"""):
        event = events[n]
        assert event.strength
        from_hosts, source_count = _split(sources[n])
        if event.true_sources is not None:
            from_hosts = [HostCount(ip, count + loose) for ip in event.true_sources]
            source_count = len(from_hosts)
        to_hosts, destination_count = _split(destinations[n])
        to_ports, port_count = _split(ports[n])
        said_count, first_said, last_said, first_records = said.get(n, (0, None, None, []))
        if first_said is not None:  # a connection can begin long before what was said in it
            first, last = first_said, last_said
        first_flow, last_flow = ends.get(n, (None, None))
        finding = Finding(
            id="",
            kind=event.kind,
            strength=event.strength,
            headline="",
            src_ip=from_hosts[0].ip if source_count == 1 else None,
            dst_ip=to_hosts[0].ip if destination_count == 1 else None,
            dst_port=to_ports[0].port if port_count == 1 else None,
            protocol=protocol,
            source_count=source_count,
            destination_count=destination_count,
            port_count=port_count,
            leading_sources=from_hosts,
            leading_destinations=to_hosts,
            leading_ports=to_ports,
            times=store.times,
            first=store.moment(first),
            last=store.moment(last),
            end=store.moment(None if end is None else max(end, last)),
            flows=flows,
            connections=count if unit == "connection" else None,
            fwd_packets=fwd_packets,
            bwd_packets=bwd_packets,
            volumes=volumes[n],
            measurements=event.measurements,
            remarks=[*event.remarks, *remarks.get(n, []), *event.binding_limits],
            innocent_explanations=list(event.innocent_explanations),
            technique=event.technique,
            attack_type=event.attack_type,
            exhibits=exhibits[n],
            records=[replace(it, time_written=written.get(it.record)) for it in samples[n]],
            representative=store.reference(chief),
            plot=event.plot if isinstance(event.plot, Plot) else plots.get(n),
            digest="",
            first_written=written.get(first_flow),
            last_written=written.get(last_flow),
            details=event.details,
            said=[store.reference(it) for it in first_records],
            said_count=said_count,
            loose=loose,
            relayed=event.relayed,
            background=event.background,
            stage=event.stage,
            first_contact=contacts.get(n),
            subject=event.subject,
        )
        finding = replace(finding, headline=event.headline(_parties(finding)))
        digest = hashlib.sha256(to_json(finding) + records[n]).hexdigest()
        findings.append(replace(finding, id=str(n), digest=digest))
    return with_names(store, findings)


def _first_contacts(store: Store, events: Sequence[Event]) -> dict[int, Contact]:
    told = [
        n
        for n, it in enumerate(events)
        if it.stage not in (None, "probing", "disruption") and not (it.relayed or it.background)
    ]
    if not told or store.times != "utc":
        return {}
    store.put("told", event=told)
    rows = store.rows("""
        WITH pairs AS (SELECT DISTINCT event, src, dst FROM cited SEMI JOIN told USING (event)),
        earliest AS (
            SELECT src, dst, min({t: t, id: id}) AS it
            FROM examined SEMI JOIN pairs USING (src, dst)
            WHERE t IS NOT NULL GROUP BY src, dst
        )
        SELECT event, it.t, s.ip, d.ip, it.id FROM pairs JOIN earliest USING (src, dst)
        JOIN host s ON s.host = src JOIN host d ON d.host = dst
        QUALIFY row_number() OVER (PARTITION BY event ORDER BY it) = 1""")
    return {
        event: Contact(time, source, target, store.reference(flow))
        for event, t, source, target, flow in rows
        if (time := store.moment(t))
    }


def _parties(finding: Finding) -> Parties:
    def hosts(ip: str | None, count: int) -> str:
        return ip or (counted(count, "host") if count else "an unrecorded host")

    target = hosts(finding.dst_ip, finding.destination_count)
    protocol = protocol_name(finding.protocol)
    if finding.dst_port is not None:
        service = f"{protocol} port {finding.dst_port} of {target}"
    elif finding.port_count:
        service = f"{finding.port_count:,} {protocol} ports of {target}"
    else:
        service = f"{target} over {protocol}" if protocol else target
    source, service = hosts(finding.src_ip, finding.source_count), " ".join(service.split())
    route = f" from {source} to {service}"
    if not finding.source_count + finding.destination_count:
        port = f"{protocol} port {finding.dst_port}".strip()
        route = "" if finding.dst_port is None else f" to {port}"
    chief = finding.representative
    return Parties(source, target, service, route, f"{chief.evidence}:{chief.record}")


def _by_event(store: Store, sql: str, make: Callable[..., T]) -> dict[int, list[T]]:
    return defaultdict(list, grouped((event, make(*values)) for event, *values in store.rows(sql)))


def _leaders(column: str) -> str:
    return f"""
        SELECT event, value, flows, total FROM (
            SELECT event, {column} AS value, count(*) AS flows,
                count(*) OVER (PARTITION BY event) AS total,
                row_number() OVER (PARTITION BY event ORDER BY flows DESC, value) AS place
            FROM cited WHERE value >= 0 GROUP BY event, value
        ) WHERE place <= {_LEADING}"""


def _leading_hosts(store: Store, column: str) -> dict[int, list[tuple[HostCount, int]]]:
    return _by_event(
        store,
        f"""SELECT event, ip, inside, flows, total FROM ({_leaders(column)})
            JOIN host ON host = value ORDER BY event, flows DESC, value""",
        lambda ip, inside, flows, total: (HostCount(ip, flows, inside=inside), total),
    )


def _port(port: int, flows: int, total: int) -> tuple[PortCount, int]:
    return PortCount(port, flows), total


def _split(leaders: list[tuple[T, int]]) -> tuple[list[T], int]:
    return [leader for leader, _ in leaders], leaders[0][1] if leaders else 0


def _volumes(store: Store) -> dict[int, list[Volume]]:
    return _by_event(
        store,
        """SELECT event, basis, sum(fwd_bytes), sum(bwd_bytes)
           FROM cited GROUP BY ALL ORDER BY ALL""",
        lambda basis, sent, back: Volume(basis or None, sent, back),
    )


def _exhibits(store: Store) -> dict[int, list[Source]]:
    return _by_event(
        store,
        f"""SELECT event, id >> {RECORD_BITS}, count(*), min({RECORD}), max({RECORD})
            FROM behind GROUP BY ALL ORDER BY ALL""",
        lambda exhibit, *counts: Source(store.exhibits[exhibit].evidence, *counts),
    )


def _samples(store: Store) -> dict[int, list[SampleFlow]]:
    def sample(flow_id: int, t: int | None, community: str | None, *values: Any) -> SampleFlow:
        flow = store.reference(flow_id)
        made = SampleFlow(flow.evidence, flow.record, store.moment(t), *values)
        return replace(made, community_id=community)

    store.run(f"""
        CREATE TABLE sampled AS
        SELECT event, unnest(min(id, {_SAMPLE})) AS id FROM cited GROUP BY event;
        CREATE TABLE sampled_rows AS FROM arriving JOIN sampled USING (id)""")
    return _by_event(
        store,
        f"""
        SELECT event, id, t, community_id, src_ip, src_port, dst_ip,
            if(protocol IN {ANY_ICMP}, NULL, dst_port), protocol, microseconds(duration) / {SECOND},
            {both_ways("packets")}, {both_ways("bytes")}, outcome
        FROM ({with_community_id("sampled_rows")}) ORDER BY event, id""",
        sample,
    )


def _write_members(store: Store, path: Path) -> dict[int, bytes]:
    """Write the records in order, and give a digest of each event's."""
    names = pa.array([file.evidence for file in store.exhibits])
    digests: dict[int, Any] = defaultdict(hashlib.sha256)
    with pq.ParquetWriter(path, MEMBER_SCHEMA, compression="zstd") as writer:
        in_order = batches_of(store.db, "SELECT event, id FROM behind ORDER BY ALL")
        for batch in in_equal_parts(in_order, _ROW_GROUP):
            events = batch["event"].to_numpy()
            exhibits, records = np.divmod(batch["id"].to_numpy(), 1 << RECORD_BITS)
            columns = [batch["event"].cast(pa.string()), names.take(exhibits), records]
            writer.write_table(pa.table(columns, schema=MEMBER_SCHEMA))
            starts = np.flatnonzero(np.diff(events, prepend=-1))
            for event, own in zip(events[starts], np.split(records, starts[1:]), strict=True):
                digests[int(event)].update(own.astype("<i8").tobytes())
    return {event: digest.digest() for event, digest in digests.items()}
