"""Work on this machine's other cores: many small tasks, or one large one beside the command."""

import atexit
import gc
import multiprocessing
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, TypeVar

T = TypeVar("T")

SMALL = 8 * 2**20  # a reader spreads a larger file over the cores by itself, and needs the memory
WORTHWHILE = 100  # tasks; fewer are done before other processes have started
_MOST_PROCESSES = 6
_IDLE_SECONDS = 10


def side_by_side(
    function: Callable[..., T],
    calls: Iterable[tuple[Any, ...]],
    meanwhile: Callable[[], None] | None = None,
) -> Generator[T, None, None]:
    """The results, in order. Calls are drawn only a little ahead. Close it to stop the work.

    `meanwhile` is called in this process once the others are at work.
    """
    import joblib

    results = joblib.Parallel(
        min(joblib.cpu_count(), _MOST_PROCESSES),
        return_as="generator",
        max_nbytes=None,
        initializer=_serve,
        initargs=(os.getpid(),),
        idle_worker_timeout=_IDLE_SECONDS,
    )(joblib.delayed(function)(*arguments) for arguments in calls)
    try:
        if meanwhile:
            meanwhile()
        for result in results:  # noqa: UP028
            yield result
    finally:
        with warnings.catch_warnings(action="ignore"):  # that some results went unused
            results.close()


@contextmanager
def beside(function: Callable[..., T], *arguments: Any) -> Iterator[Callable[[], T]]:
    """Call it in another process during the block, which is given the way to its result.

    Where there can be no other process, it is called when its result is asked for.
    """
    if not (companion := _companion()):
        yield partial(function, *arguments)
        return
    try:
        yield companion.submit(function, *arguments).result
    finally:
        _companion.cache_clear()
        companion.shutdown(kill_workers=True)


def prepare_beside(function: Callable[[], None]) -> None:
    """Have the process that `beside` uses start now, and call this."""
    if companion := _companion():
        companion.submit(function)


@cache
def _companion() -> Any:
    import joblib
    from joblib.externals.loky import ProcessPoolExecutor

    if joblib.cpu_count() == 1 or multiprocessing.current_process().daemon:
        return None
    return ProcessPoolExecutor(
        1, timeout=_IDLE_SECONDS, initializer=_serve, initargs=(os.getpid(),)
    )


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the command, and do not outlive it if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    atexit.register(gc.freeze)  # the command waits for this process to end
    if os.getppid() == parent:  # on Windows, a launcher can stand between them
        threading.Thread(target=watch, daemon=True).start()
