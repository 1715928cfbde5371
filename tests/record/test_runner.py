import dataclasses
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from forensic_ids.api.case import Case
from forensic_ids.api.verification import verify
from forensic_ids.custody import runner, software
from forensic_ids.custody.recorder import recording
from forensic_ids.custody.runner import Runner
from forensic_ids.errors import IntegrityError, NotPossibleError
from tests.record.building import COUNT, requests, with_exhibits
from tests.record.forging import flip


def run(case, wanted, executor=None):
    heard = []
    with recording(case.workspace) as recorder:
        before = len(case.entries())
        made = Runner(recorder, lambda *event: heard.append(event), executor).run_all(wanted)
        return made, len(case.entries()) - before, heard


def test_a_step_runs_once_and_is_then_reused(tmp_path):
    case = with_exhibits(tmp_path)
    first, _, heard = run(case, requests(case))
    assert first[0]["count.json"].path == "artifacts/analysis/0004-count/count.json"
    assert heard[:3] == [("Counting E001", share) for share in (0, 0.5, 1)]
    again, ran, heard = run(Case(case.folder), requests(case))
    assert (again, ran, heard) == (first, 0, [])
    assert [path.name for path in (case.folder / ".work").iterdir() if path.name != "lock"] == []


def test_other_parameters_source_or_libraries_run_again(case, monkeypatch):
    record = Case(case)
    assert run(record, requests(record, letter="."))[1] == 2
    with monkeypatch.context() as patch:
        patch.setattr(runner, "source_digest", lambda: "another")
        patch.setattr(software, "source_digest", lambda: "another")
        assert run(record, requests(record))[1] == 2
    assert run(record, requests(record))[1] == 0
    monkeypatch.setattr(software, "installed", lambda name: "99")
    assert run(record, requests(record))[1] == 2


@pytest.mark.parametrize(
    "name", ["evidence/E001/flows.csv", "artifacts/analysis/0004-count/upper.txt"]
)
def test_a_changed_file_is_caught_even_after_it_was_checked_once(case, name):
    record = Case(case)
    run(record, requests(record))
    status = (case / name).stat()
    time.sleep(0.01)  # the file system's clock is coarse
    flip(case / name)
    os.utime(case / name, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(IntegrityError, match=name):
        run(record, requests(record))


def test_a_step_that_fails_or_alters_its_input_records_nothing(tmp_path):
    case = with_exhibits(tmp_path)

    def fail(job):
        (job.out / "half").write_text("half")
        raise NotPossibleError("no")

    for work, error in (
        (fail, NotPossibleError),
        (lambda j: flip(j.inputs["exhibit"]), IntegrityError),
    ):
        assert verify(case.folder).leftovers == []
        request = dataclasses.replace(requests(case)[0], step=dataclasses.replace(COUNT, run=work))
        with pytest.raises(error):
            run(case, [request])
        assert len(case.entries()) == 3


def test_a_worker_with_other_versions_is_refused(tmp_path, monkeypatch):
    case = with_exhibits(tmp_path)
    own = software.present_software

    def by_thread(libraries):
        here = threading.current_thread() is threading.main_thread()
        return software.Software(own(libraries).versions | ({} if here else {"msgspec": "0.1"}))

    monkeypatch.setattr(runner, "present_software", by_thread)
    with ThreadPoolExecutor(1) as pool, pytest.raises(NotPossibleError, match=r"msgspec 0\.1"):
        run(case, requests(case), pool)
    assert len(case.entries()) == 3


def wait_until_written(path):
    deadline = time.monotonic() + 120
    while not (path.exists() and path.read_text()):
        assert time.monotonic() < deadline, f"{path} never came"
        time.sleep(0.05)
    return path.read_text()


def test_dask_gives_the_local_artifacts_though_a_worker_is_killed(tmp_path):
    distributed = pytest.importorskip("distributed")
    local, remote = with_exhibits(tmp_path / "local"), with_exhibits(tmp_path / "remote")
    marker, address = tmp_path / "stalled", tmp_path / "scheduler.json"
    keyless = {"FIDS_HOME": str(tmp_path / "none"), "PYTHONPATH": str(Path(__file__).parents[2])}
    shared = ["--host", "127.0.0.1", "--scheduler-file", address, "--no-dashboard"]
    worker = ["worker", "--no-nanny", "--nthreads", "1", "--local-directory", tmp_path]
    with ExitStack() as stack:
        for role in (["scheduler", "--port", "0"], worker, worker):
            process = subprocess.Popen(
                [
                    sys.executable,
                    "-m",
                    "dask",
                    *role,
                    *shared,
                    "--dashboard-address",
                    "127.0.0.1:0",
                ],
                env=os.environ | keyless,
                stderr=subprocess.DEVNULL,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
        wait_until_written(address)
        client = stack.enter_context(distributed.Client(scheduler_file=address))
        killing = stack.enter_context(ThreadPoolExecutor(1)).submit(
            lambda: os.kill(int(wait_until_written(marker)), signal.SIGKILL)
        )
        wanted = [requests(remote, stall_once=str(marker))[0], requests(remote)[1]]
        made, _, _ = run(remote, wanted, client.get_executor(pure=False))
        killing.result()
    assert made == run(local, requests(local))[0]
    assert [entry.on_worker for entry in remote.entries()[3:]] == [True, True]
    assert verify(remote.folder)
