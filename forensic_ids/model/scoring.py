"""Putting a model to an exhibit's flows, and explaining what it says of them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from forensic_ids.flows.rows import Flags, Floats
from forensic_ids.model import features as matrix
from forensic_ids.model.boosters import load_booster
from forensic_ids.model.explanation.flows import LEADING_FEATURES, explain_flow
from forensic_ids.model.explanation.records import FlowExplanation
from forensic_ids.model.explanation.tree_shap import TreeShap
from forensic_ids.model.records import SCORE_SCHEMA, Reference
from forensic_ids.model.verdicts import Verdicts, Weighed


def learned_flows(flows: Path, marks: Path | None) -> Flags:
    """The flows that the examiner labelled, and that so taught the model."""
    learned = np.zeros(pq.read_metadata(flows).num_rows, bool)
    for place, batch in matrix.batches(marks, ["label"]) if marks else ():
        learned[place] = batch["label"].is_valid()
    return learned


def write_attributions(
    verdicts: Verdicts, explainer: TreeShap, keys: list[str], path: Path
) -> Iterator[int]:
    """Decides the verdicts on the way, and gives the number of flows in each batch."""
    empty = _attributions(pa.array([], pa.int64()), np.empty((0, len(keys))), 0, keys)
    with pq.ParquetWriter(path, empty.schema) as attributions:
        for flows, records, values in verdicts.decide():
            attributions.write(
                _attributions(records, explainer.values(values), explainer.base, keys)
            )
            yield flows


def write_scores(verdicts: Verdicts, weighed: Weighed, path: Path) -> None:
    with pq.ParquetWriter(path, SCORE_SCHEMA) as scores:
        for table in verdicts.tables(weighed):
            scores.write(table)


def _attributions(records: pa.Array, shap: Floats, base: float, keys: list[str]) -> pa.Table:
    """Each flow's largest SHAP values. With `base` and `rest` they add up to its log-odds."""
    order = np.argsort(-np.abs(shap), axis=1, kind="stable")[:, :LEADING_FEATURES]
    leading = np.take_along_axis(shap, order, axis=1)
    columns = {"record": records, "base": np.full(len(shap), base, np.float32)}
    for rank in range(order.shape[1]):
        columns[f"feature_{rank + 1}"] = pa.DictionaryArray.from_arrays(order[:, rank], keys)
        columns[f"shap_{rank + 1}"] = leading[:, rank].astype(np.float32)
    columns["rest"] = (shap.sum(axis=1) - leading.sum(axis=1)).astype(np.float32)
    return pa.table(columns)


def explain_records(
    flows: Path, records: Sequence[int], reference: Reference, booster: Path
) -> dict[int, FlowExplanation]:
    columns = ["record", *matrix.columns_of(reference.layout.features)]
    table = pq.read_table(flows, columns=columns, filters=[("record", "in", records)])
    values, explainer = matrix.encode(table, reference.layout), TreeShap(load_booster(booster))
    shap = explainer.values(matrix.fill(values, reference.medians))
    return {
        record: explain_flow(values[row], shap[row], explainer.base, reference)
        for row, record in enumerate(table["record"].to_pylist())
    }
