"""Timing whole processes, and the row that each benchmark gives."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
SHARED = Path(os.environ.get("FIDS_DATA", ROOT.parent / "shared")).resolve()
DATA = Path(os.environ.get("FIDS_BENCH_DIR", ROOT / "benchmarks" / ".data")).resolve()
PEER_PYTHON = os.environ.get("FIDS_PEER_PYTHON", str(ROOT / ".venv-peers" / "bin" / "python"))
FIDS = (sys.executable, "-m", "forensic_ids")


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float
    output: str = ""


@dataclass(frozen=True)
class Row:
    work: str
    ours: Run | None
    target: str
    met: bool
    peer_name: str = ""
    peer: Run | None = None


def run(*command: object) -> Run:
    """Wall time, and the peak resident memory of the largest process."""
    environment = {**os.environ, "FIDS_HOME": str(DATA / "home"), "PYTHONPATH": str(ROOT)}
    with tempfile.NamedTemporaryFile("r") as usage:
        began = time.perf_counter()
        # GNU time starts small; a child forked from here would inherit this process's peak.
        done = subprocess.run(
            ["/usr/bin/time", "-f", "%M", "-o", usage.name, *map(str, command)],
            env=environment,
            capture_output=True,
            text=True,
        )
        seconds = time.perf_counter() - began
        if done.returncode:
            raise RuntimeError(f"{command} exited {done.returncode}:\n{done.stderr[-2000:]}")
        return Run(seconds, int(usage.read().split()[-1]) / 1024, done.stdout)


def against(work: str, ours: Run, peer_name: str, peer: Run, times_as_fast: float) -> Row:
    met = peer.seconds / ours.seconds >= times_as_fast
    return Row(work, ours, f"{times_as_fast:g}× as fast", met, peer_name, peer)
