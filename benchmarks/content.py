"""Reading what the traffic says, against NFStream with dissection and against tshark."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.captures import grown, in_memory
from benchmarks.cases import analyzed
from benchmarks.measure import DATA, PEER_PYTHON, SHARED, Row, Run, against, run

NFSTREAM = "NFStream, statistics on, dissection on"
_DESKTOPS = ("benign/windows-11-start", "benign/windows-domain", "incidents/infected-workstation")
_FIELDS = (
    *("dns.qry.name", "http.request.uri", "tls.handshake.extensions_server_name"),
    *("kerberos.CNameString", "smb2.filename"),
)

# The steps `read` and `dissect`, as `fids analyze` runs them.
_OURS = """
import atexit, gc, sys
from pathlib import Path
from forensic_ids.casework.content import Capture
from forensic_ids.custody.runner import execute
from forensic_ids.documents import read_json, to_plain
from forensic_ids.flows.summary import ReadSummary
from forensic_ids.pipeline.content import DISSECT, dissecting
from forensic_ids.pipeline.reading import READ
atexit.register(gc.freeze)  # as the command does
source, folder = map(Path, sys.argv[1:])
flows, summary = execute(READ, {"content": True}, {"exhibit": source}, folder).outputs
summary = read_json(summary, ReadSummary)
asked = dissecting([[Capture("E001", "E001")]], summary.records_read)
tables = execute(DISSECT, to_plain(asked), {"exhibit/E001": source}, folder).outputs
import pyarrow.parquet as pq
records = sum(pq.read_metadata(it).num_rows for it in tables if it.suffix == ".parquet")
print(f"{summary.flows:,} flows and {records:,} records")
"""
_THEIRS = """
import sys
from nfstream import NFStreamer
print(sum(1 for _ in NFStreamer(sys.argv[1], statistical_analysis=True)))
"""


def desktop_capture(gigabytes: float) -> Path:
    real = [path for it in _DESKTOPS for path in sorted((SHARED / it / "evidence").iterdir())]
    return grown(f"desktop-{gigabytes:g}gb", real, gigabytes)


def _ours(capture: Path) -> Run:
    with tempfile.TemporaryDirectory(dir=DATA) as folder:
        return run(sys.executable, "-c", _OURS, in_memory(capture), folder)


def _tshark(capture: Path) -> Run:
    fields = [word for name in _FIELDS for word in ("-e", name)]
    return run(
        "tshark",
        "-n",
        "-r",
        in_memory(capture),
        "-Y",
        " || ".join(_FIELDS),
        "-T",
        "fields",
        *fields,
    )


def rows(scale: float = 1.0) -> Iterator[Row]:
    capture = desktop_capture(scale)
    _ours(capture)  # so that Numba's cache is full; the first run has a row under `captures`
    ours, nfstream = _ours(capture), run(PEER_PYTHON, "-c", _THEIRS, in_memory(capture))
    work = f"{scale:g} GB of desktop traffic to {ours.output.strip()}"
    yield against(work, ours, NFSTREAM, nfstream, 2)
    yield against("The same", ours, "tshark, printing five fields", _tshark(capture), 5)
    yield against("All of `analyze` on it", analyzed(capture), NFSTREAM, nfstream, 1)

    large = desktop_capture(10 * scale)
    whole = analyzed(large, "--in-place")
    large.unlink()
    yield Row(f"`analyze`, {10 * scale:g} GB of it", whole, "under 2 GB", whole.peak_mb < 2000)
