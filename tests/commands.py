"""Running the command line in tests."""

import json

from click.testing import CliRunner

from forensic_ids.cli.main import main


def fids(*arguments, exits=0):
    """Run a command in this process, and check its exit code."""
    result = CliRunner().invoke(main, [str(part) for part in arguments], catch_exceptions=False)
    assert result.exit_code == exits, result.output
    return result


def fids_json(*arguments, exits=0):
    return json.loads(fids(*arguments, "--json", exits=exits).stdout)


def new_case(folder, *evidence, examiner="Examiner"):
    fids("case", "init", folder, "--id", "2027-001", "--examiner", examiner)
    if evidence:
        fids("evidence", "add", *evidence, "--case", folder)
    return folder
