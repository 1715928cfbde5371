"""Indicators in a case: from `indicators add` to the report and the export."""

import csv
import json
import os
import shutil
import zipfile

import pytest
from stix2validator import ValidationOptions, validate_string

from forensic_ids.readers.indicators.lists import read_list
from tests.commands import fids, fids_json, new_case
from tests.findings.traffic import EPOCH, flow, lookup, silent, zeek_log

A, B, C, RESOLVER = "10.0.0.5", "10.0.0.6", "10.0.0.7", "10.0.0.1"
MD5, JA3, SHA256 = "ab" * 16, "cd" * 16, "ef" * 32
FLOWS = [
    lookup(0, A),
    flow(1, A, "203.0.113.9", 80),
    flow(2, A, "203.0.113.9", 80),
    lookup(3, B),
    lookup(4, C),
    silent(5, C, "198.51.100.77"),
    *(silent(6, "192.0.2.66", it, 22) for it in (A, B, C)),
    flow(7, B, "203.0.113.50"),
    flow(8, "fd00::5", "2001:db8:1::9"),
    lookup(9, RESOLVER, "192.0.2.53"),
]
ANSWERED = {"qtype_name": "A", "rcode_name": "NOERROR", "proto": "udp", "trans_id": 1}
RECORDS = {
    "dns": {
        0: {"query": "www.bad-site.net", "answers": ["203.0.113.9"], **ANSWERED},
        3: {"query": "bad-site.net", "answers": ["203.0.113.10"], **ANSWERED},
        4: {"query": "notbad-site.net", "answers": ["203.0.113.11"], **ANSWERED},
        11: {"query": "bad-site.net", "answers": ["203.0.113.10"], **ANSWERED},
    },
    "http": {
        1: {"trans_depth": 1, "method": "GET", "host": "www.bad-site.net", "uri": "/a.exe?b=1"}
    },
    "ssl": {9: {"version": "TLSv12", "cipher": "X", "server_name": "www.google.com", "ja3": JA3}},
    "files": {
        1: {
            "fuid": "F1",
            "source": "HTTP",
            "is_orig": False,
            "seen_bytes": 9,
            "total_bytes": 9,
            "missing_bytes": 0,
            "timedout": False,
            "depth": 0,
            "analyzers": ["MD5"],
            "md5": MD5,
        }
    },
}
LIST = f"""bad-site[.]net
hxxp://www.bad-site.net/a.exe
http://www.bad-site.net/other.exe
https://elsewhere.net/a
198.51.100.64/27
2001:db8::/32
192.0.2.66
192.0.2.200
google.com
{MD5}
{JA3}
{SHA256}
"""


def logs(folder):
    folder.mkdir()
    zeek_log(folder / "conn.log", FLOWS)
    for name, rows in RECORDS.items():
        lines = []
        for n, row in rows.items():
            it = FLOWS[n]
            ends = {"id.orig_h": it["src_ip"], "id.orig_p": it["src_port"]}
            ends |= {"id.resp_h": it["dst_ip"], "id.resp_p": it["dst_port"]}
            lines.append(json.dumps({"ts": EPOCH + it["t"], "uid": f"C{n}", **ends, **row}) + "\n")
        (folder / f"{name}.log").write_text("".join(lines))
    return folder


def add(case, path, exits=0):
    return fids_json(
        "indicators", "add", path, "--source", "A partner", "--case", case, exits=exits
    )


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("indicators")
    case = new_case(folder / "case", logs(folder / "logs"))
    fids("analyze", "--case", case)
    (folder / "list.txt").write_text(LIST)
    return case, add(case, folder / "list.txt")


@pytest.fixture
def case(searched, tmp_path, monkeypatch):
    monkeypatch.setenv(
        "FIDS_HOME", str(shutil.copytree(os.environ["FIDS_HOME"], tmp_path / "home"))
    )
    return shutil.copytree(searched[0], tmp_path / "case")


def test_each_host_and_indicator_is_one_finding_in_true_words(searched):
    expected = [
        (f"{A} sent 1 request for the listed URL", "high"),
        (f"A file with the listed MD5 hash “{MD5}”", "high"),
        (f"{A} had 2 connections to “www[.]bad-site[.]net” under the listed domain", "high"),
        ("fd00::5 had 1 connection to 2001:db8:1::9 in the listed network", "medium"),
        (f"{B} asked {RESOLVER} for the listed domain", "medium relayed"),
        (f"{B} began 1 handshake with 203.0.113.50, with the listed JA3", "medium"),
        (f"{C} made 1 attempt to reach 198.51.100.77", "medium"),
        (f"{B} had 1 connection to “www[.]google[.]com”", "low"),
        (f"{RESOLVER} asked 192.0.2.53 for the listed domain", "low relayed"),
        ("TCP port 22 of 3 hosts had 3 attempts from the listed address", "low background"),
    ]
    found = searched[1]["findings"]
    assert len(found) == len(expected)
    for words, marks in expected:
        [it] = (it for it in found if it["headline"].startswith(words))
        assert marks.split() == [it["strength"], *filter(it.get, ("relayed", "background"))]


def test_what_could_not_be_seen_is_not_called_unseen(searched):
    types = {it["type"]: it for it in searched[1]["result"]["types"]}
    counts = {name: (it["seen"], it["not_seen"], it["not_sought"]) for name, it in types.items()}
    assert counts == {
        "address": (1, 1, 0),
        "network": (2, 0, 0),
        "domain": (2, 0, 0),
        "url": (1, 1, 1),
        "sha256": (0, 0, 1),
        "md5 or ja3": (2, 0, 0),
    }
    assert "no file with its SHA-256" in types["sha256"]["limit"]
    assert [it["address"] for it in types["address"]["first_not_seen"]] == ["192.0.2.200"]


@pytest.mark.slow
def test_a_list_is_added_once_and_can_be_withdrawn(searched, case):
    assert "IOC001" in add(case, searched[0].parent / "list.txt", exits=2)["error"]
    fids("indicators", "withdraw", "ioc001", "--reason", "Retracted", "--case", case)
    assert "Withdrawn: Retracted" in fids("indicators", "list", "--case", case).output
    assert fids_json("findings", "--kind", "indicator", "--case", case)["findings"] == []
    fids("report", "--format", "html", "--case", case)
    assert "withdrawing it: Retracted" in next(case.glob("reports/**/*.html")).read_text()


def test_the_export_is_valid_and_spares_bystanders(searched, case, tmp_path):
    refused = fids("export", "indicators", "-o", tmp_path / "a.csv", "--case", case, exits=3)
    assert "fids review" in refused.output
    ids = [it["id"] for it in searched[1]["findings"]]
    fids("review", *ids, "--confirm", "--note", "Checked", "--case", case)
    for name in ("a.csv", "a.json", "b.json"):
        fids("export", "indicators", "-o", tmp_path / name, "--case", case)
    with (tmp_path / "a.csv").open() as file:
        exported = {(it["type"], it["value"]) for it in csv.DictReader(file)}
    assert exported == {
        *(("address", it) for it in ("198.51.100.77", "2001:db8:1::9", "192.0.2.66")),
        *(("domain", "bad-site.net"), ("url", "http://www.bad-site.net/a.exe")),
        *(("md5", MD5), ("ja3", JA3)),
    }
    bundle, options = (tmp_path / "a.json").read_text(), ValidationOptions(version="2.1")
    assert bundle == (tmp_path / "b.json").read_text()
    assert validate_string(bundle, options).is_valid
    # Only the schemas forbid the first, and only the grammar of patterns the second.
    for good, bad in (('"valid_from"', '"valid_since"'), (":value = ", ":value == = ")):
        assert not validate_string(bundle.replace(good, bad), options).is_valid
    for name in ("a.csv", "a.json"):
        assert set(read_list(tmp_path / name)[0]) == exported


@pytest.mark.slow
def test_the_list_is_replayed_and_kept_out_of_what_is_shared(case, tmp_path):
    secrets = ("bad-site", "192.0.2.200", "A partner", MD5, "list.txt", "198.51.100")
    fids("report", "--format", "html", "--case", case)
    fids("report", "--format", "html", "--pseudonymise", "--case", case)
    plain, masked = (it.read_text() for it in sorted(case.glob("reports/**/*.html")))
    assert "192.0.2.200" in plain
    assert "2 that could not be sought" in masked
    assert [it for it in secrets if it in masked] == []
    fids("verify", case, "--replay")
    fids("export", "bundle", "-o", tmp_path / "b.zip", "--withhold-evidence", "--case", case)
    with zipfile.ZipFile(tmp_path / "b.zip") as bundle:
        held = b"".join(map(bundle.read, bundle.namelist()))
    assert [it for it in secrets if it.encode() in held] == []


@pytest.mark.slow
def test_flows_alone_cannot_show_names_or_fingerprints(tmp_path):
    case = new_case(tmp_path / "case", zeek_log(tmp_path / "conn.log", FLOWS))
    (tmp_path / "list").write_text(LIST)
    assert add(case, tmp_path / "list")["result"] is None
    [result] = fids_json("analyze", "--case", case)["indicators"]
    assert (result["seen"], result["not_seen"], result["not_sought"]) == (3, 1, 8)
