"""What any one packet or line of an exhibit is, and which flow it belongs to."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from forensic_ids.database import parquet_files
from forensic_ids.errors import NotPossibleError, UsageError
from forensic_ids.flows.records import CONTENT_KINDS
from forensic_ids.flows.summary import ReadOptions, ReadSummary
from forensic_ids.traffic.look_ups import Row, flow_at
from forensic_ids.traffic.records import FlowRef
from forensic_ids.traffic.store import ExhibitTables, Store
from forensic_ids.wording import counted, listed, sentence

if TYPE_CHECKING:
    from forensic_ids.readers.capture.tracing import Packet

_NOT_A_RECORD = "a header, or part of a record that begins on another line"


@dataclass(frozen=True)
class Place:
    """A packet, line or row. `records` are the look-ups, requests and the like that begin at it.

    Only a packet has a time, ends and a `length` on the wire here. Where there is neither a `flow`
    nor a record, `what` says in a sentence what it is.
    """

    evidence: str
    record: int
    unit: str
    records: list[Row] = field(default_factory=list)
    flow: FlowRef | None = None
    what: str | None = None
    time: datetime | None = None
    src_ip: str | None = None
    src_port: int | None = None
    dst_ip: str | None = None
    dst_port: int | None = None
    protocol: int | None = None
    length: int | None = None


def place_of(store: Store, place: Place, source: Path | None, unavailable: str | None) -> Place:
    """For a line or a row, or for a packet whose capture is not at hand.

    `source` is the exhibit's file. Without it, only the start of a flow or a record is known.
    """
    evidence, record, records = place.evidence, place.record, place.records
    exhibit = next(it for it in store.exhibits if it.evidence == evidence)
    summary = exhibit.summary
    if flow := flow_at(store, evidence, record) or flow_at(store, evidence, record, "last_record"):
        return replace(place, flow=FlowRef(evidence, flow["record"]))
    if connection := next((it["connection"] for it in records if it["connection"]), None):
        holder, first = connection.split(":")
        return replace(place, flow=FlowRef(holder, int(first)))
    if records:
        return place
    if what := _unlisted_record(store, exhibit, record):
        return replace(place, what=what)
    if summary.declined:
        raise UsageError(f"{evidence} was not analysed. {sentence(summary.declined)}")
    if not source:
        raise NotPossibleError(f"No flow or record begins at {evidence}:{record}. {unavailable}")
    return replace(place, what=_other_line(place, source, summary))


def place_of_packet(
    store: Store, place: Place, source: Path, options: ReadOptions, summary: ReadSummary
) -> tuple[Place, str | None]:
    """With the Wireshark filter for its flow, if the same reading of the capture gives that."""
    from forensic_ids.readers.capture.tracing import packet_at

    around = partial(_flows_around, store, place)
    if place.record > summary.records_read or not (
        packet := packet_at(source, place.record, around, options.clock_offset)
    ):
        read = counted(summary.records_read, "packet")
        cut = [it.reason for it in summary.skipped if it.first_record == place.record]
        if not cut:
            raise UsageError(f"{place.evidence} has no packet {place.record}: fids read {read}.")
        return replace(place, what=f"It could not be read: {cut[0]}."), None
    flow = FlowRef(place.evidence, packet.flow) if packet.flow else None
    what = None if flow or place.records else f"It is in no flow: {packet.skipped_as}."
    facts = {it: vars(packet)[it] for it in vars(packet).keys() & vars(place).keys() - {"flow"}}
    return replace(place, flow=flow, what=what, **facts), packet.wireshark_filter


def _flows_around(store: Store, place: Place, packet: "Packet") -> list[tuple[int, int]]:
    def between(one: str, other: str) -> str:
        ends = f"{one}_ip = '{packet.src_ip}' AND {other}_ip = '{packet.dst_ip}'"
        ports = f" AND {one}_port = {packet.src_port} AND {other}_port = {packet.dst_port}"
        return ends + ports * (packet.src_port is not None)

    return store.rows(f"""
        SELECT record, last_record FROM flows
        WHERE record <= {place.record} AND last_record >= {place.record}
            AND evidence = '{place.evidence}' AND protocol = {packet.protocol}
            AND ({between("src", "dst")} OR {between("dst", "src")})
        LIMIT 2""")


def _unlisted_record(store: Store, exhibit: ExhibitTables, record: int) -> str | None:
    """A log's line can give a record that no view lists."""
    for kind in CONTENT_KINDS.values():
        table = exhibit.tables.get(kind.name)
        if table and store.rows(f"FROM {parquet_files([table])} WHERE record = {record} LIMIT 1"):
            return (
                f"It was read as a record of the kind `{kind.name}`. No view lists it, since it "
                "repeats or only adds to another record, or since the exhibit is a reference."
            )
    return None


def _other_line(place: Place, source: Path, summary: ReadSummary) -> str:
    """Its text is never shown, since it could hold a password."""
    from forensic_ids.readers.exhibit import record_text

    text = record_text(source, place.record) if place.unit == "line" else None
    if place.unit == "line" and text is None:
        raise UsageError(f"{place.evidence} has no line {place.record}.")
    earlier = [it for it in summary.skipped if it.first_record <= place.record]
    if own := [it for it in earlier if it.first_record == place.record]:
        return f"It was skipped: {own[0].reason.rstrip('.')}."
    if text is not None and (not text.strip() or text.startswith("#")):
        return "It is a comment or a header." if text.strip() else "It is blank."
    reasons = [f"“{it.reason.rstrip('.')}”" for it in earlier if it.count > 1]
    otherwise = _NOT_A_RECORD if place.unit == "line" else "a header, or past the table's end"
    if not reasons:
        return f"It gives no record, and was not skipped. It is {otherwise}."
    why = listed(reasons, 8, "or")
    return f"It gives no record. Either it was skipped, as {why}, or it is {otherwise}."
