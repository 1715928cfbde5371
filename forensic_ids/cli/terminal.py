"""Calm, aligned output. Text from evidence is never taken for markup or control codes."""

import io
import shutil
import sys
import textwrap
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click
from rich.cells import cell_len
from rich.console import Console

from forensic_ids.progress import Watcher
from forensic_ids.wording import visible

_WIDEST = 110


def printable(value: object) -> str:
    """The text with control, direction and unencodable characters spelled out."""
    return visible(str(value), kept="")


def spell_out_what_cannot_be_encoded() -> None:
    """On Windows, output to a file or a pipe is in a code page that lacks most characters."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def say(text: object = "", style: str | None = None, indent: int = 0) -> None:
    """Print one paragraph: wrapped on a terminal, and as one line in a pipe."""
    margin = " " * indent
    lines = [margin + printable(text)]
    if sys.stdout.isatty():
        lines = textwrap.wrap(
            lines[0],
            min(shutil.get_terminal_size().columns, _WIDEST),
            subsequent_indent=margin + ("  " if lines[0].lstrip().startswith("- ") else ""),
            break_long_words=False,
            break_on_hyphens=False,
        )
    _write("\n".join(lines), style)


def heading(text: str) -> None:
    say()
    say(text, "bold")


def say_written(what: str, path: Path, sha256: str, notes: Iterable[str] = ()) -> None:
    for line in (f"Wrote {what} to {path}.", f"SHA-256 {sha256}", *notes):
        say(line)


def table(
    columns: Sequence[str],
    rows: Iterable[Sequence[object]],
    right: Collection[int] = (),
    indent: int = 2,
) -> None:
    """Print aligned columns, under their names if any. No cell is ever cut."""
    lines = [[_cell(value) for value in row] for row in ([columns, *rows] if columns else rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        cells = []
        for position, (text, width) in enumerate(zip(line, widths, strict=True)):
            padding = " " * (width - cell_len(text))
            cells.append(padding + text if position in right else text + padding)
        style = "dim" if columns and number == 0 else None
        _write(" " * indent + "  ".join(cells).rstrip(), style)


def _cell(value: object) -> str:
    return "-" if value is None else printable(value)


def _write(text: str, style: str | None) -> None:
    if style:
        Console().print(
            text, style=style, markup=False, emoji=False, highlight=False, soft_wrap=True
        )
    else:
        click.echo(text)


@contextmanager
def watching() -> Iterator[Watcher]:
    """Show progress on standard error: a bar on a terminal, else a line for each task."""
    if not sys.stderr.isatty():
        started: set[str] = set()

        def announce(title: str, share: float) -> None:
            if title not in started:
                started.add(title)
                click.echo(printable(title), err=True)

        yield announce
        return

    from rich import progress

    bars = progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
    )
    tasks: dict[str, progress.TaskID] = {}

    def draw(title: str, share: float) -> None:
        if title not in tasks:
            bars.start()
            tasks[title] = bars.add_task(printable(title), total=1)
        bars.update(tasks[title], completed=share)
        if share >= 1:
            bars.remove_task(tasks.pop(title))
            if not tasks:
                bars.stop()  # so that a passphrase prompt is not drawn over

    try:
        yield draw
    finally:
        bars.stop()
