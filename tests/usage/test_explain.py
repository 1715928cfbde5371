"""Explaining any packet, line, address or name."""

import os
import shutil
import subprocess
import sys
from hashlib import md5, sha256

import pytest

from forensic_ids import Case
from tests.captures import build
from tests.captures.wireshark import needs_tshark, tshark
from tests.commands import fids, fids_json, new_case
from tests.findings.traffic import scan, zeek_log
from tests.protocols.talks import DOWN, UP, tcp
from tests.protocols.test_hosts import (
    BEHIND,
    BODY,
    DESK,
    HOST,
    RESOLVER,
    ROUTER,
    SITE,
    capture,
    fetch,
    framed,
    lease,
    login,
    look_up,
    zeek,
)

SIX = "2001:db8::7"


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    """A desktop that logs in, fetches a file and beacons. The last packets are in no flow."""
    folder, macs = tmp_path_factory.mktemp("explain"), {HOST: DESK, RESOLVER: ROUTER}
    packets = [*lease(DESK, "Front-Desk"), *login(b"Clerk", 230, 3001)]
    packets += [*look_up("notshop.example", "192.0.2.1", port=5001)]
    packets += [*look_up("www.shop.example", SITE), *fetch("www.shop.example", 4000, body=BODY)]
    packets += fetch("other.example", 4001, client=BEHIND)
    frames = framed(packets, macs, 0)
    for n in range(40):
        beat = tcp([(UP, b"beat"), (DOWN, b"ok")], (HOST, 6000 + n), (SITE, 4444))
        frames += framed(beat, macs, 100 + 120 * n)
    six = build.ethernet(build.udp(("fd00::5", 7000), (SIX, 7001)))
    frames += build.timed([six, bytes(12) + b"\x88\xcc" + bytes(46)], 6000)
    (folder / "desk.pcap").write_bytes(capture(frames))
    fids("analyze", "--case", case := new_case(folder / "case", folder / "desk.pcap"))
    return case


def sections(case, subject):
    return {it["kind"]: it for it in fids_json("explain", subject, "--case", case)["activity"]}


@needs_tshark
def test_any_packet_is_told_as_wireshark_has_it(case):
    fields = "frame.number", "frame.time_epoch", "frame.len", "ip.src", "tcp.srcport"
    packets = tshark(case.with_name("desk.pcap"), *fields, where="tcp.port == 4000")
    number, time, length, source, port = packets[6]
    story = Case(case).explain_flow(f"E001:{number}")
    asked = story.asked
    assert (asked.src_ip, asked.src_port, asked.length) == (source, int(port), int(length))
    assert asked.time.timestamp() == pytest.approx(float(time), abs=2e-6)
    assert story.record == int(packets[0][0])
    assert [it["kind"] for it in story.said] == ["http", "files"]


@pytest.mark.slow
def test_a_packet_is_explained_where_numba_has_no_cache(case):
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": ""}
    command = [sys.executable, "-m", "forensic_ids", "explain", "E001:5", "--case", case]
    done = subprocess.run(command, env=os.environ | nowhere, capture_output=True, text=True)
    assert done.stdout == fids("explain", "E001:5", "--case", case).stdout


def test_nothing_is_shown_or_cut_from_a_capture_that_has_changed(case, tmp_path):
    copy = shutil.copytree(case, tmp_path / "case")
    [exhibit] = copy.glob("evidence/E001/*")
    exhibit.chmod(0o600)
    exhibit.write_bytes(exhibit.read_bytes()[:-1] + b"\x01")
    for command in (
        ["explain", "E001:5"],
        ["export", "packets", "F001", "-o", tmp_path / "cut.pcap"],
        ["finding", "add", "--title", "Seen", "--packets", "E001:5"],
    ):
        refused = fids(*command, "--case", copy, exits=1)
        assert "has changed since it was recorded" in refused.stderr and not refused.stdout
    assert not (tmp_path / "cut.pcap").exists()


def test_a_packet_leads_to_the_findings_that_hold_it(case):
    [id] = Case(case).findings(kind="beacon")["id"]
    first = Case(case).finding(id).representative.record
    shown = fids("explain", f"e001:{first + 2}", "--case", case).stdout
    assert f"Packet E001:{first + 2}\n" in shown and f"Flow E001:{first}\n" in shown
    assert id in shown
    assert fids("explain", str(first + 2), "--case", case).stdout == shown


def test_some_findings_are_read_as_they_stand_among_all(tmp_path):
    scans = zeek_log(
        tmp_path / "conn.log", [it for n in range(3) for it in scan(src=f"10.0.0.{n + 1}")]
    )
    case = Case(new_case(tmp_path / "case", scans))
    case.analyze()
    case.review("F001", "dismissed", "Authorised")
    case.review("F003", "confirmed", "Checked", title="A scan")
    [own] = case.add_finding("Mine", query="FROM connections ORDER BY time, record LIMIT 1")
    whole = case.findings_document().findings
    assert own in whole and whole[-1].id == "F001"
    for ids in (["F002"], ["F001", "F002", "F003"], ["F001", own.id]):
        assert case.findings_among(ids) == [it for it in whole if it.id in ids]


def test_a_packet_in_no_flow_is_named_for_what_it_is(case):
    last = Case(case).results().evidence[0].reading.records_read
    assert "neither IPv4 nor IPv6" in fids("explain", f"E001:{last}", "--case", case).stdout
    assert "has no packet" in fids("explain", f"E001:{last + 1}", "--case", case, exits=2).stderr


def test_any_line_of_a_log_is_accounted_for_and_only_a_flow_is_quoted(tmp_path):
    flow = "2024-03-01T09:00:00Z,10.0.0.5,4000,10.0.0.80,443,tcp,100"
    lines = ["time,src_ip,src_port,dst_ip,dst_port,protocol,bytes", *[flow] * 9, "", "hunter2"]
    (tmp_path / "flows.csv").write_text("\n".join([*lines, flow]) + "\n")
    fids("analyze", "--case", case := new_case(tmp_path / "case", tmp_path / "flows.csv"))
    told = {n: fids("explain", f"E001:{n}", "--case", case).stdout for n in (1, 2, 11, 12)}
    assert "header" in told[1] and flow in told[2] and "blank" in told[11]
    assert "It was skipped" in told[12] and "hunter2" not in told[12]
    assert "has no line 14" in fids("explain", "E001:14", "--case", case, exits=2).stderr


def test_a_domain_includes_its_subdomains_and_no_lookalike(case):
    found = sections(case, "hxxp://SHOP[.]example/x")
    assert [(it["src_ip"], it["query"]) for it in found["sought"]["rows"]] == [
        (HOST, "www.shop.example")
    ]
    assert [it["answer"] for it in found["resolved"]["rows"]] == [SITE]
    assert [it["uri"] for it in found["http"]["rows"]] == ["/4000"]
    assert [it["sha256"] for it in found["files"]["rows"]] == [sha256(BODY).hexdigest()]
    assert found["named"]["totals"]["connections"] == 41
    assert [it["dst_port"] for it in found["unnamed"]["rows"]] == [21, 80]


def test_mail_is_found_by_its_domain_or_mailbox_and_a_name_may_hold_escapes(tmp_path):
    where = {"ts": 1709283600, "uid": "C1", "id.orig_p": 4000}
    envelope = {"mailfrom": "Jo@corp.example", "rcptto": ["x@drop.example"], "helo": "pc"}
    mail = zeek(tmp_path / "smtp.log", "smtp", where | envelope | {"trans_depth": 1})
    asked = {"query": "a\\xfe.odd.example", "proto": "udp", "qtype_name": "A", "trans_id": 1}
    case = new_case(tmp_path / "case", mail, zeek(tmp_path / "dns.log", "dns", where | asked))
    fids("analyze", "--case", case)
    for subject in ("drop.example", "jo", "jo@corp.example"):
        assert list(sections(case, subject)) == ["mail"]
    assert not sections(case, "jo@drop.example")
    assert "sought" in sections(case, Case(case).query("FROM dns")["query"][0])


def test_a_file_is_found_by_its_name_in_any_folder(tmp_path):
    asked = {"ts": 1709283600, "uid": "C1", "id.orig_p": 4000, "user": "jo", "command": "STOR"}
    paths = ("/in/Pay.xlsx", "/in/old-pay.xlsx")
    rows = [asked | {"arg": f"ftp://{SITE}{it}", "reply_code": 226} for it in paths]
    case = new_case(tmp_path / "case", zeek(tmp_path / "ftp.log", "ftp", *rows))
    fids("analyze", "--case", case)
    assert [it["record"] for it in sections(case, "pay.xlsx")["ftp"]["rows"]] == ["E001:1"]
    assert "evidence show E001" in fids("explain", "E001", "--case", case, exits=2).stderr


def test_logs_that_are_not_analysed_for_one_reason_get_one_line(tmp_path):
    (logs := tmp_path / "logs").mkdir()
    for kind in ("dpd", "ntp", "stats", "weird"):
        (logs / f"{kind}.log").write_text(f"#path\t{kind}\n#fields\tts\t{kind}\n1.0\tx\n")
    case = new_case(tmp_path / "case", logs, zeek_log(tmp_path / "conn.log", scan()))
    shown = fids("analyze", "--case", case).stdout
    assert "4 files: Not analysed. It is a Zeek log (dpd, ntp, stats or weird) without" in shown


def test_an_incident_answers_the_usual_questions(case):
    answers = fids_json("explain", "I001", "--case", case)["answers"]
    assert all(it in answers["Machine and user"] for it in ("Front-Desk", HOST, DESK, "Clerk"))
    assert "www[.]shop[.]example" in answers["Domains and addresses"]
    assert f", {HOST} sent 160 bytes and received 80 bytes." in answers["Moved"]
    assert "1 succeeded (including as Clerk)" in answers["Logins"]
    shown = fids("explain", "I001", "--case", case).stdout
    assert all(f"{question}: {answer}" in shown for question, answer in answers.items())
    assert sha256(BODY).hexdigest() in shown and "198[.]51[.]100[.]7" in shown


def test_a_name_is_given_to_a_connection_only_as_that_connection_bore_it(tmp_path):
    packets = [*look_up("shop.example", SITE), *fetch("shop.example", 4000)]
    packets += [*look_up("zoo.example", SITE, port=5001), *fetch("zoo.example", 4001)]
    packets += tcp(
        [(UP, b"GET / HTTP/1.1\r\nHost: bank.example\r\n\r\n")], (HOST, 4002), ("192.0.2.9", 80)
    )
    (tmp_path / "a.pcap").write_bytes(capture(framed(packets, {HOST: DESK}, 0)))
    case = new_case(tmp_path / "case", tmp_path / "a.pcap")
    [talker] = fids_json("analyze", "--case", case)["talkers"]
    named = {it["name"]: it["connections"] for it in talker["peers"] if it["name"]}
    assert named == {"shop.example": 1, "zoo.example": 1, "bank.example": 1}
    Case(case).add_finding("Calls", query="FROM http WHERE host <> 'zoo.example'")
    answer = Case(case).explain_incident("I001").answers["Domains and addresses"]
    assert "The findings name shop[.]example." in answer
    assert "claimed to be calling bank[.]example, but no look-up ties that name" in answer


def test_an_outside_address_has_its_totals_and_findings(case):
    story = fids_json("explain", "198.51.100[.]7:80", "--case", case)
    totals = next(it["totals"] for it in story["activity"] if it["kind"] == "received")
    sql = f"SELECT count(*), sum(fwd_bytes), sum(bwd_bytes) FROM connections WHERE dst_ip='{SITE}'"
    [volume] = totals["volumes"]
    summed = [totals["connections"], volume["fwd_bytes"], volume["bwd_bytes"]]
    assert summed == list(Case(case).query(sql).iloc[0])
    assert (totals["clients"], totals["first"]["src_ip"]) == (2, HOST)
    assert "beacon" in [it["kind"] for it in story["findings"]] and story["incidents"]
    assert story["activity"][0]["rows"][0]["query"] == "www.shop.example"


@pytest.mark.parametrize(
    ("subject", "kind"),
    [
        ("[2001:0DB8:0:0::0007]", "received"),
        ("2001[:]db8[:][:]7", "received"),
        ("front-desk", "opened"),
        ("CORP\\clerk", "logins"),
        ("clerk@corp.example", "logins"),
        (sha256(BODY).hexdigest().upper(), "files"),
        (md5(BODY).hexdigest(), "files"),
    ],
)
def test_a_subject_is_found_however_it_is_written(case, subject, kind):
    assert kind in sections(case, subject)


@pytest.mark.parametrize("subject", ["192.0.2.99", "it's.example", "0" * 64])
def test_what_the_evidence_lacks_is_said_plainly(case, subject):
    assert "was found in the questioned evidence" in fids("explain", subject, "--case", case).stdout
    assert Case(case).explain(subject).is_empty


def test_evidence_that_could_not_show_a_thing_is_not_said_to_lack_it(case, tmp_path):
    def told(name, columns, row, exits):
        (tmp_path / name).write_text(f"{columns}\n" + f"{row}\n" * 9)
        fids("analyze", "--case", own := new_case(tmp_path / f"case of {name}", tmp_path / name))
        return " ".join(fids("explain", "a.example", "--case", own, exits=exits).output.split())

    assert "2 name look-ups" in fids("explain", "a.example", "--case", case).stdout
    ends = "src_ip,dst_ip,dst_port,protocol", "10.0.0.5,10.0.0.80,443,tcp"
    assert "but not a domain" in told("ends.csv", *ends, exits=0)
    bare = "dst_port,protocol,fwd_packets,label", "443,tcp,3,"
    assert "No questioned exhibit gives addresses" in told("bare.csv", *bare, exits=3)


def test_a_verdict_is_shown_with_its_note_everywhere(case):
    [id] = Case(case).findings(kind="beacon")["id"]
    words = "--set-kind", "tunnel", "--title", "A covert channel", "--note", "Seen on the disk too"
    fids("review", id, "--confirm", *words, "--case", case)
    flow = f"E001:{Case(case).finding(id).representative.record}"
    explained = (["explain", it] for it in (id, "I001", flow, SITE))
    for command in (["analyze"], ["findings"], ["hosts", HOST], *explained):
        shown = fids(*command, "--case", case).stdout
        assert "Seen on the disk too" in shown and "examiner's words: “A covert channel”" in shown
    assert "fids had given “Beacon”" in fids("explain", id, "--case", case).stdout
    assert list(Case(case).findings(kind="tunnel")["id"]) == [id]
