"""The part of `Case` that studies its method."""

from typing import TYPE_CHECKING

from forensic_ids.api.record import CaseRecord

if TYPE_CHECKING:
    import pandas as pd

    from forensic_ids.pipeline.validation_results import Validation


class Validating(CaseRecord):
    def validate(
        self,
        *,
        synthesizer: str | None = None,
        seed: int | None = None,
        model: str | None = None,
        scheduler: str | None = None,
    ) -> "Validation":
        """Run the validation study on the reference, reusing every part that is on the record.

        The arguments outrank case.toml, whose [validation] table sets the study's size.
        """
        from forensic_ids.custody.runner import Runner
        from forensic_ids.pipeline.cluster import executor_at
        from forensic_ids.pipeline.settings import load_settings, with_options
        from forensic_ids.pipeline.validation import validate

        settings = with_options(load_settings(self.folder), seed, synthesizer)
        with (
            executor_at(scheduler, self.folder) as executor,
            self.workspace.recording() as recorder,
        ):
            validate(Runner(recorder, self.watcher, executor), settings, model)
            return self.validation()

    def validation(self) -> "Validation":
        """The latest study, provided that the reference and its labels have not changed since."""
        from forensic_ids.pipeline.validation_results import latest_validation

        return latest_validation(self.workspace)

    def validation_tables(self) -> "dict[str, pd.DataFrame]":
        """The latest study as tables, by name. docs/validation.md lists them."""
        from forensic_ids.reporting.validation_tables import tables

        return tables(self.validation())
