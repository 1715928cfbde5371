"""Whether a recorded report says what the record before it says."""

import html
import logging
import re
from pathlib import Path

import msgspec

from forensic_ids.custody.versions import present_versions
from forensic_ids.custody.workspace import Workspace
from forensic_ids.documents import read_json, to_plain
from forensic_ids.errors import NotPossibleError
from forensic_ids.ledger.entries import Entry
from forensic_ids.reporting.inputs import ReportInputs
from forensic_ids.reporting.issuing import PAGE_LIBRARIES, STATED
from forensic_ids.reporting.model import REPORT_VERSION, Issue, build_report
from forensic_ids.reporting.rendering import render_html

_CHECKPOINT = re.compile(r'<script type="application/json" id="fids-checkpoint">[^<]*</script>')
_DRAWING = re.compile(r"<svg.*?</svg>", re.DOTALL)
_UNPRINTED = re.compile(r"<head>.*?</head>|<script.*?</script>", re.DOTALL)
_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")


def check_report(workspace: Workspace, entry: Entry) -> list[str]:
    """What is wrong with it. Only the shipped templates are run, never those of the case."""
    if entry.parameters.get("version") != REPORT_VERSION:
        raise NotPossibleError("it was made by a release of fids that words its reports otherwise")
    try:
        issue = msgspec.convert(entry.parameters, Issue)
        inputs_entry = workspace.chain().producers[entry.inputs[STATED]]
        inputs = workspace.private(inputs_entry, ReportInputs)
        recorded = read_json(workspace.checked_path(entry.outputs["model"]), dict)
        report = build_report(workspace.before(entry.seq), issue, inputs_entry)
    except (KeyError, msgspec.DecodeError, NotPossibleError) as error:
        return [f"The report of entry {entry.seq} does not follow from the record: {error}"]
    names = {name: file.path for name, file in entry.outputs.items()}
    if (issue.examiner, issue.fingerprint) != (entry.examiner, entry.key_id):
        return [f"{names['model']} names another examiner than the one who signed it."]
    if differing := [key for key, value in to_plain(report).items() if recorded.get(key) != value]:
        return [f"{names['model']} differs from the artifacts in: {', '.join(differing)}."]
    if inputs.templates:
        raise NotPossibleError(
            "its model follows from the artifacts, but its pages come from the laboratory's own "
            "templates, which verification never runs"
        )
    page = render_html(report, inputs.logo, "", {})
    same_drawing = all(
        entry.versions.get(name) == present_versions(PAGE_LIBRARIES).get(name)
        for name in PAGE_LIBRARIES
    )
    problems = []
    for name in sorted(names.keys() - {"model", "signature"}):
        path = workspace.checked_path(entry.outputs[name])
        check = _pdf_difference if name == "pdf" else _html_difference
        if difference := check(path, page, same_drawing):
            problems.append(f"{names[name]} does not follow from the artifacts: {difference}.")
    return problems


def _html_difference(path: Path, page: str, same_drawing: bool) -> str | None:
    recorded = _CHECKPOINT.sub("", path.read_bytes().decode(errors="replace"))
    if not same_drawing:
        recorded, page = (_DRAWING.sub("", each) for each in (recorded, page))
    pairs = enumerate(zip(recorded.split("\n"), page.split("\n"), strict=False), 1)
    line = next((number for number, (one, other) in pairs if one != other), None)
    return None if recorded == page else f"it differs at {f'line {line}' if line else 'its end'}"


def _pdf_difference(path: Path, page: str, same_drawing: bool) -> str | None:
    """Layout depends on the machine's fonts, so only the numbers in the text are compared."""
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        pages = [each.extract_text() for each in PdfReader(path).pages]
    except Exception:  # a malformed PDF raises errors of many kinds
        return "it cannot be read"
    printed, body = "\n".join(pages), _UNPRINTED.sub("", page)
    unbroken = re.sub(r"\s", "", printed)
    for figure in dict.fromkeys(_FIGURE.findall(_text(_DRAWING.sub("", body)))):
        if figure not in unbroken:
            return f"it lacks the figure {figure}"
    expected = re.sub(r"\s", "", _text(body))
    for figure in dict.fromkeys(_FIGURE.findall(printed)) if same_drawing else ():
        if figure not in expected and not (figure.isdecimal() and int(figure) <= len(pages)):
            return f"it has the figure {figure}, which they do not give"
    return None


def _text(markup: str) -> str:
    return html.unescape(re.sub(r"<[^>]*>", " ", markup))
