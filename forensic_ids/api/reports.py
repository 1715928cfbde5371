"""The part of `Case` that reports on it."""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from forensic_ids.api.record import CaseRecord
from forensic_ids.errors import IntegrityError, NotPossibleError, UsageError

if TYPE_CHECKING:
    from forensic_ids.reporting.issuing import Issued
    from forensic_ids.reporting.status import Status


class Reporting(CaseRecord):
    def report(
        self,
        format: Literal["html", "pdf", "both"] = "both",
        *,
        pseudonymise: bool = False,
        keep_text: bool = False,
        timestamp_url: str | None = None,
    ) -> "Issued":
        """Write and sign the next report, provided that the case verifies.

        Where Pango is missing, "both" writes the HTML and gives the reason in `pdf_problem`.
        A pseudonymised report leaves free text out, unless you `keep_text`.
        """
        from forensic_ids.api.verification import verify
        from forensic_ids.reporting.issuing import issue_report
        from forensic_ids.reporting.typesetting import pdf_library

        if format not in ("html", "pdf", "both"):
            raise UsageError("A report's format is html, pdf or both.")
        if timestamp_url and format == "html":
            raise UsageError("Only a PDF can carry a timestamp. Leave out --format html.")
        pdf_problem = None
        try:
            if format != "html":
                pdf_library()
        except NotPossibleError as error:
            if format == "pdf" or timestamp_url:
                raise
            pdf_problem = str(error)
        with self.workspace.recording() as recorder:
            checked = verify(self.folder, watcher=self.watcher)
            if checked.problems:
                refusal = "No report was made, because the case fails verification:"
                raise IntegrityError("\n".join([refusal, *checked.problems]))
            checked.require()
            issued = issue_report(
                recorder,
                html=format != "pdf",
                pdf=format != "html" and not pdf_problem,
                pseudonymise=pseudonymise,
                keep_text=keep_text and pseudonymise,
                timestamp_url=timestamp_url,
            )
        return replace(issued, pdf_problem=pdf_problem)

    def status(self) -> "Status":
        """Where the case stands, and what to do next. This hashes no exhibit: `verify` does."""
        from forensic_ids.reporting.status import status

        return status(self.workspace)
