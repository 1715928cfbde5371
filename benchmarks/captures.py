"""Capture to flow table, against NFStream, and its growth."""

import shutil
import struct
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import DATA, PEER_PYTHON, SHARED, Row, Run, against, run
from forensic_ids.readers.capture.container import Container
from forensic_ids.readers.capture.links import ETHERNET
from forensic_ids.readers.compression import open_content

NFSTREAM = "NFStream, statistics on, dissection off"
_FILE_HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 262_144, 1)
_EPOCH = 1_700_000_000
_AT_ONCE = 16  # copies of the real captures that overlap in time
_ADDRESSES = {b"\x08\x00": (27, 31), b"\x86\xdd": (26, 42)}  # two bytes of each, by EtherType
_SCANS = ("synscan.pcap", "nmap-vsn.pcap")

_OURS = """
import sys
from pathlib import Path
from forensic_ids.readers.exhibit import read_exhibit
from forensic_ids.flows.summary import ReadOptions
source, folder = map(Path, sys.argv[1:])
print(read_exhibit(source, folder, ReadOptions(), folder).flows)
"""
# It only counts the flows, where fids also writes them.
_THEIRS = """
import sys
from nfstream import NFStreamer
print(sum(1 for _ in NFStreamer(sys.argv[1], statistical_analysis=True, n_dissections=0)))
"""


def _real_packets(captures: Iterable[Path]) -> Iterator[tuple[int, bytes]]:
    """Untagged IP packets of the Ethernet captures, each capture from time 0 and unpaused."""
    for path in captures:
        time, last = 0, None
        with open_content(path) as content:
            for batch in Container(content).batches():
                places = batch.packets[["time", "start", "captured", "wire", "link"]].tolist()
                for written, start, size, wire, link in places:
                    pause, last = (written - (last or written)) // 1000, written
                    time += min(max(pause, 0), 10**6)
                    frame = batch.data[start : start + size].tobytes()
                    if link == ETHERNET and frame[12:14] in _ADDRESSES and size >= 34:
                        yield time, struct.pack("<8xII", size, wire) + frame


def _put(block: np.ndarray, places: np.ndarray, values: np.ndarray, kind: str) -> None:
    width = np.dtype(kind).itemsize
    block[places[:, None] + np.arange(width)] = values.astype(kind).view("u1").reshape(-1, width)


def grown_capture(gigabytes: float = 1.0, with_scans: bool = False) -> Path:
    samples = [
        path
        for path in sorted((SHARED / "formats").rglob("*.pcap"))
        if path.read_bytes()[:4] == _FILE_HEADER[:4] and (with_scans or path.name not in _SCANS)
    ]
    return grown(f"capture-{gigabytes:g}gb{'-scans' if with_scans else ''}", samples, gigabytes)


def grown(name: str, captures: Iterable[Path], gigabytes: float) -> Path:
    """The real captures over and over, each copy between other addresses."""
    path = DATA / f"{name}.pcap"
    if path.exists():
        return path
    real = list(_real_packets(captures))
    packets = sorted(
        (time + copy * 250_000, copy, record) for copy in range(_AT_ONCE) for time, record in real
    )
    times, copies, records = zip(*packets, strict=True)
    block = np.frombuffer(b"".join(records), "u1").copy()
    starts = np.cumsum([0, *map(len, records)])[:-1]
    addresses = (starts[:, None] + 16 + [_ADDRESSES[record[28:30]] for record in records]).T
    originals = [block[places].astype(int) << 8 | block[places + 1] for places in addresses]
    DATA.mkdir(parents=True, exist_ok=True)
    with path.with_suffix(".part").open("wb") as file:
        file.write(_FILE_HEADER)
        for turn in range(max(1, round(gigabytes * 1e9 / len(block)))):
            seconds, fractions = np.divmod(np.array(times) + turn * (times[-1] + 1), 10**6)
            _put(block, starts, _EPOCH + seconds, "<u4")
            _put(block, starts + 4, fractions, "<u4")
            for places, original in zip(addresses, originals, strict=True):
                _put(block, places, original ^ np.array(copies) + turn * _AT_ONCE, ">u2")
            file.write(block.data)
    return path.with_suffix(".part").rename(path)


def one_packet_flows(count: int) -> Path:
    """A real scan's first SYN from `count` addresses within a minute, so that all stay live."""
    path = DATA / f"syn-flood-{count}.pcap"
    if not path.exists():
        data = (SHARED / "formats" / "pcap" / "synscan.pcap").read_bytes()
        record = data[24 : 40 + struct.unpack_from("<I", data, 32)[0]]
        block, numbers = np.tile(np.frombuffer(record, "u1"), count), np.arange(count)
        seconds, fractions = np.divmod(numbers * 60 * 10**6 // count, 10**6)
        _put(block, numbers * len(record), _EPOCH + seconds, "<u4")
        _put(block, numbers * len(record) + 4, fractions, "<u4")
        _put(block, numbers * len(record) + 42, (10 << 24) + numbers, ">u4")
        DATA.mkdir(parents=True, exist_ok=True)
        path.write_bytes(_FILE_HEADER + block.tobytes())
    return path


def in_memory(capture: Path) -> Path:
    """Neither side should pay for the disk because it ran first."""
    with capture.open("rb") as file:
        while file.read(1 << 24):
            pass
    return capture


def nfstream(capture: Path) -> Run:
    return run(PEER_PYTHON, "-c", _THEIRS, in_memory(capture))


def _ours(capture: Path, *environment: str) -> Run:
    with tempfile.TemporaryDirectory(dir=DATA) as folder:
        return run("env", *environment, sys.executable, "-c", _OURS, in_memory(capture), folder)


def _growth(work: str, small: Run, large: Run) -> Row:
    met = large.peak_mb < 4000 and large.seconds <= 12 * small.seconds
    return Row(work, large, "under 4 GB, about 10× the time", met, "a tenth of it", small)


def rows(scale: float = 1.0) -> Iterator[Row]:
    tiny, cache = SHARED / "formats" / "pcap" / "http-get.pcap", DATA / "empty-numba-cache"
    capture = grown_capture(scale)
    first = _ours(tiny, f"NUMBA_CACHE_DIR={cache}")
    shutil.rmtree(cache)
    yield Row("First capture after installation", first, "under 10 s", first.seconds < 10)

    _ours(tiny)
    ours = _ours(capture)
    work = f"Capture to flow table, {scale:g} GB, {int(ours.output):,} flows"
    yield against(work, ours, NFSTREAM, nfstream(capture), 4)

    scans = grown_capture(scale, with_scans=True)
    with_scans = _ours(scans)
    work = f"The same with port scans, {int(with_scans.output):,} flows"
    yield against(work, with_scans, NFSTREAM, nfstream(scans), 4)
    scans.unlink()

    large = grown_capture(10 * scale)
    yield _growth(f"Capture to flow table, {10 * scale:g} GB", ours, _ours(large))
    large.unlink()

    count = round(5_000_000 * scale)
    small, large = (_ours(one_packet_flows(flows)) for flows in (count // 10, count))
    yield _growth(f"{count:,} one-packet flows", small, large)
