"""All of `analyze` at ten times the size. The inputs take about 25 GB of disk."""

from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.captures import grown_capture, one_packet_flows
from benchmarks.cases import CICIDS, analyzed, case_of, fids, warm_up
from benchmarks.logs import TABLE_ROWS, cicids_table
from benchmarks.measure import Row, Run

_TARGET = "4 GB, at most 12× the time"


def _row(work: str, small: Run, large: Run) -> Row:
    met = large.peak_mb < 4000 and large.seconds <= 12 * small.seconds
    return Row(f"`analyze`, {work}", large, _TARGET, met, "a tenth of it", small)


def _scored(table: Path) -> Run:
    with case_of(*CICIDS) as case:
        fids(case, "analyze")
        fids(case, "evidence", "add", table, "--in-place", "--role", "questioned")
        return fids(case, "analyze")


def rows(scale: float = 1.0) -> Iterator[Row]:
    warm_up()
    count, flows = int(10 * TABLE_ROWS * scale), int(5_000_000 * scale)
    inputs: dict[str, Callable[[int], Path]] = {
        f"{count:,} labelled rows": lambda part: cicids_table(count // part),
        f"{10 * scale:g} GB capture": lambda part: grown_capture(10 * scale / part),
        f"{flows:,} one-packet flows": lambda part: one_packet_flows(flows // part),
    }
    for work, make in inputs.items():
        yield _row(work, *(analyzed(make(part), "--in-place") for part in (10, 1)))
    scored = (_scored(cicids_table(count // part)) for part in (10, 1))
    yield _row(f"scoring and explaining {count:,} questioned rows", *scored)
