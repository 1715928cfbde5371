"""How the work across flows grows: with the flows of one exhibit, and with the exhibits."""

import shutil
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.captures import grown_capture
from benchmarks.cases import case_of, fids
from benchmarks.logs import zeek_log
from benchmarks.measure import DATA, SHARED, Row, Run, run
from forensic_ids import Case
from forensic_ids.custody.runner import execute
from forensic_ids.documents import write_json
from forensic_ids.flows.summary import ReadOptions, ReadSummary
from forensic_ids.flows.table import CORE
from forensic_ids.pipeline.findings import ASSEMBLE, RANK, SEARCH
from forensic_ids.progress import no_progress
from forensic_ids.readers.exhibit import read_exhibit

FOLDER = DATA / "findings"
MOST_MB = 4096
_WEEK = 7 * 86_400 * 10**6


def _real_flows() -> pa.Table:
    tables = []
    sources = [SHARED / "data/cicids2017-corrected.csv.gz", *sorted(SHARED.glob("data/iot-23/*"))]
    for source in sources:
        read_exhibit(source, FOLDER, ReadOptions(), FOLDER, no_progress)
        tables.append(pq.read_table(FOLDER / "flows.parquet", columns=CORE.names))
    return pa.concat_tables(tables)


def _grown(flows: int) -> Path:
    """Copies of the real flows within one week, each on a network of its own."""
    path = FOLDER / f"{flows}.parquet"
    if path.with_suffix(".json").exists():
        return path
    real = _real_flows()
    times = real["clock"].cast(pa.int64()).to_numpy() % _WEEK + 2500 * _WEEK
    with pq.ParquetWriter(path, CORE) as writer:
        for copy, done in enumerate(range(0, flows, len(real))):
            columns = dict(zip(CORE.names, real.columns, strict=True))
            columns["record"] = np.arange(len(real)) + done + 1
            columns["start"] = columns["clock"] = times + copy * 999_983
            for end in ("src_ip", "dst_ip"):
                own = f"10.{copy // 250}.{copy % 250}"
                columns[end] = pc.replace_substring_regex(
                    real[end], r"^(192\.168|172\.16)\.\d+", own
                )
            writer.write_table(pa.table(columns).cast(CORE).slice(0, flows - done))
    summary = ReadSummary(
        flows=flows,
        byte_basis="ip",
        cut="connection",
        has_addresses=True,
        times="utc",
        time_resolution=1e-6,
    )
    write_json(path.with_suffix(".json"), summary)
    return path


def _rotated_log(files: int) -> Path:
    """An hourly log: the real flows of one infected device, dealt out again and again."""
    import pandas as pd

    folder = FOLDER / f"log-{files}"
    if not folder.exists():
        real = pd.read_csv(SHARED / "data/iot-23/malware-34-1.csv.gz").iloc[:, :-2]
        real = real.sort_values("ts").reset_index(drop=True)
        folder.mkdir()
        for number in range(files):
            day, hour = divmod(number, 24)
            part = real.iloc[hour * len(real) // 24 : (hour + 1) * len(real) // 24]
            part.assign(ts=part["ts"] + day * 86_400).to_csv(
                folder / f"{number:04}.csv", index=False
            )
    return folder


def rows(scale: float = 1.0) -> Iterator[Row]:
    FOLDER.mkdir(parents=True, exist_ok=True)
    per_flow = None
    for flows in (int(2_800_000 * scale), int(28_000_000 * scale)):
        ours = run(sys.executable, "-m", "benchmarks.findings", _grown(flows))
        linear = per_flow is None or ours.seconds / flows <= 1.5 * per_flow
        target = "under 4 GB" + ("" if per_flow is None else ", about linear")
        work = f"Assembly ({float(ours.output):.1f} s), behaviour and anomalies, {flows:,} flows"
        yield Row(work, ours, target, linear and ours.peak_mb < MOST_MB)
        per_flow = ours.seconds / flows

    lines, files = int(5_000_000 * scale), max(int(1000 * scale), 20)
    yield from _with_assembly_share(f"a Zeek log of {lines:,} lines", zeek_log(lines))
    yield from _with_assembly_share(f"a {scale:g} GB capture", grown_capture(scale))
    whole, share = _with_assembly_share(f"a rotated log of {files:,} files", _rotated_log(files))
    yield replace(whole, target="10 s", met=whole.ours.seconds <= 10)
    yield share


def _with_assembly_share(work: str, *files: Path) -> Iterator[Row]:
    """The ledger's own times show how long the assembling steps took."""
    with case_of(*files) as case:
        ours, entries = fids(case, "analyze"), Case(case).entries()
        seconds = sum(
            (entry.time - before.time).total_seconds()
            for before, entry in pairwise(entries)
            if entry.action == ASSEMBLE.name
        )
    yield Row(f"`analyze`, {work}", ours, "under 4 GB", ours.peak_mb < MOST_MB)
    share = seconds / (ours.seconds - seconds)
    step = Run(seconds, ours.peak_mb)
    yield Row(f"Assembly in it, which adds {share:.0%}", step, "at most 25%", share <= 0.25)


if __name__ == "__main__":
    table = Path(sys.argv[1])
    inputs = {"flows/E001": table, "summary/E001": table.with_suffix(".json")}
    (work := FOLDER / "work").mkdir(exist_ok=True)
    began = time.perf_counter()
    assembled = execute(ASSEMBLE, {"same_flow_seconds": 5}, inputs, work)
    print(time.perf_counter() - began)
    inputs |= {f"{path.stem}/E001": path for path in assembled.outputs}
    execute(SEARCH, {"role": "questioned", "settings": {}}, inputs, work)
    execute(RANK, {"seed": 0, "settings": {}}, inputs, work)
    shutil.rmtree(work)
