"""Many flows, and the places where the reader has to run."""

import multiprocessing
import tracemalloc
from concurrent.futures import ProcessPoolExecutor

import numba
import numpy as np

from forensic_ids.compiled import stage
from forensic_ids.flows.summary import ReadOptions
from forensic_ids.readers.capture import connections, container, groups
from forensic_ids.readers.capture.reader import read_capture
from tests.captures.build import CLIENT, EPOCH, SERVER, SYN, connection, medley, pcap, tcp, timed


def one_packet_flows(count, per_second):
    content = pcap([(0, tcp(CLIENT, SERVER, SYN))])
    records, numbers = np.tile(np.frombuffer(content[24:], "u1"), (count, 1)), np.arange(count)
    records[:, :4] = (EPOCH + numbers // per_second).astype("<u4").view("u1").reshape(-1, 4)
    records[:, 42:46] = ((11 << 24) + numbers).astype(">u4").view("u1").reshape(-1, 4)
    return content[:24] + records.tobytes()


def test_memory_follows_the_live_flows(read, tmp_path, monkeypatch):
    monkeypatch.setattr(connections, "ROOMY", 1 << 12)
    monkeypatch.setattr(groups, "GROUP_FLOWS", 1 << 12)
    monkeypatch.setattr(groups, "_WAITING_PACKETS", 1 << 12)
    read(pcap(medley()))  # so that compiling is not counted
    peaks = []
    for count in (50_000, 200_000):
        (tmp_path / "scan").write_bytes(one_packet_flows(count, per_second=10))
        tracemalloc.start()
        summary = read_capture(tmp_path / "scan", tmp_path, ReadOptions(), tmp_path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert summary.flows == count
    assert peaks[1] < 1.1 * peaks[0]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["flows.parquet", "scan"]


def test_past_the_limit_of_live_flows_answered_ones_stay_whole(read, monkeypatch):
    monkeypatch.setattr(connections, "MOST_LIVE", 256)
    monkeypatch.setattr(container, "BATCH_PACKETS", 16)
    packets = timed(connection())
    reading = read(pcap(packets[:4]) + one_packet_flows(2000, 1000)[24:] + pcap(packets[4:])[24:])
    assert reading.summary.flows == 2001
    assert reading.counts[0] == (5, 3, 30, 500)
    assert "were ended early" in reading.notes


def test_a_spawned_process_writes_the_same_bytes(read, tmp_path):
    here = read(pcap(medley()))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        there = pool.submit(read_capture, here.source, tmp_path, ReadOptions(), tmp_path)
        assert there.result() == here.summary
    assert (tmp_path / "flows.parquet").read_bytes() == here.table.read_bytes()


def test_a_stage_runs_where_no_cache_can_be_kept(tmp_path, monkeypatch):
    (tmp_path / "__pycache__").touch()  # a file in the folder's way stops root too
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "__pycache__"))
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    source, names = tmp_path / "module.py", {}
    source.write_text("def double(number):\n    return 2 * number\n")
    exec(compile(source.read_text(), source, "exec"), names)
    assert stage(names["double"])(21) == 42
