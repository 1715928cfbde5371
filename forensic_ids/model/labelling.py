"""Which flows a labelling rule marks, and the labels that a list of rules gives."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from ipaddress import ip_address, ip_network
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from forensic_ids.flows.rows import Flags
from forensic_ids.flows.table import BENIGN
from forensic_ids.grouping import grouped
from forensic_ids.model.features import batches
from forensic_ids.model.label_rules import Alerted, LabelRule, LabelSummary, Origin

_SCHEMA = pa.schema([("record", pa.int64()), ("label", pa.string())])

_ROW_GROUP = 1 << 20
_ENDS = ["src_ip", "src_port", "dst_ip", "dst_port", "protocol"]
_COLUMNS = [*_ENDS, "start", "clock", "alerts"]
_SAME_FLOW_SECONDS = 5
_OUTLIER_SHARE = 0.1


def _matching(flows: Path, rule: LabelRule) -> Flags:
    """The flows that meet every condition of the rule."""
    tests = list(_tests(rule))
    if not tests:
        return np.zeros(pq.read_metadata(flows).num_rows, bool)
    parts = [
        reduce(pc.and_, (test(batch) for test in tests)).fill_null(False)
        for _, batch in batches(flows, _COLUMNS)
    ]
    return np.asarray(pa.chunked_array(parts, pa.bool_()), bool)


def _tests(rule: LabelRule) -> Iterator[Callable[[pa.RecordBatch], pa.Array]]:
    for networks, columns in (
        (rule.addresses, ["src_ip", "dst_ip"]),
        (rule.indicators, ["src_ip", "dst_ip"]),
        (rule.sources, ["src_ip"]),
        (rule.destinations, ["dst_ip"]),
    ):
        if networks:
            yield _within(networks, columns)
    if rule.ports:
        ports = pa.array([port for low, high in rule.ports for port in range(low, high + 1)])
        yield lambda batch: pc.is_in(batch["dst_port"], ports.cast(pa.int32()))
    if rule.protocol is not None:
        yield lambda batch: pc.equal(batch["protocol"], rule.protocol)
    if since := rule.since:
        yield lambda batch: pc.greater_equal(batch["start" if since.tzinfo else "clock"], since)
    if until := rule.until:
        yield lambda batch: pc.less(batch["start" if until.tzinfo else "clock"], until)
    if rule.alerted:
        yield _same_connections(rule.alerted)
    elif rule.signature is not None:
        yield lambda batch: _has_alert(batch, rule.signature or "")


def _within(networks: Sequence[str], columns: list[str]) -> Callable[[pa.RecordBatch], pa.Array]:
    prefixes = defaultdict(set)
    for network in map(ip_network, networks):
        free = network.max_prefixlen - network.prefixlen
        prefixes[network.version, free].add(int(network.network_address) >> free)

    def inside(text: str) -> bool:
        try:
            address = ip_address(text)
        except ValueError:
            return False
        address = getattr(address, "ipv4_mapped", None) or address
        return any(
            version == address.version and int(address) >> free in starts
            for (version, free), starts in prefixes.items()
        )

    def test(batch: pa.RecordBatch) -> pa.Array:
        seen = pc.unique(pa.chunked_array([batch[name] for name in columns])).drop_null()
        wanted = pa.array(filter(inside, seen.to_pylist()), pa.string())
        return reduce(pc.or_, (pc.is_in(batch[name], wanted) for name in columns))

    return test


def _has_alert(batch: pa.RecordBatch, signature: str) -> pa.Array:
    alerts = batch["alerts"]
    return pc.and_(
        pc.not_equal(alerts, ""), pc.match_substring(alerts, signature, ignore_case=True)
    )


def _connection_names(batch: pa.RecordBatch) -> pa.Array:
    """A connection's name, the same whichever end a sensor took for the client."""

    def joined(*parts: pa.Array) -> pa.Array:
        return pc.binary_join_element_wise(*parts, " ", null_handling="replace")

    src, src_port, dst, dst_port, protocol = (batch[name].cast(pa.string()) for name in _ENDS)
    ends = joined(src, src_port), joined(dst, dst_port)
    return joined(pc.min_element_wise(*ends), pc.max_element_wise(*ends), protocol)


def alerted_connections(flows: Path, signature: str) -> list[Alerted]:
    found = []
    for _, batch in batches(flows, [*_COLUMNS, "duration"]):
        hits = batch.filter(pc.and_(_has_alert(batch, signature), batch["start"].is_valid()))
        columns = (
            _connection_names(hits),
            hits["start"].cast(pa.int64()),
            hits["duration"].fill_null(0),
        )
        for key, start, duration in zip(*(it.to_pylist() for it in columns), strict=True):
            found.append(Alerted(key, start / 1e6, start / 1e6 + duration))
    return found


def _same_connections(alerted: Sequence[Alerted]) -> Callable[[pa.RecordBatch], pa.Array]:
    slack = _SAME_FLOW_SECONDS
    spans = grouped((it.connection, (it.start - slack, it.end + slack)) for it in alerted)
    known = pa.array(list(spans))

    def test(batch: pa.RecordBatch) -> pa.Array:
        keys, starts = _connection_names(batch), batch["start"].cast(pa.int64())
        hits = np.array(pc.and_(pc.is_in(keys, known), starts.is_valid()), bool)
        for row in np.flatnonzero(hits):
            start = starts[row].as_py() / 1e6
            hits[row] = any(first <= start <= last for first, last in spans[keys[row].as_py()])
        return pa.array(hits)

    return test


def _outliers(flows: Path, seed: int) -> Flags | None:
    """The most unusual tenth of the flows, less any that tie at the cut."""
    from forensic_ids.model.isolation_forest import fit_forest, path_lengths_of

    forest = fit_forest(flows, seed)
    if forest is None:
        return None
    lengths = path_lengths_of(flows, forest)
    return lengths < np.quantile(lengths, _OUTLIER_SHARE)


@dataclass(frozen=True)
class _Marking:
    """Flows to which a rule gives one label. `is_rest`: benign only because nothing marks them."""

    rule: LabelRule
    label: str
    origin: Origin
    chosen: Flags
    is_rest: bool = False


def _markings(flows: Path, rules: Sequence[LabelRule]) -> Iterator[_Marking]:
    """A later rule overrides an earlier one. The forest, then `rest_benign`, fill what is left."""
    unmarked = np.ones(pq.read_metadata(flows).num_rows, bool)
    for rule in rules:
        if rule.label and rule.forest_seed is None:
            chosen = _matching(flows, rule)
            unmarked &= ~chosen
            yield _Marking(rule, rule.label, rule.origin, chosen)
    for rule in reversed(rules):
        unusual = None if rule.forest_seed is None else _outliers(flows, rule.forest_seed)
        if rule.label and unusual is not None:
            yield _Marking(rule, rule.label, rule.origin, unmarked & unusual)
            yield _Marking(rule, BENIGN, rule.origin, unmarked & ~unusual, is_rest=True)
            return
    if resting := [rule for rule in rules if rule.rest_benign]:
        yield _Marking(resting[-1], BENIGN, "examiner", unmarked, is_rest=True)


def count_marks(flows: Path, rule: LabelRule, earlier: Sequence[LabelRule]) -> tuple[int, int]:
    """How many flows a new rule singles out, and how many others it marks as benign."""
    takes_the_rest = rule.rest_benign or rule.forest_seed is not None
    counts = [0, 0]
    for marking in _markings(flows, [*earlier, rule] if takes_the_rest else [rule]):
        if marking.rule is rule:
            counts[marking.is_rest] += int(marking.chosen.sum())
    return counts[0], counts[1]


def write_labels(flows: Path, rules: Sequence[LabelRule], destination: Path) -> LabelSummary:
    with pq.ParquetFile(flows) as table:
        records = table.read(["record"])["record"]
    kinds: dict[tuple[str, Origin], int] = {}
    codes = np.full(len(records), -1, np.int32)
    for marking in _markings(flows, rules):
        codes[marking.chosen] = kinds.setdefault((marking.label, marking.origin), len(kinds))

    names = pa.array([label for label, _ in kinds], pa.string())
    with pq.ParquetWriter(destination, _SCHEMA) as writer:
        for start in range(0, len(codes), _ROW_GROUP):
            part = codes[start : start + _ROW_GROUP]
            labels = names.take(pa.array(part, mask=part < 0))
            writer.write_table(
                pa.table([records[start : start + len(part)], labels], _SCHEMA.names)
            )

    unmarked, *counts = np.bincount(codes + 1, minlength=len(kinds) + 1).tolist()
    summary = LabelSummary({}, {}, unmarked)
    for (label, origin), count in zip(kinds, counts, strict=True):
        if count:
            summary.classes[label] = summary.classes.get(label, 0) + count
            summary.origins.setdefault(origin, {})[label] = count
    return summary
