"""What the generators of the `sdv` extra share: the device, and a seeded, quiet run."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from threadpoolctl import threadpool_limits

_GLOBAL_STATE = threading.Lock()


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """These libraries draw from global generators, and their sums depend on the thread count."""
    with _GLOBAL_STATE, threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        threads, state = torch.get_num_threads(), np.random.get_state()  # noqa: NPY002
        try:
            with torch.random.fork_rng():
                torch.set_num_threads(1)
                torch.manual_seed(seed)
                np.random.seed(seed % 2**32)  # noqa: NPY002
                yield
        finally:
            torch.set_num_threads(threads)
            np.random.set_state(state)  # noqa: NPY002
