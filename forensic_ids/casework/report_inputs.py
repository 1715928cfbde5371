"""The editable inputs of a report: case details, the examiner's text, a logo, templates."""

import base64
import secrets
import tomllib
from dataclasses import dataclass
from pathlib import Path

import msgspec

from forensic_ids.casework.settings import CaseDetails, ReportSettings, load_settings
from forensic_ids.custody.recorder import Recorder
from forensic_ids.custody.workspace import Workspace
from forensic_ids.errors import UsageError
from forensic_ids.identifying import FreeText
from forensic_ids.ledger.entries import Action, Entry
from forensic_ids.resources import REPORT_TEMPLATES

STATED = "stated/inputs"
EXAMINER_FILE = "examiner.toml"
_MOST_BYTES = 2 << 20
_IMAGES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".svg": "image/svg+xml",
}


class ExaminerText(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    purpose: FreeText = ""
    scope: FreeText = ""
    qualifications: FreeText = ""
    deviations: FreeText = ""
    opinion: FreeText = ""
    opinion_basis: FreeText = ""
    disposition: FreeText = ""


@dataclass(frozen=True)
class ReportInputs:
    details: CaseDetails
    settings: ReportSettings
    text: ExaminerText
    logo: str | None  # a data URL
    templates: dict[str, str]
    pseudonym_key: bytes


def record_inputs(recorder: Recorder) -> Entry:
    """Copy the inputs into the record, unless the last copy is the same."""
    workspace = recorder.workspace
    last = next(
        (it for it in reversed(workspace.entries()) if it.action == Action.REPORT_INPUTS), None
    )
    if last and are_unchanged(workspace, last):
        return last
    key = workspace.private(last, ReportInputs).pseudonym_key if last else secrets.token_bytes(32)
    return recorder.record(Action.REPORT_INPUTS, private=_as_they_stand(workspace.root, key))


def are_unchanged(workspace: Workspace, copied_in: Entry) -> bool:
    copy = workspace.private(copied_in, ReportInputs)
    return copy == _as_they_stand(workspace.root, copy.pseudonym_key)


def _as_they_stand(case: Path, pseudonym_key: bytes) -> ReportInputs:
    settings = load_settings(case)
    look = settings.report
    return ReportInputs(
        details=settings.case,
        settings=msgspec.structs.replace(look, logo="", templates=""),
        text=_examiner_text(case / EXAMINER_FILE),
        logo=_logo(case / look.logo) if look.logo else None,
        templates=_templates(case / look.templates) if look.templates else {},
        pseudonym_key=pseudonym_key,
    )


def _content(path: Path) -> bytes:
    if not path.is_file() or path.stat().st_size > _MOST_BYTES:
        raise UsageError(f"{path} must be a file of at most {_MOST_BYTES >> 20} MB.")
    return path.read_bytes()


def _examiner_text(path: Path) -> ExaminerText:
    if not path.exists():
        return ExaminerText()
    try:
        return msgspec.convert(tomllib.loads(_content(path).decode("utf-8-sig")), ExaminerText)
    except (ValueError, msgspec.ValidationError) as error:
        fields = ", ".join(ExaminerText.__struct_fields__)
        raise UsageError(
            f"{EXAMINER_FILE} cannot be read: {error}. "
            f"It is TOML in UTF-8, with text for: {fields}."
        ) from error


def _logo(path: Path) -> str:
    if path.suffix.lower() not in _IMAGES:
        raise UsageError(f"The logo {path.name} must be PNG, JPEG or SVG.")
    return f"data:{_IMAGES[path.suffix.lower()]};base64,{base64.b64encode(_content(path)).decode()}"


def _templates(folder: Path) -> dict[str, str]:
    names = sorted(path.name for path in REPORT_TEMPLATES.iterdir())
    found = {n: _content(folder / n).decode("utf-8-sig") for n in names if (folder / n).exists()}
    if not found:
        raise UsageError(f"{folder} holds no template. These can be replaced: {', '.join(names)}.")
    return found
