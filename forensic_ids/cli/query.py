"""The command that puts a question to the case in SQL."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from forensic_ids.cli.common import MOST_ROWS, Outcome, command
from forensic_ids.cli.terminal import say_written
from forensic_ids.errors import UsageError
from forensic_ids.wording import counted

if TYPE_CHECKING:
    from forensic_ids.api.case import Case


@command(
    "query",
    example="""fids query
fids query "SELECT query, count(*) FROM dns GROUP BY ALL ORDER BY 2 DESC"
fids query "FROM http WHERE src_ip = '10.0.0.5'" -o requests.csv""",
)
@click.argument("sql", required=False)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help="Write every row to a new .csv, .parquet or .jsonl file, on the record unless the "
    "case is read-only.",
)
@click.option(
    "--rows",
    type=click.IntRange(0, 100_000),
    default=MOST_ROWS,
    metavar="N",
    help=f"How many rows to show. Default: {MOST_ROWS}. --json and -o give all.",
)
def query(case: "Case", sql: str | None, output: Path | None, rows: int) -> Outcome:
    """Ask the questioned evidence anything, in read-only SQL.

    With no SQL, list the views, their columns and examples.
    """
    from forensic_ids.cli.query_views import show_rows, show_views

    if sql is None:
        if output:
            raise UsageError("Give the SQL whose result -o is to write.")
        views = case.views()
        return Outcome(views, lambda: show_views(views))
    if output:
        made = case.export_query(sql, output)
        what = counted(made.rows, "row")
        return Outcome(made, lambda: say_written(what, made.path, made.sha256, made.notes))
    asked = case.prepare_query(sql)
    return Outcome(asked.json(), lambda: show_rows(asked.preview(rows), asked.views.notes()))
