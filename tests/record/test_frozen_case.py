"""A case of simulated data in format 1. Every release must verify it: never make it anew."""

import shutil
from pathlib import Path

import pytest

from tests.commands import fids, fids_json
from tests.record.forging import flip

FROZEN = Path(__file__).with_name("frozen")
FINGERPRINT = "99ab6ae96828efdc66d7d20a39b6cb56a628238fac57fc00ee637154b43f786b"
OUTSIDE_FACTS = (
    *("--trust", FINGERPRINT),
    *("--checkpoint", FROZEN / "checkpoint.json"),
    *("--tsa-cert", FROZEN / "authority.crt"),
)


@pytest.fixture
def case(tmp_path):
    shutil.unpack_archive(FROZEN / "case.zip", tmp_path)
    return tmp_path / "case"


def test_the_case_and_its_bundle_verify(case):
    for path, entries in ((case, 16), (FROZEN / "withheld.zip", 15)):
        result = fids_json("verify", path, *OUTSIDE_FACTS)
        assert result["entries"] == entries
        assert all(result[n] for n in ("intact", "signed", "trusted", "complete", "timestamped"))
    flip(case / "evidence/E001/office-10.20.0.0.pcap")
    fids("verify", case, exits=1)


@pytest.mark.parametrize("name", ["report-001.html", "report-001.pdf"])
def test_its_reports_verify_and_serve_as_checkpoints(case, name):
    assert fids_json("verify", case / "reports" / name)["intact"]
    assert fids_json("verify", case, "--checkpoint", case / "reports" / name)["complete"]


def test_its_custody_can_be_read(case):
    events = fids_json("evidence", "show", "E001", "--case", case)["events"]
    assert [event["summary"] for event in events] == ["Received", "Transferred"]
    assert "case-close" in fids("log", "--full", "--case", case).output


def test_its_findings_can_be_read(case):
    kinds = [it["kind"] for it in fids_json("findings", "--case", case)["findings"]]
    assert kinds == ["brute_force", *["anomaly"] * 3]
    assert "closed" in fids("status", "--case", case).stdout


def test_what_this_release_cannot_recompute_is_not_checked(case):
    result = fids_json("verify", case, "--replay", exits=3)
    assert result["problems"] == []
    assert "fids 0.1.0 made it" in result["unchecked"][0]
