"""Synthetic rows on their way out of a case."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from forensic_ids.detection.records import Reference
from forensic_ids.detection.reference import is_unnamed_text
from forensic_ids.detection.settings import ReferenceSettings
from forensic_ids.errors import NotPossibleError
from forensic_ids.flows.rows import Floats, Rows
from forensic_ids.flows.table import BENIGN, ReadSummary, SourceFeature
from forensic_ids.reporting.words import listing
from forensic_ids.synthesis.privacy import Privacy

_OVERRIDE = "To export them all the same, on the record, add --override-privacy."


@dataclass(frozen=True)
class Release:
    """`failed` gives the reason for each class that did not pass the privacy audit."""

    rows: Rows
    failed: dict[str, str]
    overridden: bool

    @property
    def left_out(self) -> dict[str, str]:
        return {} if self.overridden else self.failed


def check_text(reference: Reference, settings: ReferenceSettings) -> None:
    """A model of release 0.1.0 may have learned from text that the examiner never admitted."""
    if columns := [it.column for it in reference.spellings if is_unnamed_text(it, settings)]:
        raise NotPossibleError(
            f"This model holds the text of {listing(columns)}, which may identify people. Run "
            "`fids analyze` to train it without that text. To let the text leave the case, first "
            "name its columns in text_columns, under [reference] in case.toml."
        )


def release(rows: Rows, privacy: Privacy, override: bool, *, needs_benign: bool) -> Release:
    failed = {each.name: str(each.reason) for each in privacy.classes if not each.may_leave}
    if override:
        return Release(rows, failed, bool(failed))
    if len(failed) == len(privacy.classes):
        reason = privacy.reason or next(iter(failed.values()))
        raise NotPossibleError(f"No synthetic rows pass the privacy audit: {reason}. {_OVERRIDE}")
    if needs_benign and BENIGN in failed:
        raise NotPossibleError(
            "The scope check needs the synthetic benign rows, and they fail the privacy audit: "
            f"{failed[BENIGN]}. {_OVERRIDE}"
        )
    passed = {each.name for each in privacy.classes if each.may_leave}
    allowed = np.array([name in passed for name in rows.layout.class_names])
    return Release(rows.take(allowed[rows.classes]), failed, False)


def in_source_form(
    rows: Rows, spellings: Sequence[SourceFeature], sources: Sequence[ReadSummary]
) -> pa.Table:
    """The rows under the reference file's own column names, units and labels."""
    columns = {}
    for feature, values in zip(spellings, rows.values.T, strict=True):
        if known := rows.layout.categories.get(feature.key):
            columns[feature.column] = pa.array(known).take(values.astype(np.int64))
        else:
            columns[feature.column] = _numbers(values / feature.scale)
    written: dict[str | None, Counter[str]] = {}
    for label in (label for source in sources for label in source.labels):
        written.setdefault(label.name, Counter())[label.as_written.strip()] += label.flows
    names = [
        written[name].most_common(1)[0][0] if name in written else name
        for name in rows.layout.class_names
    ]
    label_column = next((it.label_column for it in sources if it.label_column), "label")
    return pa.table({**columns, label_column: pa.array(names).take(rows.classes)})


def _numbers(values: Floats) -> pa.Array:
    whole = (values == np.round(values)).all() and np.abs(values).max(initial=0) < 2**53
    return pa.array(values.astype(np.int64) if whole else values)
