"""The part of `Case` that analyses it, and hands out flows, synthetic rows and models."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from forensic_ids.api.record import CaseRecord, PathLike
from forensic_ids.errors import NotPossibleError, UsageError
from forensic_ids.ledger.entries import Action
from forensic_ids.pipeline.results import latest_analysis

if TYPE_CHECKING:
    from collections.abc import Callable

    import pandas as pd
    import pyarrow as pa

    from forensic_ids.explanation.records import FlowExplanation
    from forensic_ids.pipeline.packages import Origin
    from forensic_ids.pipeline.summary import AnalysisResult, Artifacts, ModelResult
    from forensic_ids.pipeline.tracing import FlowStory
    from forensic_ids.reporting.synthetic_exports import Release


@dataclass(frozen=True)
class Exported:
    """`left_out` gives the reason for each class whose synthetic rows stayed in the case."""

    path: Path
    sha256: str
    rows: int
    left_out: dict[str, str] = field(default_factory=dict)


class Analysing(CaseRecord):
    def analyze(
        self,
        *,
        synthesizer: str | None = None,
        seed: int | None = None,
        scheduler: str | None = None,
    ) -> "AnalysisResult":
        """Read, train, score and find, reusing every step that is on the record already.

        The arguments outrank case.toml. Check the result's `incomplete`.
        """
        from forensic_ids.custody.runner import Runner
        from forensic_ids.pipeline.analysis import analyze
        from forensic_ids.pipeline.cluster import executor_at
        from forensic_ids.pipeline.settings import load_settings

        with (
            executor_at(scheduler, self.folder) as executor,
            self.workspace.recording() as recorder,
        ):
            runner = Runner(recorder, self.watcher, executor)
            analyze(runner, load_settings(self.folder), seed=seed, synthesizer=synthesizer)
            return self.results()

    def results(self) -> "AnalysisResult":
        """The latest analysis, provided that evidence and labels have not changed since."""
        from forensic_ids.pipeline.summary import summarise

        return summarise(self._artifacts())

    def flows(self, *exhibits: str) -> "pd.DataFrame":
        """The flows of these exhibits, or else of the questioned ones, with their verdicts."""
        import pandas as pd
        import pyarrow as pa

        from forensic_ids.reporting.flow_exports import flow_batches

        table = pa.concat_tables(flow_batches(self._artifacts(), self._chosen(exhibits)))
        whole_numbers = dict.fromkeys((pa.int16(), pa.int32(), pa.int64()), pd.Int64Dtype())
        return table.to_pandas(types_mapper=whole_numbers.get)

    def synthetic(self, model: str | None = None) -> "pd.DataFrame":
        """The synthetic rows that pass the privacy audit, as `export_synthetic` has them."""
        chosen = self._own_model(model)
        return self._source_form(
            chosen, self._release(chosen, False, needs_benign=False)
        ).to_pandas()

    def explain_flow(self, flow: str) -> "FlowStory":
        """One flow, named like E001:42: its source record, its findings and its SHAP values."""
        from forensic_ids.pipeline.tracing import trace_flow

        return trace_flow(self.workspace, flow)

    def explanations(self) -> "dict[str, FlowExplanation]":
        """For each finding of the model, by its number, the SHAP values of one of its flows."""
        from forensic_ids.explanation.records import FlowExplanation

        return self._artifacts().optional("explanations.json", dict[str, FlowExplanation]) or {}

    def export_flows(self, destination: PathLike, *exhibits: str) -> Exported:
        """Write one row for each flow of these exhibits, or else of the questioned ones."""
        from forensic_ids.reporting.flow_exports import flow_batches
        from forensic_ids.reporting.tables import table_format, write_table

        table_format(Path(destination))
        with self.workspace.recording(Action.EXPORT) as recorder:
            chosen, files, rows = self._chosen(exhibits), self._artifacts(), []
            used = latest_analysis(self.workspace).files
            names = [f"{kind}/{it}" for it in chosen for kind in ("flows", "marks", "scores")]
            entry = recorder.export(
                destination,
                "flows",
                lambda path: rows.append(write_table(path, flow_batches(files, chosen))),
                inputs={name: used[name] for name in names if name in used},
            )
        return Exported(Path(destination), entry.parameters["sha256"], rows[0])

    def export_synthetic(
        self, destination: PathLike, *, model: str | None = None, override_privacy: bool = False
    ) -> Exported:
        """Write the synthetic rows that pass the privacy audit, or with the override, all."""
        from forensic_ids.reporting.tables import table_format, write_table

        table_format(Path(destination))
        with self.workspace.recording(Action.EXPORT):
            chosen = self._own_model(model)
            released = self._release(chosen, override_privacy, needs_benign=False)
            table = self._source_form(chosen, released)

            def write(path: Path) -> None:
                write_table(path, [table])

            return self._export(destination, "synthetic", write, chosen, released)

    def export_model(
        self, destination: PathLike, *, model: str | None = None, override_privacy: bool = False
    ) -> Exported:
        """Write a signed package: the model, its validation record and its synthetic sample."""
        from forensic_ids.flows.rows import write_rows
        from forensic_ids.pipeline.packages import PACKAGE_FILES, Provenance, write_package

        with (
            self.workspace.recording(Action.EXPORT) as recorder,
            self.workspace.scratch() as scratch,
        ):
            chosen, artifacts = self._own_model(model), self._artifacts()
            released = self._release(chosen, override_privacy, needs_benign=True)
            files = {name: artifacts.path(f"model/{chosen.id}/{name}") for name in PACKAGE_FILES}
            files["synthetic.parquet"] = scratch / "synthetic.parquet"
            write_rows(files["synthetic.parquet"], released.rows)
            sources = [it for it in self.exhibits() if it.id in chosen.reference.exhibits]
            provenance = Provenance(
                case_id=self.id,
                model_labelled=chosen.model_labelled,
                simulated=any(it.statements.simulated for it in sources),
                classes_left_out=list(released.left_out),
                privacy_overridden=released.overridden,
            )

            def write(path: Path) -> None:
                write_package(path, files, provenance, recorder.signer)

            return self._export(destination, "model", write, chosen, released)

    def import_model(self, package: PathLike, *, trust: str | None = None) -> "Origin":
        """Take in a model package. `trust` is the fingerprint that must have signed it."""
        from forensic_ids.pipeline.packages import import_package

        with self.workspace.recording() as recorder:
            return import_package(recorder, Path(package), trust)[1]

    def _artifacts(self) -> "Artifacts":
        from forensic_ids.pipeline.summary import Artifacts

        return Artifacts.of(self.workspace, latest_analysis(self.workspace).files)

    def _chosen(self, exhibits: tuple[str, ...]) -> list[str]:
        analysis = latest_analysis(self.workspace)
        if exhibits:
            return [analysis.require(it.id) for it in self._named_exhibits(exhibits)]
        return [it.id for it in analysis.exhibits if it.role == "questioned"]

    def _own_model(self, name: str | None) -> "ModelResult":
        own = {model.id: model for model in self.results().models if not model.origin}
        if not own:
            raise NotPossibleError(
                "No model was trained in this case. That takes a reference with benign and "
                "attack rows; `fids analyze` says what is lacking."
            )
        if name and name.upper() not in own:
            raise UsageError(f"This case trained no model {name}. It has: {', '.join(own)}.")
        return own[name.upper()] if name else next(iter(own.values()))

    def _release(self, model: "ModelResult", override: bool, *, needs_benign: bool) -> "Release":
        from forensic_ids.flows.rows import read_rows
        from forensic_ids.pipeline.settings import load_settings
        from forensic_ids.reporting.synthetic_exports import check_text, release

        check_text(model.reference, load_settings(self.folder).reference)
        rows = read_rows(self._artifacts().path(f"model/{model.id}/synthetic.parquet"))
        return release(rows, model.privacy, override, needs_benign=needs_benign)

    def _source_form(self, model: "ModelResult", released: "Release") -> "pa.Table":
        from forensic_ids.flows.table import ReadSummary
        from forensic_ids.reporting.synthetic_exports import in_source_form

        files = self._artifacts()
        sources = [files.read(f"summary/{it}", ReadSummary) for it in model.reference.exhibits]
        return in_source_form(released.rows, model.reference.spellings, sources)

    def _export(
        self,
        destination: PathLike,
        kind: str,
        write: "Callable[[Path], None]",
        model: "ModelResult",
        released: "Release",
    ) -> Exported:
        from forensic_ids.pipeline.packages import PACKAGE_FILES

        files = latest_analysis(self.workspace).files
        names = PACKAGE_FILES if kind == "model" else ("synthetic.parquet", "privacy.json")
        facts = {
            "classes_left_out": len(released.left_out),
            "privacy_overridden": released.overridden,
        }
        with self.workspace.recording(Action.EXPORT) as recorder:
            inputs = {name: files[f"model/{model.id}/{name}"] for name in names}
            entry = recorder.export(destination, kind, write, inputs=inputs, parameters=facts)
        sha256 = entry.parameters["sha256"]
        return Exported(Path(destination), sha256, len(released.rows), released.left_out)
