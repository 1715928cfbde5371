"""Checking that this installation can do its work."""

import importlib
import os
import platform
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from forensic_ids.custody.software import installed, source_digest
from forensic_ids.errors import NotPossibleError
from forensic_ids.ledger.home import user_home
from forensic_ids.resources import CASE_TEMPLATE, REPORT_TEMPLATES

_MODULES = {
    "cryptography": "cryptography.x509",
    "sqlalchemy": "sqlalchemy",
    "numpy": "numpy",
    "pyarrow": "pyarrow.parquet",
    "pandas": "pandas",
    "numba": "numba",
    "duckdb": "duckdb",
    "scikit-learn": "sklearn.ensemble",
    "xgboost": "xgboost",
    "shap": "shap",
    "matplotlib": "matplotlib.figure",
    "pyhanko": "pyhanko.sign",
}
_EXTRAS = {"sdv": "sdv", "dask": "distributed"}


@dataclass(frozen=True)
class Diagnosis:
    """fids cannot do its main job without a part that is `needed`."""

    part: str
    works: bool
    needed: bool
    detail: str


def doctor() -> list[Diagnosis]:
    """Load each part of the installation, and say which work."""
    checks: list[tuple[str, bool, Callable[[], str]]] = [
        ("fids", True, _own_files),
        ("source digest", True, source_digest),
        ("key folder", True, _key_folder),
        *((name, True, partial(_library, name)) for name in _MODULES),
        ("PDF", False, _pdf),
        *((f"{extra} extra", False, partial(_extra, extra)) for extra in _EXTRAS),
    ]
    found = []
    for part, needed, check in checks:
        try:
            with warnings.catch_warnings(action="ignore"):
                found.append(Diagnosis(part, True, needed, check()))
        except Exception as error:  # a broken library can raise anything on import
            found.append(Diagnosis(part, False, needed, str(error)))
    return found


def _own_files() -> str:
    for path in (CASE_TEMPLATE / "case.toml", REPORT_TEMPLATES / "report.html"):
        if not path.is_file():
            raise NotPossibleError(f"{path} is missing. Install fids again.")
    return f"{installed('forensic-ids')}, on Python {platform.python_version()}"


def _key_folder() -> str:
    home = user_home()
    if not os.access(next(path for path in (home, *home.parents) if path.exists()), os.W_OK):
        raise NotPossibleError(f"{home} cannot be written. Set FIDS_HOME to another folder.")
    return str(home)


def _library(name: str) -> str:
    importlib.import_module(_MODULES[name])
    return str(installed(name))


def _pdf() -> str:
    from forensic_ids.reporting.typesetting import pdf_library

    pdf_library().HTML(string="<p>fids</p>").write_pdf()
    return f"weasyprint {installed('weasyprint')}"


def _extra(extra: str) -> str:
    if version := installed(_EXTRAS[extra]):
        return version
    raise NotPossibleError(f"Not installed. In the fids checkout: pip install '.[{extra}]'")
