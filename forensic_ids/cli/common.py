"""What every command shares: `--json`, `--debug`, `--case`, and exit codes."""

import atexit
import functools
import gc
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from forensic_ids.cli.terminal import printable, say, spell_out_what_cannot_be_encoded, watching
from forensic_ids.documents import to_json, without_controls
from forensic_ids.errors import FidsError, NotPossibleError, OutdatedWarning
from forensic_ids.interrupts import never_losing_interrupts

INTERRUPTED = 130
MOST_ROWS = 40
# At Python's thresholds, the collector walks a long ledger or list of findings many times.
_BETWEEN_COLLECTIONS = 20_000, 100

output_option = click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    required=True,
    help="The file to write. It must not exist.",
)
all_option = click.option(
    "--all", "everything", is_flag=True, help=f"Do not stop at {MOST_ROWS} rows of a kind."
)
reason_option = click.option("--reason", required=True, metavar="TEXT", help="Why.")
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run independent steps on this Dask cluster."
)


@dataclass(frozen=True)
class Outcome:
    """A command's result: `data` for `--json`, and `show` to print it for people.

    Data that may not fit in memory is an iterator over the parts of its JSON.
    """

    data: object
    show: Callable[[], None]
    exit_code: int = 0


def command(
    name: str, *, example: str, on_case: bool = True
) -> Callable[[Callable[..., Outcome]], click.Command]:
    """Make a command. The function gets `case`, an open `Case`, or else `watcher`."""

    def decorate(function: Callable[..., Outcome]) -> click.Command:
        @functools.wraps(function)
        def run(as_json: bool, debug: bool, case: Path | None = None, **options: Any) -> None:
            spell_out_what_cannot_be_encoded()
            gc.set_threshold(*_BETWEEN_COLLECTIONS)
            atexit.register(gc.freeze)  # or Python's last collections take half a second
            try:
                with _saying_if_outdated(as_json):
                    outcome = _call(function, on_case, case, options)
                if as_json:
                    for part in _as_json(outcome.data):
                        click.echo(part, nl=False)
                else:
                    outcome.show()
            except (click.ClickException, click.Abort, BrokenPipeError):
                raise
            except (Exception, KeyboardInterrupt) as error:
                if debug:
                    raise
                sys.exit(_fail(error, as_json))
            sys.exit(outcome.exit_code)

        lines = "\n".join(f"  {line}" for line in example.splitlines())
        made = click.command(name, epilog=f"\b\nExample:\n{lines}")(run)
        if on_case:
            made.params.append(
                click.Option(
                    ["--case"],
                    type=click.Path(path_type=Path),
                    metavar="PATH",
                    help="The case or bundle. Default: the one that holds the current folder.",
                )
            )
        made.params += [
            click.Option(["--json", "as_json"], is_flag=True, help="Print the result as JSON."),
            click.Option(["--debug"], is_flag=True, help="Show a traceback on an error."),
        ]
        return made

    return decorate


@contextmanager
def _saying_if_outdated(as_json: bool) -> Iterator[None]:
    """An OutdatedWarning leads the output, once. Other warnings are shown as usual."""
    show_other = warnings.showwarning

    def show(message: Warning | str, *details: Any) -> None:
        if not isinstance(message, OutdatedWarning):
            return show_other(message, *details)
        warnings.simplefilter("ignore", OutdatedWarning)
        if as_json:
            return click.echo(printable(message), err=True)
        say(message, "bold yellow")
        return say()

    with warnings.catch_warnings():
        warnings.simplefilter("always", OutdatedWarning)
        warnings.showwarning = show  # type: ignore[assignment]
        yield


def _as_json(data: object) -> Iterable[bytes]:
    return data if isinstance(data, Iterator) else [without_controls(to_json(data))]


def _call(
    function: Callable[..., Outcome], on_case: bool, folder: Path | None, options: dict[str, Any]
) -> Outcome:
    with never_losing_interrupts(), watching() as watcher:
        if not on_case:
            return function(watcher=watcher, **options)
        from forensic_ids.api.case import Case

        return function(case=Case(folder, watcher=watcher), **options)


def _fail(error: BaseException, as_json: bool) -> int:
    code = NotPossibleError.exit_code
    if isinstance(error, FidsError):
        message, code = str(error), error.exit_code
    elif isinstance(error, KeyboardInterrupt):
        message, code = "Interrupted. Run the command again to go on.", INTERRUPTED
    elif isinstance(error, OSError):
        message = f"{error}. Put that right, then run the command again."
    else:
        message = f"Unexpected {type(error).__name__}: {error}. Add --debug to see where."
    click.echo("Error: " + "\n".join(map(printable, message.split("\n"))), err=True)
    if as_json:
        click.echo(to_json({"error": printable(message), "exit_code": code}), nl=False)
    return code
