"""Fitting and sampling 200,000 rows of 77 features, beside SDV's generators.

The peers need an interpreter with the `sdv` extra: `FIDS_SDV_PYTHON`, or `.venv-sdv`.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.measure import DATA, ROOT, SHARED, Row, Run, against, run

SDV_PYTHON = os.environ.get("FIDS_SDV_PYTHON", str(ROOT / ".venv-sdv" / "bin" / "python"))
ROWS = 200_000
EPOCHS = 300
EPOCHS_RUN = 2

_OURS = """
import sys
from pathlib import Path
from forensic_ids.flows.rows import read_rows
from forensic_ids.synthesis.synthesize import SynthesisSettings, generate
rows = read_rows(Path(sys.argv[1]))
assert len(generate("copula-tree", rows, rows.class_counts(), SynthesisSettings(), 0)) == len(rows)
"""

# SDV as its own users call it, on all cores. For CTGAN it prints the seconds of one epoch.
_PEER = """
import sys, time
import pandas as pd
import ctgan.synthesizers.ctgan as ctgan_module
from sdv import single_table
from sdv.metadata import Metadata

def timed(epochs, **_):
    began = time.perf_counter()
    yield from epochs
    print((time.perf_counter() - began) / len(epochs))

ctgan_module.tqdm = timed
frame = pd.read_parquet(sys.argv[1])
columns = {name: {"sdtype": "categorical" if name == "class" else "numerical"} for name in frame}
metadata = Metadata.load_from_dict({"tables": {"flows": {"columns": columns}}})
options = {"epochs": int(sys.argv[3])} if sys.argv[3:] else {}
model = getattr(single_table, sys.argv[2])(metadata, **options)
model.fit({"flows": frame})
assert len(model.sample(len(frame), "flows")["flows"]) == len(frame)
"""


def rows(scale: float = 1.0) -> Iterator[Row]:
    count = round(ROWS * scale)
    table = _grown(count)
    work = f"Fit and sample, {count:,} rows of 77 features"
    ours = run(sys.executable, "-c", _OURS, table)
    copula = run(SDV_PYTHON, "-c", _PEER, table, "GaussianCopulaSynthesizer")
    yield against(work, ours, "SDV GaussianCopula", copula, 10)
    yield against(work, ours, f"SDV CTGAN, {EPOCHS} epochs, from {EPOCHS_RUN}", _ctgan(table), 500)


def _ctgan(table: Path) -> Run:
    """Only the epochs are scaled up. Encoding the columns and sampling count once."""
    short = run(SDV_PYTHON, "-c", _PEER, table, "CTGANSynthesizer", EPOCHS_RUN)
    epoch = float(short.output.split()[-1])
    return replace(short, seconds=short.seconds + epoch * (EPOCHS - EPOCHS_RUN))


def _grown(count: int) -> Path:
    """Distinct rows: CICIDS2017's own, and those flows again at other speeds."""
    import numpy as np

    from forensic_ids.flows.catalogue import describe
    from forensic_ids.flows.rows import write_rows
    from forensic_ids.synthesis.arrays import row_keys

    path = DATA / f"synthesis-{count}.parquet"
    if path.exists():
        return path
    real = _cicids2017()
    moving = real.take(real.values[:, real.layout.features.index("duration")] > 0)
    units = [describe(key).unit for key in real.layout.features]
    power = np.array([(unit == "microseconds") - unit.endswith("per second") for unit in units])
    grown, slower = real, 1
    while len(grown) < count:
        slower += 1
        grown = grown.joined(replace(moving, values=moving.values * float(slower) ** power))
        grown = grown.take(np.unique(row_keys(grown.values), return_index=True)[1])
    write_rows(path, grown.take(np.random.default_rng(0).permutation(len(grown))[:count]))
    return path


def _cicids2017():
    from forensic_ids.flows.summary import ReadOptions
    from forensic_ids.model.features import filled
    from forensic_ids.model.reference import LabelledFlows, prepare_reference
    from forensic_ids.model.settings import ReferenceSettings
    from forensic_ids.progress import no_progress
    from forensic_ids.readers.exhibit import read_exhibit

    DATA.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=DATA) as folder:
        sources = []
        for source in sorted((SHARED / "data" / "cicids2017").glob("*.gz")):
            scratch = Path(tempfile.mkdtemp(dir=folder))
            flows = scratch / "flows.parquet"
            summary = read_exhibit(source, flows.parent, ReadOptions(), scratch, no_progress)
            sources.append(LabelledFlows(source.name, flows, summary))
        keys = [feature.key for feature in sources[0].summary.features]
        prepared = prepare_reference(sources, keys, ReferenceSettings(), 0)
    return filled(prepared.train.joined(prepared.test), prepared.account.medians)
