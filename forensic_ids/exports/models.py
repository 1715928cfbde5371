"""Synthetic rows, and the model package that holds them, on their way out of a case."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from forensic_ids.casework.analysis import current_analysis
from forensic_ids.casework.artifacts.exhibits import SUMMARY
from forensic_ids.casework.artifacts.models import IN_PACKAGE, PRIVACY, SYNTHETIC_ROWS
from forensic_ids.casework.packages import write_package
from forensic_ids.casework.settings import load_settings
from forensic_ids.casework.summary import ModelResult, summarise
from forensic_ids.custody.artifacts import Artifact, Artifacts
from forensic_ids.custody.exhibits import named_exhibits
from forensic_ids.custody.recorder import Recorder
from forensic_ids.custody.workspace import Workspace
from forensic_ids.errors import NotPossibleError
from forensic_ids.exports.results import Exported
from forensic_ids.exports.tables import table_format, write_table
from forensic_ids.flows.rows import Floats, Rows, read_rows, write_rows
from forensic_ids.flows.table import BENIGN
from forensic_ids.model.records import Provenance
from forensic_ids.model.reference import is_unnamed_text
from forensic_ids.model.roles import own_models
from forensic_ids.wording import listed

_OVERRIDE = "To export them all the same, on the record, add --override-privacy."


@dataclass(frozen=True)
class Release:
    """The synthetic rows of one model that may leave, and why each other class may not."""

    files: Artifacts
    model: ModelResult
    rows: Rows
    left_out: dict[str, str]
    overridden: bool = False


def release(workspace: Workspace, name: str | None, override: bool) -> Release:
    analysis = current_analysis(workspace)
    files = analysis.files
    result = summarise(analysis)
    own = {model.id: model for model in result.models if not model.origin}
    model = own[own_models(own, name, result.offering_labels)[0]]
    # A model of release 0.1.0 may have learned from text that the examiner never admitted.
    settings = load_settings(workspace.root).reference
    if columns := [it.column for it in model.reference.spellings if is_unnamed_text(it, settings)]:
        raise NotPossibleError(
            f"This model holds the text of {listed(columns)}, which may identify people. Run "
            "`fids analyze` to train it without that text. To let the text leave the case, first "
            "name its columns in text_columns, under [reference] in case.toml."
        )
    rows, privacy = read_rows(files.path(SYNTHETIC_ROWS.of(model.id))), model.privacy
    failed = {each.name: str(each.reason) for each in privacy.classes if not each.may_leave}
    if override:
        return Release(files, model, rows, {}, bool(failed))
    if len(failed) == len(privacy.classes):
        reason = privacy.reason or next(iter(failed.values()))
        raise NotPossibleError(f"No synthetic rows pass the privacy audit: {reason}. {_OVERRIDE}")
    passed = {each.name for each in privacy.classes if each.may_leave}
    allowed = np.array([name in passed for name in rows.layout.class_names])
    return Release(files, model, rows.take(allowed[rows.classes]), failed)


def export_synthetic(recorder: Recorder, path: Path, name: str | None, override: bool) -> Exported:
    table_format(path)
    released = release(recorder.workspace, name, override)

    def write(draft: Path) -> None:
        write_table(draft, [in_source_form(released)])

    return _export(recorder, path, "synthetic", write, released, SYNTHETIC_ROWS, PRIVACY)


def export_model(recorder: Recorder, path: Path, name: str | None, override: bool) -> Exported:
    workspace = recorder.workspace
    released = release(workspace, name, override)
    if BENIGN in released.left_out:
        raise NotPossibleError(
            "The scope check needs the synthetic benign rows, and they fail the privacy audit: "
            f"{released.left_out[BENIGN]}. {_OVERRIDE}"
        )
    model = released.model
    sources = named_exhibits(workspace, model.reference.exhibits)
    provenance = Provenance(
        case_id=workspace.case_id,
        model_labelled=model.model_labelled,
        simulated=any(it.statements.simulated for it in sources),
        classes_left_out=list(released.left_out),
        privacy_overridden=released.overridden,
    )

    def write(draft: Path) -> None:
        held = released.files.held(model.id, IN_PACKAGE)
        files = {it.file: released.files.path(it.of(model.id)) for it in held}
        files[SYNTHETIC_ROWS.file] = draft.with_name(f"{draft.name}.rows")
        write_rows(files[SYNTHETIC_ROWS.file], released.rows)
        write_package(draft, files, provenance, recorder.signer)

    return _export(recorder, path, "model", write, released, *IN_PACKAGE)


def _export(
    recorder: Recorder,
    path: Path,
    kind: str,
    write: Callable[[Path], None],
    released: Release,
    *used: Artifact[Any],
) -> Exported:
    facts = {"classes_left_out": len(released.left_out), "privacy_overridden": released.overridden}
    inputs = released.files.cite_plainly(released.model.id, *used)
    entry, _ = recorder.export(path, kind, write, inputs=inputs, parameters=facts)
    return Exported(path, entry.parameters["sha256"], len(released.rows), released.left_out)


def in_source_form(released: Release) -> pa.Table:
    """The rows under the reference file's own column names, units and labels."""
    rows, reference = released.rows, released.model.reference
    sources = [released.files.read(SUMMARY.of(exhibit)) for exhibit in reference.exhibits]
    columns = {}
    for feature, values in zip(reference.spellings, rows.values.T, strict=True):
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
