"""Cases that last as long as one measurement."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.measure import DATA, FIDS, SHARED, Run, run

CICIDS = sorted(SHARED.glob("data/cicids2017/*.gz"))


def fids(case: Path, *command: object) -> Run:
    return run(*FIDS, *command, "--case", case)


@contextmanager
def case_of(*evidence: object) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=DATA) as folder:
        case = Path(folder) / "case"
        run(*FIDS, "case", "init", case, "--id", "benchmark", "--examiner", "Examiner")
        fids(case, "evidence", "add", *evidence)
        yield case


def analyzed(*evidence: object) -> Run:
    with case_of(*evidence) as case:
        return fids(case, "analyze")


def warm_up() -> None:
    """Fill Numba's cache. The first run after installation has a row of its own."""
    with tempfile.TemporaryDirectory(dir=DATA) as folder:
        run(*FIDS, "demo", Path(folder) / "case")
