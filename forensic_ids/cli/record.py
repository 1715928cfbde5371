"""The commands that keep and check the record."""

import click

from forensic_ids.cli import case, evidence, log, verify

_evidence = click.Group(
    "evidence",
    evidence.COMMANDS,
    help="Take evidence into custody, and record what becomes of it.",
    epilog="\b\nExample:\n  fids evidence add capture.pcap",
)

COMMANDS: list[click.Command] = [case.group, _evidence, log.log, verify.verify, verify.timestamp]
EXPORTS: list[click.Command] = []
