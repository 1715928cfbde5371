"""The commands that keep and check the record."""

import click

from forensic_ids.cli import case, custody, evidence, handover, keys, log, verify

_evidence = click.Group(
    "evidence",
    evidence.COMMANDS + custody.COMMANDS,
    help="Take evidence into custody, and record what becomes of it.",
    epilog="\b\nExample:\n  fids evidence add capture.pcap",
)

COMMANDS: list[click.Command] = [
    case.group,
    _evidence,
    keys.group,
    log.log,
    verify.verify,
    verify.timestamp,
]
EXPORTS: list[click.Command] = handover.EXPORTS
