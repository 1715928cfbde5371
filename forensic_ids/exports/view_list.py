"""The views that a query can read, with their sizes and columns."""

from dataclasses import dataclass

from forensic_ids.casework.analysis import Analysis, how_to_analyse
from forensic_ids.casework.querying import VIEWS, Views
from forensic_ids.database import Database
from forensic_ids.exports.queries import on_views
from forensic_ids.traffic.view_guide import EXAMPLES, FUNCTIONS, column_meaning, view_meaning
from forensic_ids.wording import listed


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    meaning: str


@dataclass(frozen=True)
class View:
    name: str
    meaning: str
    rows: int
    columns: list[Column]


@dataclass(frozen=True)
class ViewList:
    """`examples` holds SQL by the question that it answers."""

    views: list[View]
    functions: dict[str, str]
    examples: dict[str, str]
    notes: list[str]


def list_views(analysis: Analysis) -> ViewList:
    lacking = Views(analysis, VIEWS).lacking()
    views = Views(analysis, [it for it in VIEWS if it not in lacking])
    notes = views.notes()
    if lacking:
        notes.append(
            f"The latest analysis was made by an earlier release, and lacks "
            f"{listed(lacking, 20)}. {how_to_analyse(analysis.workspace)}"
        )
    described = on_views(views, lambda db: [_described(db, it) for it in views.names])
    return ViewList(described, FUNCTIONS, EXAMPLES, notes)


def _described(db: Database, view: str) -> View:
    rows = db.sql(f"FROM {view}")
    columns = [
        Column(name, str(kind).replace(" WITH TIME ZONE", "TZ"), column_meaning(view, name))
        for name, kind in zip(rows.columns, rows.types, strict=True)
    ]
    return View(view, view_meaning(view), rows.count("*").fetchall()[0][0], columns)
