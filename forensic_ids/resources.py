"""Where the shipped templates are: inside the package in a wheel, beside it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_HOME = _PACKAGE if (_PACKAGE / "case_template").is_dir() else _PACKAGE.parent

CASE_TEMPLATE = _HOME / "case_template"
REPORT_TEMPLATES = _HOME / "templates"

OWN_FOLDERS = {"": _PACKAGE, "case_template": CASE_TEMPLATE, "templates": REPORT_TEMPLATES}
"""All of fids's own files, by the place that each folder has in a wheel."""
