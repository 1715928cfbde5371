"""All of `analyze` and of `report`."""

import sys
from collections.abc import Iterator

from benchmarks.captures import NFSTREAM, grown_capture, nfstream
from benchmarks.cases import CICIDS, analyzed, case_of, fids, warm_up
from benchmarks.logs import TABLE_ROWS, cicids_table
from benchmarks.measure import SHARED, Row, against, run

_READ_CSV = "import sys, pandas; pandas.read_csv(sys.argv[1])"


def rows(scale: float = 1.0) -> Iterator[Row]:
    warm_up()
    capture = grown_capture(scale)
    with case_of(capture) as case:
        (case / "case.toml").write_text("[analysis]\ncontent = false")
        ours = fids(case, "analyze")
    work = f"All of `analyze`, {scale:g} GB capture, headers only"
    yield against(work, ours, NFSTREAM, nfstream(capture), 1)

    count = int(TABLE_ROWS * scale)
    table = cicids_table(count)
    ours, peer = analyzed(table), run(sys.executable, "-c", _READ_CSV, table)
    met = ours.seconds <= 6 * peer.seconds and ours.peak_mb <= 3000
    work, target = f"All of `analyze`, {count:,} labelled rows", "at most 6× its time, 3 GB"
    yield Row(work, ours, target, met, "`pandas.read_csv` alone", peer)

    for name, files in (("CICIDS2017", CICIDS), ("UNSW-NB15", [SHARED / "data/unsw-nb15.csv.gz"])):
        with case_of(*files) as case:
            ours = fids(case, "analyze")
            met = ours.seconds <= 20 and ours.peak_mb <= 1500
            yield Row(f"`analyze`, {name} sample", ours, "20 s, 1.5 GB", met)
            ours = fids(case, "report")
            yield Row("`report` on it, HTML and PDF", ours, "15 s", ours.seconds <= 15)
            if files is CICIDS:
                ours = fids(case, "validate")
                yield Row("`validate` on it", ours, "60 s", ours.seconds <= 60)
                ours = fids(case, "report")
                yield Row("`report` with the study", ours, "15 s", ours.seconds <= 15)
