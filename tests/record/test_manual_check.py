"""The very commands that docs/verifying.md gives."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.commands import fids, fids_json
from tests.record import forging
from tests.record.building import write
from tests.tools import need

MANUAL = Path(__file__).parents[2] / "docs" / "verifying.md"


def by_hand(case, fingerprint, scratch):
    need("sqlite3", "openssl", "sha256sum")
    script = "\n".join(re.findall(r"```sh\n(.*?)```", MANUAL.read_text(), re.DOTALL))
    environment = os.environ | {"FINGERPRINT": fingerprint, "TMPDIR": str(scratch)}
    return subprocess.run(
        ["sh", "-c", script], cwd=case, env=environment, capture_output=True, text=True
    )


def test_a_sound_case_passes(case, tmp_path, monkeypatch):
    second = fids_json("key", "new", "--examiner", "Second Examiner é")["fingerprint"]
    fids("key", "certificate", "--examiner", second, "-o", tmp_path / "second.pem")
    fids("key", "enrol", tmp_path / "second.pem", "--case", case)
    monkeypatch.setenv("FIDS_EXAMINER", "Second Examiner é")
    fids("evidence", "add", write(tmp_path / "a [1] 'é'", "x"), "--case", case)
    done = by_hand(case, forging.own_signer().fingerprint, tmp_path)
    head = fids_json("verify", case)["head"]
    assert done.stdout == f"8 entries; head {head}\nevery file is as recorded\nVerified OK\n"


@pytest.mark.parametrize(
    "tamper",
    [
        lambda case: forging.flip(case / "evidence/E001/flows.csv"),
        lambda case: forging.flip(next(case.glob("evidence/E002/*"))),
        lambda case: write(case / "evidence/E001/planted", "x"),
        lambda case: write(case / "evidence/E002/.hidden", "x"),
        lambda case: forging.sql(case, "DELETE FROM entries WHERE seq = 2"),
        lambda case: forging.sql(
            case, "UPDATE entries SET statement = statement || ' ' WHERE seq = 6"
        ),
    ],
    ids=["exhibit", "unnamed exhibit", "planted", "hidden", "removed entry", "edited entry"],
)
def test_tampering_fails(case, tmp_path, tamper):
    tamper(case)
    done = by_hand(case, forging.own_signer().fingerprint, tmp_path)
    assert done.returncode
    assert "FAILED" in done.stdout


def test_another_key_fails(case, tmp_path):
    assert "another key" in by_hand(case, "0" * 64, tmp_path).stdout
