"""`fids report`."""

from typing import TYPE_CHECKING, Any

import click

from forensic_ids.cli.common import Outcome, command
from forensic_ids.cli.terminal import say, table
from forensic_ids.errors import NotPossibleError

if TYPE_CHECKING:
    from forensic_ids.api.case import Case
    from forensic_ids.reporting.issuing import Issued


@command("report", example="fids report\nfids report --format pdf --pseudonymise")
@click.option("--format", "form", type=click.Choice(["html", "pdf", "both"]), help="Default: both.")
@click.option(
    "--pseudonymise",
    is_flag=True,
    help="Replace addresses with keyed pseudonyms, and leave out file names and free text.",
)
@click.option("--keep-text", is_flag=True, help="With --pseudonymise, keep the free text.")
@click.option(
    "--timestamp-url", "tsa", metavar="URL", help="Have this RFC 3161 authority timestamp the PDF."
)
def report(
    case: "Case", form: Any, pseudonymise: bool, keep_text: bool, tsa: str | None
) -> Outcome:
    """Write a signed report on the latest analysis.

    Case details come from case.toml, and your own words from examiner.toml.
    """
    issued = case.report(
        form or "both", pseudonymise=pseudonymise, keep_text=keep_text, timestamp_url=tsa
    )

    def show() -> None:
        show_issued(issued)
        if issued.unstated:
            fields = " and ".join(f"`{it}`" for it in issued.unstated)
            say(
                f"Page one states no {' and no '.join(issued.unstated)}. Write yours under "
                f"{fields} in the case's examiner.toml, and run `fids report` again.",
                "yellow",
            )
        say("Next: fids verify")

    return Outcome(issued, show, NotPossibleError.exit_code if form and issued.pdf_problem else 0)


def show_issued(issued: "Issued") -> None:
    say(f"Report {issued.number} is signed and on the record.", "bold")
    files = (("HTML", issued.html), ("Its signature", issued.signature), ("PDF", issued.pdf))
    table((), [(name, path) for name, path in files if path])
    say(f"Its {len(issued.attachments)} attachments, the full listings, are in the same folder.")
    if issued.pdf_problem:
        say(f"No PDF was made. {issued.pdf_problem}", "yellow")
    if issued.pdf_shortened:
        say(
            "The PDF leaves out some parts, and says so in their place. To have them printed, "
            "raise `most_pages` under [report] in case.toml.",
            "yellow",
        )
    if issued.spelled_out:
        say(
            f"No font here has these characters, so the PDF gives them as code points such as "
            f"[U+{ord(issued.spelled_out[0]):04X}]: {issued.spelled_out[:40]}. To have them "
            "printed, install a font that has them and run `fids report` again.",
            "yellow",
        )
