"""The `fids` command, and the tree of its subcommands."""

import click

from forensic_ids.cli import (
    analysis,
    case,
    custody,
    evidence,
    explain,
    findings,
    guidance,
    handover,
    hosts,
    indicators,
    keys,
    labels,
    log,
    query,
    reports,
    reviewing,
    study,
    verify,
)


def _group(name: str, help: str, example: str, *commands: click.Command) -> click.Group:
    return click.Group(name, commands, help=help, epilog=f"\b\nExample:\n  fids {name} {example}")


_GROUPS = [
    _group(
        "case",
        "Make, checkpoint and close a case.",
        "init case --id 2027-001",
        *(
            case.init,
            case.checkpoint,
            case.note,
            case.correct,
            case.resume,
            case.close,
            case.reopen,
        ),
    ),
    _group(
        "evidence",
        "Take evidence into custody, and record what becomes of it.",
        "add capture.pcap",
        *(evidence.add, evidence.list_, evidence.set_, custody.show),
        *(custody.transfer, custody.access, custody.dispose, custody.locate),
    ),
    _group(
        "key",
        "Keep examiners' keys, and say who may sign in a case.",
        "backup -o key.p12",
        *(keys.list_, keys.new, keys.import_, keys.backup, keys.certificate),
        *(keys.enrol, keys.revoke, keys.replace),
    ),
    _group(
        "finding",
        "Record a finding of your own.",
        'add --title "The first login" --records E001:607',
        reviewing.add_finding,
    ),
    _group(
        "indicators",
        "Seek known addresses, domains, URLs, file hashes and fingerprints.",
        'add iocs.csv --source "CERT advisory of 2 March"',
        *(indicators.add, indicators.list_, indicators.withdraw),
    ),
    _group("model", "Use a model from another case.", "import detector.zip", analysis.import_model),
    _group(
        "export",
        "Write something from the case to a file, on the record.",
        "flows -o flows.csv",
        *(handover.bundle, handover.environment, handover.ledger, handover.case_uco),
        *(analysis.export_connections, analysis.export_flows),
        *(analysis.export_synthetic, analysis.export_model),
        *(findings.export_findings, findings.export_timeline, findings.export_packets),
        *(hosts.export_file, indicators.export_indicators),
    ),
]


@click.group(
    "fids",
    commands=[
        *(*_GROUPS, log.log, verify.verify, verify.timestamp, analysis.analyze, explain.explain),
        *(
            hosts.hosts,
            query.query,
            findings.findings,
            labels.label,
            reviewing.review,
            study.validate,
            reports.report,
        ),
        *(guidance.demo, guidance.status, guidance.doctor, guidance.completion),
    ],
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
