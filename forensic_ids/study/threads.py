"""Fitting several models at once, with results that do not depend on the number of cores."""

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
    with _ALONE, warnings.catch_warnings(record=True), threadpool_limits(1) as limits:
        warnings.simplefilter("ignore")
        own_cores = limits.get_original_num_threads().get("openmp")  # fewer in a worker process
        pool = ThreadPoolExecutor(own_cores, initializer=lambda: threadpool_limits(1))
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
