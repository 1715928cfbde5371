import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from forensic_ids import Case
from tests.analysis.tables import flows, saved
from tests.commands import fids, new_case

distributed = pytest.importorskip("distributed")
DASK = Path(sys.executable).with_name("dask")


def eventually(test, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := test()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers on loopback. The workers have no access to the key folder."""
    processes, note = [], tmp_path / "scheduler.json"
    environment = os.environ | {"FIDS_HOME": str(tmp_path / "no-keys")}

    def start(*arguments):
        local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        processes.append(subprocess.Popen([DASK, *arguments, *local], env=environment, **quiet))

    try:
        start("scheduler", "--port", "0", "--scheduler-file", note)
        address = json.loads(eventually(lambda: note.exists() and note.read_text()))["address"]
        for _ in range(2):
            start("worker", address, "--nthreads", "1", "--no-nanny")
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=90)
            yield address, client
    finally:
        for process in processes:
            process.kill()
            process.wait()


def artifacts(case):
    made = (case.folder / "artifacts/analysis").glob("*/*")
    return {path.relative_to(case.folder): path.read_bytes() for path in made}


@pytest.mark.slow
def test_a_cluster_gives_the_local_artifacts_though_a_worker_is_killed(cluster, tmp_path):
    address, client = cluster
    files = [saved(tmp_path / "r.csv", flows(1))]
    files += [saved(tmp_path / f"q{n}.csv", flows(n).drop(columns="Label")) for n in (2, 3, 4)]
    local, remote = (Case(new_case(tmp_path / name, *files)) for name in ("local", "remote"))
    small_study = "[validation]\nfolds = 2\nrepeats = 1\nclassifiers = ['xgboost']\ngenerators = []"
    for case in (local, remote):
        (case.folder / "case.toml").write_text(small_study + "\nsample_counts = []")
    pids = client.run(os.getpid)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(remote.analyze, scheduler=address)
        busy = eventually(
            lambda: [worker for worker, tasks in client.processing().items() if tasks]
        )
        os.kill(pids[busy[0]], signal.SIGKILL)
        running.result()
    fids("validate", "--scheduler", address, "--case", remote.folder)
    local.analyze()
    local.validate()
    assert artifacts(remote) == artifacts(local)
    assert {"read", "score", "study-fold"} <= {it.action for it in remote.entries() if it.on_worker}
    fids("verify", remote.folder)


def test_a_bad_address_is_named(tmp_path):
    failed = fids(
        "analyze", "--scheduler", "no://127.0.0.1:1", "--case", new_case(tmp_path / "c"), exits=2
    )
    assert "no://127.0.0.1:1" in failed.stderr
