"""Reports and checkpoints by themselves, and their timestamps."""

import base64
import json
import subprocess

import pytest
from asn1crypto import tsp

from forensic_ids.api.case import Case
from forensic_ids.exports.timestamps import request_for
from tests.commands import fids, fids_json
from tests.record.authorities import CA, PERSON, TimestampAuthority, certify, openssl
from tests.record.building import add_report
from tests.record.forging import flip, overwrite
from tests.tools import need


@pytest.fixture
def pdf(case):
    return add_report(Case(case), pdf=True)


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return TimestampAuthority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def assert_pdfsig_accepts(path):
    need("pdfsig")
    said = subprocess.run(["pdfsig", "-no-ocsp", path], capture_output=True, text=True).stdout
    assert "Signature is Valid" in said
    assert "Total document signed" in said


def test_an_html_report_by_itself(case):
    report, key = case / "reports/report-001.html", Case(case).fingerprint
    assert fids_json("verify", report, "--trust", key)["trusted"]
    fids("verify", report, "--trust", "0" * 64, exits=1)
    fids("verify", report, "--replay", exits=3)
    for position in (4, 30, 200):
        flip(report, position)
        fids("verify", report, exits=1)
        flip(report, position)
    (case / "reports/report-001.html.sig").unlink()
    result = fids_json("verify", report, "--trust", key, exits=3)
    assert (result["intact"], result["trusted"]) == (None, None)


def test_a_pdf_report_by_itself(case, pdf):
    assert fids_json("verify", pdf, "--trust", Case(case).fingerprint)["trusted"]
    assert fids_json("verify", case, "--checkpoint", pdf)["complete"]
    assert_pdfsig_accepts(pdf)


@pytest.mark.parametrize(
    "change",
    [
        lambda content: content.replace(b"%PDF-1.7", b"%PDF-1.6"),
        lambda content: content + b"\n% more",
        lambda content: content[:-200],
        lambda content: content.replace(b"0000>", b"0100>"),
    ],
    ids=["header", "appended", "cut", "free space"],
)
def test_a_changed_pdf(pdf, change):
    overwrite(pdf, change(pdf.read_bytes()))
    fids("verify", pdf, exits=1)


def test_a_file_of_another_kind_is_not_called_changed(case):
    fids("export", "ledger", "-o", case / "ledger.jsonl", "--case", case)
    for name in ("case.toml", "ledger.jsonl", "ledger.sqlite", "evidence"):
        assert "not a case" in fids("verify", case / name, exits=2).output


def test_a_checkpoint_timestamped_from_an_address(case, tmp_path, authority):
    path = tmp_path / "checkpoint.json"
    make = ["case", "checkpoint", "-o", path, "--case", case, "--timestamp-url"]
    with authority.serving() as url:
        assert "503" in fids(*make, f"{url}down", exits=3).output
        fids(*make, "ftp://127.0.0.1/", exits=2)
        fids(*make, url)
    check = ["verify", case, "--checkpoint", path]
    assert fids_json(*check)["timestamped"] is None
    assert fids_json(*check, "--tsa-cert", authority.root)["timestamped"] is True
    fids(*check, "--tsa-cert", certify(tmp_path, "root", CA), exits=1)
    fids("verify", case, "--tsa-cert", authority.root, exits=3)

    envelope = json.loads(path.read_text())
    for name in ("payload", "timestamp"):
        (tmp_path / name).write_bytes(base64.b64decode(envelope[name]))
    token = ["-data", "payload", "-in", "timestamp", "-token_in", "-CAfile", authority.root]
    assert b"OK" in openssl(tmp_path, "ts", "-verify", *token)
    flip(tmp_path / "timestamp", -5)
    envelope["timestamp"] = base64.b64encode((tmp_path / "timestamp").read_bytes()).decode()
    path.write_text(json.dumps(envelope))
    fids(*check, exits=1)


def test_a_pdf_timestamped_from_an_address(case, authority):
    with authority.serving() as url:
        pdf = add_report(Case(case), pdf=True, timestamp_url=url)
    for path in (pdf, case):
        assert fids_json("verify", path, "--tsa-cert", authority.root)["timestamped"]
    assert_pdfsig_accepts(pdf)


def test_timestamps_by_request_and_reply_files(case, pdf, tmp_path, authority):
    checkpoint, reply = tmp_path / "checkpoint.json", tmp_path / "reply.tsr"
    fids("case", "checkpoint", "-o", checkpoint, "--case", case)
    for path, other in ((checkpoint, pdf), (pdf, checkpoint)):
        request, stamped = tmp_path / f"{path.name}.tsq", tmp_path / f"stamped{path.suffix}"
        fids("timestamp", path, "--request", "-o", request)
        fids("timestamp", path, "--reply", request, "-o", stamped, exits=2)
        reply.write_bytes(authority.reply(b"no request"))
        assert "refused" in fids("timestamp", path, "--reply", reply, "-o", stamped, exits=3).output
        reply.write_bytes(authority.reply(request.read_bytes()))
        fids("timestamp", other, "--reply", reply, "-o", stamped, exits=1)
        fids("timestamp", path, "--reply", reply, "-o", stamped)
        check = ["verify", case, "--checkpoint", stamped, "--tsa-cert", authority.root]
        assert fids_json(*check)["timestamped"]
    assert_pdfsig_accepts(stamped)


@pytest.mark.parametrize(
    ("usage", "fit"),
    [
        ("critical,timeStamping", True),
        ("timeStamping", False),
        ("critical,timeStamping,serverAuth", False),
    ],
)
def test_an_authoritys_key_usage_must_be_critical_and_sole(case, tmp_path, authority, usage, fit):
    """OpenSSL will not stamp with an unfit certificate, so a true token is signed anew."""
    path, folder = tmp_path / "checkpoint.json", authority.folder
    fids("case", "checkpoint", "-o", path, "--case", case)
    envelope = json.loads(path.read_text())
    reply = authority.reply(request_for(base64.b64decode(envelope["payload"])))
    info = tsp.TimeStampResp.load(reply)["time_stamp_token"]["content"]["encap_content_info"]
    certify(folder, "other", (*PERSON, f"extendedKeyUsage={usage}"), "root")
    signing = ["-signer", "other.pem", "-inkey", "other.key", "-cades", "-nodetach", "-binary"]
    form = ["-econtent_type", "id-smime-ct-TSTInfo", "-outform", "DER"]
    token = openssl(folder, "cms", "-sign", *signing, *form, given=bytes(info["content"]))
    path.write_text(json.dumps(envelope | {"timestamp": base64.b64encode(token).decode()}))
    said = fids("verify", path, "--tsa-cert", authority.root, exits=0 if fit else 1).output
    assert ("RFC 3161" in said) != fit
