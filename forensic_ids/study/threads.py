"""Fitting several models at once, with results that do not depend on the number of cores."""

import os
import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

# The limit on BLAS and the warning filters belong to the process, and a Dask worker runs several
# steps in one.
_ALONE = threading.Lock()


@contextmanager
def single_threaded_fits() -> Iterator[Executor]:
    """A pool in which each fit has one thread, as has the caller, and no library warns."""
    with _ALONE, warnings.catch_warnings(record=True), threadpool_limits(1):
        warnings.simplefilter("ignore")
        pool = ThreadPoolExecutor(os.cpu_count(), initializer=lambda: threadpool_limits(1))
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
