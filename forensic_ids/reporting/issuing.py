"""Writing, signing and recording a report."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from forensic_ids.audit.signatures import checkpoint_element, sign_html
from forensic_ids.custody.private import PRIVATE
from forensic_ids.custody.recorder import Output, Recorder
from forensic_ids.custody.versions import present_versions
from forensic_ids.documents import to_json, write_json
from forensic_ids.ledger.entries import Action
from forensic_ids.pipeline.results import latest_analysis
from forensic_ids.reporting.inputs import ReportInputs, record_inputs
from forensic_ids.reporting.model import REPORT_VERSION, Issue, build_report
from forensic_ids.reporting.rendering import render_html, render_pdf

STATED = "stated/inputs"
PAGE_LIBRARIES = ("jinja2", "matplotlib", "numpy")


@dataclass(frozen=True)
class Issued:
    number: int
    html: Path | None
    signature: Path | None
    pdf: Path | None
    pdf_problem: str | None = None  # why a PDF that was asked for is missing


def issue_report(
    recorder: Recorder, *, html: bool, pdf: bool, pseudonymise: bool, timestamp_url: str | None
) -> Issued:
    workspace, signer = recorder.workspace, recorder.signer
    analysis, inputs_entry = latest_analysis(workspace), record_inputs(recorder)
    number = 1 + sum(entry.action == Action.REPORT for entry in workspace.entries())
    now = datetime.now(UTC).replace(microsecond=0)
    issue = Issue(number, now, signer.name, signer.fingerprint, pseudonymise, REPORT_VERSION)
    title, stem = f"Writing report {number}", f"report-{number:03}"
    workspace.watcher(title, 0)
    report, checkpoint = build_report(workspace, issue, inputs_entry), recorder.checkpoint()
    inputs = workspace.private(inputs_entry, ReportInputs)
    page = render_html(report, inputs.logo, checkpoint_element(checkpoint), inputs.templates)
    workspace.watcher(title, 0.3)
    with workspace.scratch() as scratch:
        drafts = {"model": scratch / f"{stem}.json"}
        write_json(drafts["model"], report)
        if html:
            drafts["html"] = scratch / f"{stem}.html"
            drafts["html"].write_bytes(page.encode())
            drafts["signature"] = sign_html(drafts["html"], signer)
        if pdf:
            from forensic_ids.audit.pdf import sign_pdf

            unsigned, drafts["pdf"] = scratch / "unsigned.pdf", scratch / f"{stem}.pdf"
            render_pdf(page, unsigned, {"checkpoint.json": to_json(checkpoint)})
            workspace.watcher(title, 0.9)
            sign_pdf(unsigned, drafts["pdf"], signer, timestamp_url)
        workspace.watcher(title, 1)
        entry = recorder.record(
            Action.REPORT,
            parameters=issue,
            inputs={STATED: inputs_entry.outputs[PRIVATE], **analysis.files},
            outputs={name: Output(path, f"reports/{path.name}") for name, path in drafts.items()},
            versions=present_versions((*PAGE_LIBRARIES, "weasyprint", "pyhanko")),
        )
    placed = {name: workspace.root / file.path for name, file in entry.outputs.items()}
    return Issued(number, placed.get("html"), placed.get("signature"), placed.get("pdf"))
