"""Each way to meet an indicator in a simulated Suricata log, and what own findings export."""

import csv
import json
import shutil
from datetime import UTC, datetime

import pytest

from forensic_ids.api.case import Case
from forensic_ids.findings.indicators import indicators_of
from tests.findings.traffic import EPOCH
from tests.record import forging

PC, RESOLVER, PROXY, SERVER = "10.0.0.5", "10.0.0.1", "10.0.0.2", "10.0.0.3"
PEERS = [f"203.0.113.{n}" for n in range(1, 13)]
JA4, PROGRAM, STOLEN = "t13d1516h2_8daaf6152771_02713d6af862", "ab" * 32, "cd" * 32


def lookup(name, address, type="A"):
    answers = [{"rrname": name, "rrtype": type, "ttl": 60, "rdata": address}]
    dns = {"version": 2, "type": "answer", "id": 1, "rrname": name, "rrtype": type}
    return PC, RESOLVER, 53, {"dns": dns | {"rcode": "NOERROR", "answers": answers}}


def http(url, host=None, method="GET"):
    return {"http": {"hostname": host, "url": url, "http_method": method, "status": 200}}


def file(sha256):
    return {"fileinfo": {"filename": "/a", "state": "CLOSED", "size": 900, "sha256": sha256}}


TRAFFIC = [
    lookup("wpad.victim-firm.com", SERVER),
    lookup("printer.victim-firm.com", "10.0.0.99"),
    lookup("six.net", "2001:0db8:0000:0000:0000:0000:0000:0040", "AAAA"),
    lookup("tenant.duckdns.org", "198.51.100.4"),
    *(lookup(f"part{n}.tunnel-end.net", "198.51.100.9") for n in range(11)),
    lookup("bad-site.net", PEERS[0]),
    (PC, PEERS[0], 80, http("/a%20b.exe?id=1", "bad-site.net") | file(PROGRAM)),
    *((PC, it, 80, http("/gate", "bystander.org", "POST")) for it in PEERS[1:]),
    (PC, "198.51.100.5", 443, {"tls": {"sni": "hidden.net", "version": "TLS 1.3", "ja4": JA4}}),
    (PC, "198.51.100.6", 443, {"tls": {"sni": "www.google.com", "version": "TLS 1.3"}}),
    (PC, PROXY, 8080, http("beyond.net:443", method="CONNECT")),
    ("192.0.2.25", SERVER, 25, {"smtp": {"mail_from": "<a@lure.net>", "rcpt_to": ["<b@x.org>"]}}),
    ("192.0.2.80", SERVER, 80, http("/secret", "www.shop-front.com") | file(STOLEN)),
    *((PC, f"192.0.2.{n}", 22, {}) for n in range(100, 107)),
]


def events():
    for n, (client, server, port, said) in enumerate(TRAFFIC):
        time = datetime.fromtimestamp(EPOCH + n * n, UTC).strftime("%Y-%m-%dT%H:%M:%S.%f%z")
        common = {"timestamp": time, "flow_id": n + 1, "proto": "UDP" if port == 53 else "TCP"}
        ends = {"src_ip": client, "src_port": 40000 + n, "dest_ip": server, "dest_port": port}
        back = {"src_ip": server, "src_port": port, "dest_ip": client, "dest_port": 40000 + n}
        sizes = dict.fromkeys(("bytes_toserver", "bytes_toclient"), 2000)
        sizes |= dict.fromkeys(("pkts_toserver", "pkts_toclient"), 6)
        for kind, fields in (said | {"flow": sizes | {"start": time, "end": time}}).items():
            more = back | said | {"app_proto": "http"} if kind == "fileinfo" else ends
            yield common | {"event_type": kind, kind: fields} | more


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("eve")
    (folder / "eve.json").write_text("".join(json.dumps(it) + "\n" for it in events()))
    case = Case.create(folder / "case", id="1", examiner="Examiner")
    case.add_evidence(folder / "eve.json")
    case.analyze()
    return folder / "case"


@pytest.fixture
def case(analysed, tmp_path):
    forging.forget_heads()
    return Case(shutil.copytree(analysed, tmp_path / "case"))


def test_each_way_is_a_hit_and_its_review_outlasts_another_list(case, tmp_path):
    expected = {
        "lure.net": ("1 message with a mail address at", "medium"),
        "beyond.net": (f"{PC} asked the proxy {PROXY} for", "medium"),
        JA4: ("1 handshake with 198.51.100.5", "medium"),
        "2001:db8::40": (f"{PC} was given the listed address", "medium"),
        "http://bad-site.net/a%20b%2Eexe": ("1 request for the listed URL", "high"),
        PROGRAM: ("A file with the listed SHA-256", "high"),
        "duckdns.org": ("under the listed domain", "low"),
    }
    (tmp_path / "list").write_text("\n".join([*expected, "site.net"]))
    added = case.add_indicators(tmp_path / "list", source="A partner")
    assert (added.result.seen, added.result.not_seen) == (len(expected), 1)
    for words, strength in expected.values():
        assert [it.strength for it in added.findings if words in it.headline] == [strength]

    case.review_many([it.id for it in added.findings], "confirmed", "Checked")
    (tmp_path / "other").write_text("lure.net  Phishing")
    [again] = case.add_indicators(tmp_path / "other", source="Another partner").findings
    assert again.is_confirmed and "lists IOC001 and IOC002" in again.remarks[0]


def test_a_finding_on_mixed_traffic_exports_no_victim_or_bystander(case, tmp_path):
    case.add_finding("All of it", query="SELECT dst_ip FROM connections")
    case.export_indicators(tmp_path / "own.csv")
    with (tmp_path / "own.csv").open() as table:
        exported = {it["value"] for it in csv.DictReader(table)}
    assert exported == {
        *(*PEERS, "198.51.100.5", "192.0.2.25", "192.0.2.80"),
        *("six.net", "tenant.duckdns.org", "bad-site.net", "hidden.net", "beyond.net"),
        *("http://bad-site.net/a%20b.exe", "tunnel-end.net", JA4),
    }


def test_a_file_is_exported_only_if_it_was_brought_in(case):
    [made] = case.add_finding("Two files", query="SELECT name FROM files")
    assert [it.digest for it in indicators_of(made) if it.digest] == [PROGRAM]
