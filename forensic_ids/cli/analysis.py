"""`fids analyze`, `fids model`, and the exports of flows, rows and models."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from forensic_ids.cli.common import Outcome, command, output_option, scheduler_option
from forensic_ids.cli.terminal import heading, say, say_written
from forensic_ids.errors import NotPossibleError
from forensic_ids.wording import counted

if TYPE_CHECKING:
    from forensic_ids.api.case import Case
    from forensic_ids.exports.results import Exported

_model_option = click.option("--model", metavar="ID", help="Which model. Default: the first.")
_override_option = click.option(
    "--override-privacy",
    is_flag=True,
    help="Include synthetic rows that fail the privacy audit. The ledger records this.",
)


@command("analyze", example="fids analyze\nfids analyze --synthesizer ctgan --seed 7")
@click.option("--synthesizer", metavar="NAME", help="The generator. Default: copula-tree.")
@click.option("--seed", type=int, metavar="N", help="The seed of all random choices. Default: 0.")
@click.option(
    "--details", is_flag=True, help="Also show how each exhibit was read, and the models."
)
@scheduler_option
def analyze(
    case: "Case", synthesizer: str | None, seed: int | None, details: bool, scheduler: str | None
) -> Outcome:
    """Read the evidence, train on any reference, and say what happened."""
    from forensic_ids.cli.analysis_view import show_analysis
    from forensic_ids.findings.records import without_stand_in_dates

    result = case.analyze(synthesizer=synthesizer, seed=seed, scheduler=scheduler)
    code = NotPossibleError.exit_code if result.incomplete else 0
    data = replace(result, findings=list(map(without_stand_in_dates, result.findings)))
    return Outcome(data, lambda: show_analysis(result, details), code)


@command("import", example="fids model import detector.zip --trust 3f9a…")
@click.argument("package", type=click.Path(path_type=Path))
@click.option("--trust", metavar="FINGERPRINT", help="The key that must have signed the package.")
def import_model(case: "Case", package: Path, trust: str | None) -> Outcome:
    """Take in a model that another case exported."""
    origin = case.import_model(package, trust=trust)

    def show() -> None:
        say(f"Imported the model of case {origin.case_id}, signed by {origin.examiner}.")
        say(f"Key: {origin.fingerprint}")
        if not trust:
            say("Nothing here shows whose key that is: compare it with one that you were given.")
        say("Next: fids analyze")

    return Outcome(origin, show)


@command("flows", example="fids export flows -o flows.csv\nfids export flows E002 -o e002.parquet")
@click.argument("exhibits", metavar="[EXHIBIT]...", nargs=-1)
@output_option
def export_flows(case: "Case", exhibits: tuple[str, ...], output: Path) -> Outcome:
    """One row for each questioned flow, with its verdict, as .csv or .parquet."""
    exported = case.export_flows(output, *exhibits)
    hint = "" if exported.rows or exhibits else "To export a reference exhibit's flows, name it."
    return _written(exported, counted(exported.rows, "flow"), hint)


@command("connections", example="fids export connections -o connections.csv")
@click.argument("exhibits", metavar="[EXHIBIT]...", nargs=-1)
@output_option
def export_connections(case: "Case", exhibits: tuple[str, ...], output: Path) -> Outcome:
    """One row for each questioned connection, counted once, as .csv or .parquet."""
    exported = case.export_connections(output, *exhibits)
    hint = "" if exported.rows or exhibits else "To export those of a reference exhibit, name it."
    return _written(exported, counted(exported.rows, "connection"), hint)


@command("synthetic", example="fids export synthetic -o synthetic.csv")
@output_option
@_model_option
@_override_option
def export_synthetic(
    case: "Case", output: Path, model: str | None, override_privacy: bool
) -> Outcome:
    """The synthetic rows that pass the privacy audit, as .csv or .parquet."""
    exported = case.export_synthetic(output, model=model, override_privacy=override_privacy)
    return _written(exported, counted(exported.rows, "synthetic row"))


@command("model", example="fids export model -o detector.zip")
@output_option
@_model_option
@_override_option
def export_model(case: "Case", output: Path, model: str | None, override_privacy: bool) -> Outcome:
    """A signed package with the model, for `fids model import` in another case."""
    exported = case.export_model(output, model=model, override_privacy=override_privacy)
    return _written(exported, f"the model and {exported.rows:,} synthetic rows")


def _written(exported: "Exported", content: str, hint: str = "") -> Outcome:
    def show() -> None:
        say_written(content, exported.path, exported.sha256, filter(None, [hint]))
        if exported.left_out:
            heading("Classes left out")
        for name, reason in exported.left_out.items():
            say(f"- {name}: {reason}.", indent=2)

    return Outcome(exported, show)
