"""The rows of a query, and the list of views, as the terminal shows them."""

import re
import shutil
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from forensic_ids.cli.terminal import heading, printable, say, table
from forensic_ids.exports.query_values import NUMBERS
from forensic_ids.wording import counted, defanged

if TYPE_CHECKING:
    from forensic_ids.exports.queries import Preview
    from forensic_ids.exports.view_list import ViewList

_LONGEST_CELL = 300
# A computed column does not say what it holds, so each word is judged by its looks.
_LINK = re.compile(r"[.。][^\W\d_]|://|@|\\\\|(?i:https?:)|\d(\.\d+){3}(:\d+)?/(?!\d\d?$)")


def show_rows(result: "Preview", notes: Sequence[str]) -> None:
    whole = [list(map(_cell, row, result.types)) for row in result.rows]
    rows = [
        [it if len(it) <= _LONGEST_CELL else it[:_LONGEST_CELL] + "…" for it in row]
        for row in whole
    ]
    width = sum(max(map(len, it)) + 2 for it in zip(result.columns, *rows, strict=True))
    if rows and sys.stdout.isatty() and width > shutil.get_terminal_size().columns:
        for row in rows:
            table([], zip(result.columns, row, strict=True))
            say()
    else:
        table(result.columns, rows, [n for n, it in enumerate(result.types) if it in NUMBERS])
        say()
    if len(rows) < result.count:
        shown = f"The first {len(rows):,} of {counted(result.count, 'row')}."
        say(f"{shown} For more, use --rows N, --json or -o FILE.")
    else:
        say(f"{counted(result.count, 'row')}.")
    if rows != whole:
        say(f"Values are cut after {_LONGEST_CELL} characters. --json and -o give them whole.")
    for note in notes:
        say(note)


def _cell(value: object, kind: str = "") -> str:
    if value is None:
        return "-"
    if isinstance(value, list):
        return f"[{', '.join(map(_cell, value))}]"
    if isinstance(value, dict):
        return (
            "{" + ", ".join(f"{printable(name)}: {_cell(it)}" for name, it in value.items()) + "}"
        )
    if not isinstance(value, str):
        return str(value).lower()
    if kind.startswith("timestamp"):
        return value.replace("T", " ").replace(".000000", "").replace("Z", " UTC")
    words = value[: _LONGEST_CELL + 1].split(" ")
    return printable(" ".join(defanged(it) if _LINK.search(it) else it for it in words))


def show_views(listing: "ViewList") -> None:
    """Columns that most views share are given once."""
    every = [(it.name, it.type, it.meaning) for view in listing.views for it in view.columns]
    common = [it for it in dict.fromkeys(every) if every.count(it) > len(listing.views) / 2]
    say("Columns of most views", "bold")
    table([], common)
    for view in listing.views:
        columns = [(it.name, it.type, it.meaning) for it in view.columns]
        heading(f"{view.name}: {counted(view.rows, 'row')}")
        say(view.meaning, indent=2)
        if shared := [it[0] for it in columns if it in common]:
            say(f"It has {', '.join(shared)}, and:", indent=2)
        table([], [it for it in columns if it not in common], indent=4)
    heading("Functions, beside DuckDB's own")
    table([], listing.functions.items())
    heading("Examples")
    for question, sql in listing.examples.items():
        say(question, indent=2)
        click.echo(f'    fids query "{sql}"')  # on one line, so that it can be pasted
    heading("Rows in this case")
    say(", ".join(f"{it.name} {it.rows:,}" for it in listing.views), indent=2)
    for note in listing.notes:
        say(note)
