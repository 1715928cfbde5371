"""`fids validate`."""

from typing import TYPE_CHECKING

import click

from forensic_ids.cli.common import Outcome, command, scheduler_option

if TYPE_CHECKING:
    from forensic_ids.api.case import Case


@command("validate", example="fids validate\nfids validate --scheduler tcp://127.0.0.1:8786")
@click.option("--synthesizer", metavar="NAME", help="The generator. Default: as in case.toml.")
@click.option("--seed", type=int, metavar="N", help="The first seed. Default: as in case.toml.")
@click.option(
    "--model", metavar="ID", help="The model to study. Default: the first that judges an exhibit."
)
@scheduler_option
def validate(
    case: "Case",
    synthesizer: str | None,
    seed: int | None,
    model: str | None,
    scheduler: str | None,
) -> Outcome:
    """Study how well the method works on the reference, and where it fails.

    The [validation] table of case.toml sets the study's size. A study that was stopped resumes.
    """
    from forensic_ids.cli.study_view import show_study

    result = case.validate(synthesizer=synthesizer, seed=seed, model=model, scheduler=scheduler)
    return Outcome(result, lambda: show_study(result))
