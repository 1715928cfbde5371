"""The validation study's section of the report."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from forensic_ids.custody.workspace import Workspace
from forensic_ids.detection.study.records import DETECTOR, Spread, Study
from forensic_ids.documents import read_json
from forensic_ids.ledger.entries import Entry
from forensic_ids.pipeline.validation_results import (
    Validation,
    closing_of,
    read_validation,
    still_holds,
    study_entries,
)
from forensic_ids.reporting import validation_accounts as accounts


@dataclass(frozen=True)
class EarlierStudy:
    """`f1_macro` is that of the detector trained on synthetic rows."""

    entry: int
    references: list[str]
    synthesizer: str
    seeds: list[int]
    rows: int
    features: int
    f1_macro: Spread


@dataclass(frozen=True)
class ValidationPart:
    """`result` is None where the latest study is stale: its reference or labels have changed."""

    entry: int
    result: Validation | None
    earlier: list[EarlierStudy]


def validation_part(workspace: Workspace) -> ValidationPart | None:
    if not (entries := study_entries(workspace)):
        return None
    *earlier, last = entries
    if not still_holds(workspace, last):
        return ValidationPart(last.seq, None, [])
    others = [_earlier(workspace, entry) for entry in earlier]
    return ValidationPart(last.seq, read_validation(workspace, last), others)


def _earlier(workspace: Workspace, entry: Entry) -> EarlierStudy:
    closing = closing_of(entry)
    study = read_json(workspace.checked_path(entry.inputs["study.json"]), Study)
    return EarlierStudy(
        entry.seq,
        closing.references,
        closing.synthesizer,
        closing.seeds,
        study.design.rows,
        len(study.design.features),
        study.of(DETECTOR, "binary")["synthetic"].f1_macro,
    )


def _late(module: str, name: str) -> Callable[..., Any]:
    """A figure whose module, and Matplotlib with it, is imported when it is first drawn."""

    def draw(*arguments: Any) -> Any:
        return getattr(import_module(f"forensic_ids.reporting.figures.{module}"), name)(*arguments)

    return draw


FIGURES: dict[str, Any] = {
    **{name: _late("validation", name) for name in ("curves", "sample_counts")},
    **{
        name: _late("validation_fidelity", name)
        for name in ("dashboard", "distributions", "correlations", "projections")
    },
    "words": accounts,
}
