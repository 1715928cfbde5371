import shutil
import stat

import pytest

from forensic_ids.api.case import Case
from forensic_ids.ledger.home import demo_home
from tests.commands import fids, fids_json
from tests.record import forging
from tests.record.authorities import CA, PERSON, certify, openssl, pkcs12


def note(case, exits=0):
    return fids_json("case", "note", "text", "--case", case, exits=exits)


def test_a_key_is_never_used_under_another_name(empty, tmp_path):
    second = fids_json("case", "init", tmp_path / "b", "--examiner", "Second Examiner")
    assert second["fingerprint"] != Case(empty).fingerprint
    assert note(empty)["examiner"] == "Examiner"
    assert "Say who you are" in fids("case", "init", tmp_path / "c", exits=2).output


def test_the_demo_key_opens_no_other_case(tmp_path):
    demo = Case.create(tmp_path / "demo", examiner="Examiner", key_home=demo_home())
    assert Case.create(tmp_path / "real", examiner="Examiner").fingerprint != demo.fingerprint
    assert note(demo.folder)["key_id"] == demo.fingerprint


def test_a_passphrase_guards_the_key(tmp_path, monkeypatch):
    monkeypatch.setenv("FIDS_PASSPHRASE", "right")
    case = Case.create(tmp_path / "case", examiner="Examiner").folder
    note(case)
    monkeypatch.setenv("FIDS_PASSPHRASE", "other")
    assert "wrong" in note(case, exits=2)["error"]
    monkeypatch.delenv("FIDS_PASSPHRASE")
    assert "FIDS_PASSPHRASE" in note(case, exits=2)["error"]
    fids("verify", case)


def test_a_backup_restores_the_key(empty, tmp_path, home, monkeypatch):
    monkeypatch.setenv("FIDS_PASSPHRASE", "secret")
    backup = tmp_path / "key.p12"
    fids("key", "backup", "-o", backup)
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert b"Examiner" in openssl(
        home, "pkcs12", "-in", backup, "-passin", "pass:secret", "-nokeys"
    )
    shutil.rmtree(home)
    assert "fids key import" in note(empty, exits=3)["error"]
    fids("key", "import", backup)
    note(empty)


def test_a_second_examiner_is_enrolled_and_revoked(empty, tmp_path, home, monkeypatch):
    first = Case(empty).fingerprint
    monkeypatch.setenv("FIDS_HOME", str(tmp_path / "second"))
    second = fids_json("key", "new", "--examiner", "Second Examiner")["fingerprint"]
    fids("key", "certificate", "-o", tmp_path / "second.pem")
    fids("key", "enrol", tmp_path / "second.pem", "--case", empty, exits=3)
    monkeypatch.setenv("FIDS_HOME", str(home))
    fids("key", "revoke", first, "--reason", "alone", "--case", empty, exits=2)
    fids("key", "enrol", tmp_path / "second.pem", "--case", empty)
    monkeypatch.setenv("FIDS_HOME", str(tmp_path / "second"))
    assert note(empty)["examiner"] == "Second Examiner"
    assert "Second Examiner (entry 2)" in fids("verify", empty, "--trust", first).output
    fids("verify", empty, "--trust", second, exits=1)
    fids("key", "revoke", first[:8], "--reason", "Left", "--case", empty)
    monkeypatch.setenv("FIDS_HOME", str(home))
    note(empty, exits=3)
    fids("verify", empty, "--trust", first)


def test_a_replaced_key_signs_nothing_more(empty):
    old = Case(empty).fingerprint
    new = fids_json("key", "replace", "--reason", "Yearly", "--case", empty)["fingerprint"]
    assert note(empty)["key_id"] == new != old
    assert fids_json("verify", empty, "--trust", old)["examiners"][0]["revoked"]
    forging.rewrite(empty, forging.statements(empty))
    assert "a key that entry 2 revoked" in fids("verify", empty, exits=1).output


def test_a_laboratory_identity_is_trusted_through_its_ca(tmp_path, monkeypatch):
    root = certify(tmp_path, "Laboratory", CA)
    certify(tmp_path, "Unit", CA, "Laboratory")
    own = certify(tmp_path, "Examiner", PERSON, "Unit")
    monkeypatch.setenv("FIDS_PASSPHRASE", "secret")
    fids("key", "import", pkcs12(tmp_path, "Examiner", "Unit", "secret"))
    case = Case.create(tmp_path / "case").folder
    for anchor in (root, own):
        assert fids_json("verify", case, "--trust", anchor)["trusted"]
    (tmp_path / "other").mkdir()
    fids("verify", case, "--trust", certify(tmp_path / "other", "Laboratory", CA), exits=1)


def test_a_certificate_that_is_no_ca_vouches_for_nobody_else(tmp_path):
    root = certify(tmp_path, "Laboratory", CA)
    clerk = certify(tmp_path, "Clerk", PERSON, "Laboratory")
    certify(tmp_path, "Examiner", PERSON, "Clerk")
    fids("key", "import", pkcs12(tmp_path, "Examiner", "Clerk"))
    case = Case.create(tmp_path / "case").folder
    for anchor in (root, clerk):
        fids("verify", case, "--trust", anchor, exits=1)


def test_a_key_of_another_kind_is_refused(tmp_path):
    certify(tmp_path, "Examiner", PERSON, curve="P-384")
    assert "P-256" in fids("key", "import", pkcs12(tmp_path, "Examiner"), exits=2).output
    assert fids_json("key", "list")["keys"] == []


@pytest.mark.parametrize(
    ("of_root", "of_unit", "of_examiner"),
    [
        (CA, (*CA, "nameConstraints=critical,permitted;email:.lab.example"), PERSON),
        ((*CA, "nameConstraints=critical,permitted;email:.lab.example"), CA, PERSON),
        (CA, (*CA, "1.2.3.4=critical,ASN1:NULL"), PERSON),
        (("basicConstraints=critical,CA:TRUE,pathlen:0", CA[1]), CA, PERSON),
        (CA, CA, ("keyUsage=keyAgreement",)),
    ],
    ids=["name", "name at the root", "unknown critical extension", "path length", "key usage"],
)
def test_a_certificate_path_is_held_to_its_constraints(tmp_path, of_root, of_unit, of_examiner):
    root = certify(tmp_path, "Laboratory", of_root)
    certify(tmp_path, "Unit", of_unit, "Laboratory")
    certify(tmp_path, "Examiner", (*of_examiner, "subjectAltName=email:e@other.example"), "Unit")
    fids("key", "import", pkcs12(tmp_path, "Examiner", "Unit"))
    case = Case.create(tmp_path / "case").folder
    assert "not one that you trust" in fids("verify", case, "--trust", root, exits=1).output
