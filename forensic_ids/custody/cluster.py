"""Running independent steps on a Dask cluster that shares the case folder."""

import logging
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path

from forensic_ids.custody.recorder import recording
from forensic_ids.custody.runner import Runner
from forensic_ids.custody.workspace import Workspace
from forensic_ids.errors import NotPossibleError, UsageError

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60


@contextmanager
def executor_at(scheduler: str | None, case: Path) -> Iterator[Executor | None]:
    """The cluster's executor, or None for this process. TLS comes from Dask's own settings."""
    if scheduler is None:
        yield None
        return
    try:
        import distributed
    except ImportError as error:
        raise NotPossibleError(
            "--scheduler needs Dask. In the fids checkout, run: pip install '.[dask]'"
        ) from error
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the runner itself checks the versions that matter
            client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (ValueError, TypeError) as error:
        raise UsageError(f"Cannot use the scheduler address {scheduler}: {error}") from error
    except (OSError, RuntimeError) as error:
        raise NotPossibleError(
            f"Cannot reach a Dask scheduler at {scheduler}. Start one, or leave out --scheduler."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError as error:
            raise NotPossibleError(f"The scheduler at {scheduler} has no workers.") from error
        sees_case = client.run(Path.is_file, case / "ledger.sqlite")
        if blind := sorted(worker for worker, sees in sees_case.items() if not sees):
            raise NotPossibleError(
                f"These workers cannot see {case}: {', '.join(blind)}. "
                "Mount the case folder at that same path on every worker."
            )
        yield client.get_executor(pure=False)


@contextmanager
def running(workspace: Workspace, scheduler: str | None = None) -> Iterator[Runner]:
    """Take the case for writing, to run steps here or on the cluster."""
    with executor_at(scheduler, workspace.root) as executor, recording(workspace) as recorder:
        yield Runner(recorder, workspace.watcher, executor)
