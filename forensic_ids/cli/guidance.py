"""Commands that show the way: `demo`, `status`, `doctor` and `completion`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from forensic_ids.cli.common import Outcome, command
from forensic_ids.cli.reports import show_issued
from forensic_ids.cli.terminal import heading, say, table
from forensic_ids.errors import NotPossibleError
from forensic_ids.progress import Watcher

if TYPE_CHECKING:
    from forensic_ids.api.case import Case


@command("demo", example="fids demo\nfids demo my-demo", on_case=False)
@click.argument("folder", metavar="[DIR]", type=click.Path(path_type=Path), default="demo-case")
def demo(folder: Path, watcher: Watcher) -> Outcome:
    """Run the whole job on simulated traffic. DIR becomes the case."""
    from forensic_ids.api.demo import demo
    from forensic_ids.cli.incident_views import show_story
    from forensic_ids.findings.story import story
    from forensic_ids.simulation.intrusion import STAGES
    from forensic_ids.simulation.office import machine_name

    done = demo(folder, watcher=watcher)
    findings, victim = done.analysis.findings, done.planted[0].src_ip
    first = done.analysis.incidents[0]

    def show() -> None:
        heading(f"The simulated intrusion on {machine_name(victim)} ({victim})")
        rows = [
            (
                f"{it.first:%H:%M}",
                STAGES[it.kind],
                it.dst_ip,
                ", ".join(done.found_as(it)) or "not found",
            )
            for it in done.planted
        ]
        table(("UTC", "Stage", "Other host", "Found as"), rows)
        heading("What fids puts first")
        by_id = {it.id: it for it in findings}
        show_story(first, story(first, by_id, len(first.findings)), by_id)
        say()
        show_issued(done.report)
        say(done.verification.verdict)
        say()
        say(f"Next: open the report, or try `fids explain {first.id} --case {folder}`")

    paths = {"html": done.report.html, "pdf": done.report.pdf}
    found = {"findings": findings, "incidents": done.analysis.incidents}
    data = {"case": done.case, **paths, "planted": done.planted, **found}
    return Outcome(data, show, done.verification.exit_code)


@command("status", example="fids status")
def status(case: "Case") -> Outcome:
    """Show where the case stands, and the next step."""
    state = case.status()

    def show() -> None:
        say(f"Case {state.id}" + " (closed)" * state.closed, "bold")
        found = ", ".join(f"{count:,} {name}" for name, count in state.findings.items() if count)
        unknown = "withheld" if state.analysis == "withheld" else "none"
        why = f": {state.outdated_because}" * bool(state.outdated_because)
        rows = [
            ("Folder", state.folder),
            ("Examiners", ", ".join(state.examiners)),
            ("Ledger entries", f"{state.entries:,}"),
            ("Exhibits", f"{state.exhibits:,}"),
            *(("" if n else "Collections", line) for n, line in enumerate(state.collections)),
            ("Analysis", state.analysis + why),
            ("Findings", f"{found}; {state.reviewed:,} reviewed" if found else unknown),
            ("Validation studies", state.validation_studies),
            ("Report", state.report),
            *(("", path) for path in state.report_files if path.endswith((".html", ".pdf"))),
        ]
        table((), rows)
        if state.withheld:
            say(
                f"This bundle withholds {state.withheld:,} files: the exhibits, and all that could "
                "reveal them. `fids log` shows its ledger."
            )
        say(f"Next: {state.next_step}")

    return Outcome(state, show)


@command("doctor", example="fids doctor", on_case=False)
def doctor(watcher: Watcher) -> Outcome:
    """Check the installation."""
    from forensic_ids.api.installation import doctor

    found = doctor()
    broken = [each for each in found if each.needed and not each.works]

    def show() -> None:
        states = ("ok" if it.works else "BROKEN" if it.needed else "absent" for it in found)
        table((), [(it.part, s, it.detail) for it, s in zip(found, states, strict=True)], indent=0)
        say()
        say("Some parts that fids needs are broken." if broken else "fids is ready.", "bold")

    data = {"ok": not broken, "parts": found}
    return Outcome(data, show, NotPossibleError.exit_code if broken else 0)


@command("completion", example='eval "$(fids completion bash)"', on_case=False)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str, watcher: Watcher) -> Outcome:
    """Print the script that makes a shell complete fids commands."""
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer
    root = click.get_current_context().find_root().command
    script = completer(root, {}, "fids", "_FIDS_COMPLETE").source()
    return Outcome({"script": script}, lambda: click.echo(script))
