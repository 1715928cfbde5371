"""Writing, signing and recording a report."""

from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from forensic_ids.audit.signatures import EMBEDDED_CHECKPOINT
from forensic_ids.audit.verification import require_sound
from forensic_ids.casework.analysis import Analysis, current_analysis
from forensic_ids.casework.report_inputs import STATED, ReportInputs, record_inputs
from forensic_ids.custody.private import PRIVATE
from forensic_ids.custody.recorder import Output, Recorder
from forensic_ids.custody.software import Software, present_software, source_digest
from forensic_ids.custody.workspace import Workspace
from forensic_ids.documents import to_json
from forensic_ids.errors import NotPossibleError, UsageError
from forensic_ids.ledger.entries import Action, Entry
from forensic_ids.ledger.signing import Signer
from forensic_ids.reporting.attachments import attachments
from forensic_ids.reporting.model import Issue, Report, build_report
from forensic_ids.reporting.pseudonyms import as_issued
from forensic_ids.reporting.rendering import checkpoint_element, render_html
from forensic_ids.reporting.typesetting import Fitting, Typeset, pdf_library, typeset

SUFFIXES = {"model": ".json", "html": ".html", "signature": ".html.sig", "pdf": ".pdf"}
_LIBRARIES = ("jinja2", "matplotlib", "numpy", "pyarrow", "weasyprint", "pyhanko")


@dataclass(frozen=True)
class Issued:
    number: int
    html: Path | None
    signature: Path | None
    pdf: Path | None
    pdf_problem: str | None = None  # why a PDF that was asked for is missing
    spelled_out: str = ""  # the characters that the PDF gives as code points, for want of a font
    attachments: list[Path] = field(default_factory=list)  # the PDF holds the same
    unstated: list[str] = field(default_factory=list)  # of the purpose and the opinion
    pdf_shortened: bool = False  # to keep to `most_pages`


def report_software(pdf: Typeset | None = None) -> Software:
    software = present_software(_LIBRARIES)
    return Software(software.versions | (pdf.versions if pdf else {}), software.requirements)


def next_number(workspace: Workspace) -> int:
    return 1 + sum(entry.action == Action.REPORT for entry in workspace.entries())


def report_path(number: int, form: str) -> str:
    """`form` is one of `SUFFIXES`, or else the name of an attachment."""
    return f"reports/report-{number:03}{SUFFIXES[form]}" if form in SUFFIXES else f"reports/{form}"


def compose(
    analysis: Analysis, issue: Issue, inputs_entry: Entry
) -> tuple[Report, dict[str, bytes]]:
    """All that the report says, and its attachments by name."""
    key = analysis.workspace.private(inputs_entry, ReportInputs).pseudonym_key
    report, findings = as_issued(build_report(analysis, issue, inputs_entry), key, analysis)
    attached = dict(attachments(report, findings, analysis))
    contents = {it.name: content for it, content in attached.items()}
    return replace(report, attachments=list(attached)), contents


def sign_html(content: bytes, signer: Signer) -> bytes:
    """The detached signature: ECDSA over the file's bytes, as `openssl dgst` makes it."""
    if len(EMBEDDED_CHECKPOINT.findall(content)) != 1:
        raise UsageError("A report must hold its checkpoint exactly once. Restore the template.")
    return signer.sign(content)


def _why_no_pdf(format: str, timestamp_url: str | None) -> str | None:
    """Where Pango is missing, "both" still gives the HTML."""
    if format not in ("html", "pdf", "both"):
        raise UsageError("A report's format is html, pdf or both.")
    if timestamp_url and format == "html":
        raise UsageError("Only a PDF can carry a timestamp. Leave out --format html.")
    try:
        if format != "html":
            pdf_library()
    except NotPossibleError as error:
        if format == "pdf" or timestamp_url:
            raise
        return str(error)
    return None


def issue_report(
    recorder: Recorder,
    format: str,
    pseudonymise: bool,
    keep_text: bool,
    timestamp_url: str | None,
) -> Issued:
    workspace, signer = recorder.workspace, recorder.signer
    pdf_problem = _why_no_pdf(format, timestamp_url)
    require_sound(workspace, "No report was made").require()
    analysis, inputs_entry = current_analysis(workspace), record_inputs(recorder)
    number, now = next_number(workspace), datetime.now(UTC).replace(microsecond=0)
    kept, source = keep_text and pseudonymise, source_digest()
    issue = Issue(number, now, signer.name, signer.fingerprint, pseudonymise, kept, source)
    title = f"Writing report {number}"
    workspace.watcher(title, 0)
    inputs, checkpoint = workspace.private(inputs_entry, ReportInputs), recorder.checkpoint()
    report, listings = compose(analysis, issue, inputs_entry)
    cited = {STATED: inputs_entry.outputs[PRIVATE], **analysis.entry.inputs}
    del analysis  # it holds every finding, and setting the pages needs that memory
    page = render_html(report, inputs.logo, checkpoint_element(checkpoint), inputs.templates)
    workspace.watcher(title, 0.3)
    contents, pages = {"model": to_json(report), **listings}, None
    if format != "pdf":
        contents |= {"html": page.encode(), "signature": sign_html(page.encode(), signer)}
    if format != "html" and not pdf_problem:
        from forensic_ids.reporting.signing import sign_pdf

        pages = typeset(page, to_json(checkpoint), listings, now, inputs.settings.most_pages)
        workspace.watcher(title, 0.9)
        contents["pdf"] = sign_pdf(pages.content, signer, timestamp_url)
    workspace.watcher(title, 1)
    fitting = pages.fitting if pages else Fitting()
    with workspace.scratch() as scratch:
        for form, content in contents.items():
            (scratch / form).write_bytes(content)
        recorder.record(
            Action.REPORT,
            parameters=issue,
            inputs=cited,
            outputs={form: Output(scratch / form, report_path(number, form)) for form in contents},
            private=asdict(fitting) if fitting != Fitting() else None,
            software=report_software(pages),
        )
    placed = {form: workspace.root / report_path(number, form) for form in contents}
    files = placed.get("html"), placed.get("signature"), placed.get("pdf")
    unstated = [it for it in ("purpose", "opinion") if not getattr(inputs.text, it).strip()]
    attached = [placed[it] for it in listings]
    is_cut = bool(fitting.left_out)
    return Issued(number, *files, pdf_problem, fitting.spelled_out, attached, unstated, is_cut)
