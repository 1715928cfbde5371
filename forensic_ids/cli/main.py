"""The `fids` command."""

import click

from forensic_ids.cli import analysis, findings, guidance, record, reports, study

_FAMILIES = (record, analysis, findings, study, reports, guidance)

export = click.Group(
    "export",
    [made for family in _FAMILIES for made in family.EXPORTS],
    help="Write something from the case to a file, on the record.",
    epilog="\b\nExample:\n  fids export flows -o flows.csv",
)


@click.group(
    "fids",
    commands=[export, *(made for family in _FAMILIES for made in family.COMMANDS)],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="""\b
Example:
  fids case init case --id 2027-001 --examiner "Examiner"
  fids evidence add capture.pcap --case case
  fids analyze --case case
  fids report --case case
  fids verify case""",
)
@click.version_option(package_name="forensic-ids")
def main() -> None:
    """Network forensics with a record that a third party can check and recompute."""
