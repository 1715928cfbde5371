"""`fids verify` and `fids timestamp`."""

from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from forensic_ids.cli.common import Outcome, command, output_option
from forensic_ids.cli.terminal import heading, say, table
from forensic_ids.errors import UsageError
from forensic_ids.grouping import grouped
from forensic_ids.progress import Watcher
from forensic_ids.wording import counted, ranges

if TYPE_CHECKING:
    from forensic_ids.audit.environments import Environment
    from forensic_ids.audit.results import StepReplay, Verification

_FILE = click.Path(path_type=Path)
_MOST_LINES, _MOST_LISTED = 20, 100
_VERSION_WIDTH = 32
_ANSWERS = {True: ("yes", "green"), False: ("NO", "bold red"), None: ("not established", "yellow")}


@command(
    "verify",
    example="fids verify case\n"
    "fids verify case.zip --trust examiner.pem --checkpoint report.pdf --replay",
    on_case=False,
)
@click.argument("path", required=False, type=_FILE)
@click.option(
    "--trust",
    multiple=True,
    metavar="FINGERPRINT-OR-CERT",
    help="The examiner's key, or a laboratory's CA, as you got it from elsewhere.",
)
@click.option(
    "--checkpoint",
    multiple=True,
    type=_FILE,
    metavar="FILE",
    help="A checkpoint or earlier report.",
)
@click.option("--replay", is_flag=True, help="Run every analysis step again, and compare.")
@click.option(
    "--tsa-cert",
    multiple=True,
    type=_FILE,
    metavar="FILE",
    help="The certificate of a timestamp authority that you trust, or of its CA.",
)
@click.option(
    "--evidence", multiple=True, type=_FILE, help="Where to look for exhibits registered in place."
)
@click.option("--case", "folder", type=_FILE, metavar="DIR", help="The same as PATH.")
def verify(watcher: Watcher, path: Path | None, folder: Path | None, **options: Any) -> Outcome:
    """Check a case, bundle, report or checkpoint. Needs no key, and writes nothing."""
    from forensic_ids.api import verification

    if path and folder:
        raise UsageError("Give PATH or --case, not both.")
    result = verification.verify(path or folder, watcher=watcher, **options)
    return Outcome(result, lambda: _show(result), result.exit_code)


def _show(result: "Verification") -> None:
    if result.case_id is not None:
        say(f"Case {result.case_id}", "bold")
    if result.head:
        say(f"Head after entry {result.entries}: {result.head}")
    for examiner in result.examiners:
        revoked = " (revoked)" if examiner.revoked else ""
        say(f"Key of {examiner.name}: {examiner.fingerprint}{revoked}")
    if result.replay:
        _show_replay(result.replay)
    say()
    for name, check in result.checks.items():
        answer, style = _ANSWERS[check.holds]
        if name == "complete" and check.holds and result.complete_through != result.entries:
            answer, style = f"through entry {result.complete_through} only", "yellow"
        say(f"{name.capitalize():<12} {answer}", style)
        for text in [] if check.problems or check.unchecked else [check.summary]:
            say(text, indent=2)
        for text in check.problems + check.unchecked[:_MOST_LISTED]:
            say(f"- {text}", indent=2)
        if more := len(check.unchecked[_MOST_LISTED:]):
            say(f"- {more:,} more are not checked; --json names them.", indent=2)
    for title, names in (
        ("Remarks", result.remarks),
        ("Withheld from this bundle", result.withheld),
        ("Not part of the record, and not checked", result.not_in_record),
        ("Scratch files of a running or interrupted command; no step reads them", result.leftovers),
    ):
        if names:
            heading(title)
        shown = names[:_MOST_LISTED] if names is result.withheld else names
        for name in shown:
            say(name, indent=2)
        if len(shown) < len(names):
            say(f"{len(names) - len(shown):,} more are in its withheld.txt.", indent=2)
    for environment in result.environments:
        _show_environment(environment, result.kind)
    say()
    say(result.verdict, "bold" if result.ok else "bold red")


def _show_environment(environment: "Environment", kind: str) -> None:
    first, last = environment.entries[0], environment.entries[-1]
    heading(f"To check entries {first} to {last}, replay them in their own environment")
    say(f"They were made by {environment.description}.", indent=2)
    folder = "BUNDLE/data" if kind == "bundle" else "CASE"
    export = f"fids export environment --entry {first} -o environment.txt --case {folder}"
    lines = [export, *environment.instructions("environment.txt")]
    for number, line in enumerate(
        ["Unzip the bundle into BUNDLE."] * (kind == "bundle") + lines, 1
    ):
        say(f"{number}. {line}", indent=2)


def _show_replay(steps: list["StepReplay"]) -> None:
    heading("Replay")
    words = {"identical": "identical bytes"}
    rows = []
    for name, run in groupby(steps, lambda step: step.step):
        found = [
            (step.seq, output, words.get(match, match))
            for step in run
            for output, match in step.outputs.items() or [("-", "not replayed")]
        ]
        if len(found) <= _MOST_LINES:
            rows += [(str(seq), name, output, result) for seq, output, result in found]
            continue
        for result, seqs in grouped((result, seq) for seq, _, result in found).items():
            rows.append((ranges(seqs), name, counted(len(seqs), "output"), result))
    table(("Entry", "Step", "Output", "Result"), rows, right={0})
    say()
    versions = {
        (name, step.recorded_versions.get(name, "-"), step.present_versions.get(name, "-"))
        for step in steps
        for name in step.recorded_versions | step.present_versions
    }
    rows_of_versions = ([text[:_VERSION_WIDTH] for text in row] for row in sorted(versions))
    table(("Software", "Recorded", "Present"), rows_of_versions)


@command(
    "timestamp",
    example="fids timestamp checkpoint.json --request -o checkpoint.tsq\n"
    "fids timestamp checkpoint.json --reply checkpoint.tsr -o stamped.json",
    on_case=False,
)
@click.argument("path", metavar="FILE", type=_FILE)
@click.option("--url", help="Ask the timestamp authority at this address.")
@click.option("--request", is_flag=True, help="Write a request, to take to an authority.")
@click.option("--reply", type=_FILE, metavar="FILE", help="The authority's reply to that request.")
@output_option
def timestamp(
    watcher: Watcher, path: Path, url: str | None, request: bool, reply: Path | None, output: Path
) -> Outcome:
    """Timestamp a copy of a checkpoint or PDF report (RFC 3161)."""
    from forensic_ids.api import verification
    from forensic_ids.custody.names import as_text

    if [bool(url), request, bool(reply)].count(True) != 1:
        raise UsageError("Give one of --url, --request and --reply.")
    written = verification.timestamp(path, output, url=url, reply=reply)
    then = "Bring the authority's reply back with --reply." if request else "It has a timestamp."
    return Outcome({"path": as_text(written)}, lambda: say(f"Wrote {output}. {then}"))
