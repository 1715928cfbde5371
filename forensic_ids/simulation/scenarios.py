"""A simulated capture, and a labelled table of the same network on an earlier day."""

import tempfile
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from pathlib import Path
from random import Random

from forensic_ids.errors import UsageError
from forensic_ids.flows.records import FLOWS
from forensic_ids.flows.summary import ReadOptions
from forensic_ids.flows.table import BENIGN, feature_column
from forensic_ids.simulation.attacks import ATTACKS, Attempt, Planted, plant, summarise
from forensic_ids.simulation.intrusion import (
    MINUTES,
    guess_share_password,
    intrude,
    scan_from_outside,
)
from forensic_ids.simulation.network import Network
from forensic_ids.simulation.office import MOST_HOSTS, workstations
from forensic_ids.simulation.ordinary import ordinary_day
from forensic_ids.simulation.wire import HEADERS, WHOLE, Wire

_CAPTURE_DAY = datetime(2025, 3, 11, 9, tzinfo=UTC)
_REFERENCE_DAY = datetime(2025, 3, 4, 9, tzinfo=UTC)
_HOSTS, _VICTIM = 10, 6
_REFERENCE_MINUTES = 150
# Each kind is planted several times, by different hosts. An upload is too few flows to learn from.
_REFERENCE_ROUNDS = 4
_REFERENCE_FLOWS = {"port_scan": 60, "host_sweep": 75, "brute_force": 50, "beacon": 75, "flood": 75}
_SHARE_GUESSES, _PROBES_FROM_OUTSIDE = 40, 50
_ENDS = ("src_ip", "src_port", "dst_ip", "dst_port")


def simulate_capture(
    path: Path,
    *,
    seed: int,
    attacks: Collection[str] = (),
    minutes: float = 90,
    hosts: int = _HOSTS,
) -> list[Planted]:
    """Write a pcap of an office's headers, with one event of each kind in `attacks`."""
    if unknown := sorted(set(attacks) - set(ATTACKS)):
        raise UsageError(f"Cannot simulate {unknown[0]!r}. Choose from {', '.join(ATTACKS)}.")
    if not (2 <= hosts <= MOST_HOSTS and minutes > 0):
        raise UsageError(f"Simulate 2 to {MOST_HOSTS} hosts, for more than 0 minutes.")
    network = ordinary_office(f"capture {seed}", minutes, hosts, HEADERS)
    kinds = [kind for kind in ATTACKS if kind in attacks]
    planted = [summarise(kind, plant(network, kind), network.wire.epoch) for kind in kinds]
    network.wire.write(path)
    return planted


def simulate_intrusion(path: Path, *, seed: int) -> list[Planted]:
    """Write a pcap of an office's whole packets, with one intrusion. Returns its stages."""
    network = ordinary_office(f"intrusion {seed}", MINUTES, _HOSTS)
    stages = intrude(network, network.hosts[_VICTIM])
    network.wire.write(path)
    return [summarise(kind, attempts, network.wire.epoch) for kind, attempts in stages.items()]


def simulate_reference(path: Path, *, seed: int) -> None:
    """Write a CSV of simulated flows, each labelled by what was planted."""
    import pyarrow as pa
    import pyarrow.csv
    import pyarrow.parquet as pq

    from forensic_ids.readers.capture.reader import read_capture

    network = ordinary_office(
        f"reference {seed}", _REFERENCE_MINUTES, _HOSTS, HEADERS, _REFERENCE_DAY
    )
    labels = {
        (it.source.address, it.source.port, it.target.address, it.target.port): kind
        for kind, attempts in _reference_events(network)
        for it in attempts
    }
    with tempfile.TemporaryDirectory(dir=path.parent) as name:
        folder = Path(name)
        network.wire.write(folder / "capture")
        summary = read_capture(folder / "capture", folder, ReadOptions(), folder)
        with pq.ParquetFile(folder / FLOWS.file) as file:
            flows = file.read()
    ends = zip(*(flows[name].to_pylist() for name in _ENDS), strict=True)
    columns = {name: flows[name] for name in ("start", *_ENDS[:3])}
    columns |= {feature.key: flows[feature_column(feature.key)] for feature in summary.features}
    columns["label"] = pa.array([labels.get(key, BENIGN) for key in ends])
    pyarrow.csv.write_csv(pa.table(columns), path)


def _reference_events(network: Network) -> Iterator[tuple[str, list[Attempt]]]:
    for _ in range(_REFERENCE_ROUNDS):
        for kind, count in _REFERENCE_FLOWS.items():
            yield kind, plant(network, kind, count)
        time = network.random.uniform(0, network.seconds)
        host = network.random.choice(network.hosts)
        yield "brute_force", guess_share_password(network, time, host, _SHARE_GUESSES)
        yield "port_scan", scan_from_outside(network, _PROBES_FROM_OUTSIDE)


def ordinary_office(
    seed: str, minutes: float, hosts: int, snap_length: int = WHOLE, day: datetime = _CAPTURE_DAY
) -> Network:
    """A network whose wire holds an ordinary day, and takes further events."""
    wire = Wire(int(day.timestamp()), snap_length)
    network = Network(Random(seed), wire, workstations(hosts), minutes * 60)
    ordinary_day(network)
    return network
