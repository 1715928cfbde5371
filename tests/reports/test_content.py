"""What a report says of hosts, sites, files and logins."""

import json
import re
import shutil
from pathlib import Path

import pytest
from pypdf import PdfReader

from tests.commands import fids, fids_json, new_case
from tests.findings.traffic import flow, scan, zeek_log
from tests.protocols import http_messages as http
from tests.record.test_frozen_examination import FROZEN
from tests.reports import planted
from tests.reports.planted import DESK, MAC, SERVER, SHA256
from tests.reports.reading import sections_of, text_of
from tests.tools import need_pango

HEADERS_ONLY = "Setting: headers only. In this analysis fids did not read the names"


def case_of(folder, packets):
    (folder / "t.pcap").write_bytes(planted.capture(packets))
    return new_case(folder / "case", folder / "t.pcap")


def reported(case, format="html"):
    fids("analyze", "--case", case)
    return fids_json("report", "--format", format, "--case", case)


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    return case_of(tmp_path_factory.mktemp("content"), planted.everything())


@pytest.fixture(scope="module")
def page(case):
    return Path(reported(case)["html"])


def test_the_summary_and_the_method_name_the_setting(page):
    text = text_of(page)
    assert text.count("Setting: headers and content.") == 1
    assert "The rules read these records as well as the connections." in text
    assert "the unencrypted content that it could decode" in text
    assert "did not examine the contents" not in text
    assert "only its sizes, times and headers" not in text


def test_a_host_has_its_mac_maker_name_and_user_each_with_a_record(page):
    text = text_of(page)
    assert "Taken to be inside, by inference: 3 hosts with a private address." in text
    assert f"{DESK} MAC {MAC} (Dell Inc.) frames E001:1 2023-11-14 22:13:20" in text
    assert f"{DESK} Name okapi-Desk NetBIOS E001:1 2023-11-14 22:13:20" in text
    assert re.search(rf"{DESK} User okapiClerk FTP E001:\d+ 2023", text)


def test_names_stand_beside_addresses(page):
    text = text_of(page)
    desk, server = f"{DESK} (okapi-Desk)", f"{SERVER} (looked up as www[.]okapi-files[.]example)"
    assert desk in sections_of(page)["summary"]
    assert f"From: {desk} To: {server}" in text
    assert f"{desk} {server} 48" in text.partition("Who talked to whom")[2]


def test_a_name_that_was_looked_up_is_told_from_one_that_was_claimed(page):
    text = text_of(page)
    assert f"www[.]okapi-files[.]example 48 0 {DESK} E001:7 " in text
    assert f"okapi-front[.]example 0 1 {DESK} E001:" in text
    assert f"okapi-gone[.]example 1 1 {DESK} E001:5 " in text


def test_files_that_matter_come_first_and_only_a_whole_one_has_a_hash(page):
    files = json.loads(page.with_suffix(".json").read_text("utf-8"))["highlights"]["files"]
    assert [(it["name"], it["complete"], bool(it["sha256"])) for it in files] == [
        ("okapi-setup.exe", True, True),
        ("cut.zip", False, False),
        ("okapi-plans.pdf", True, True),
        ("logo.png", True, True),
    ]
    text, url = text_of(page), "hxxp[:]//www[.]okapi-files[.]example/okapi-setup[.]exe?…"
    assert f"application/x-dosexec, 1,092 bytes, whole {url} {SHA256} HTTP download" in text
    assert "application/zip, 4,004 bytes, not whole" in text


def test_no_query_string_is_in_any_file_of_the_report(page):
    files = page.read_text("utf-8") + page.with_suffix(".json").read_text("utf-8")
    assert planted.QUERY not in files


def test_logins_go_by_user_protocol_and_outcome_and_mail_is_listed(page):
    text = text_of(page)
    assert "1 accepted, 3 refused." in text
    rows = re.findall(r"(?i)okapiClerk (\w+) (accepted|refused) (\d+)", text)
    assert rows == [("FTP", "accepted", "1"), ("FTP", "refused", "2"), ("HTTP", "refused", "1")]
    assert "to okapi[@]far[.]example The okapi merger attached: okapi-plans[.]pdf" in text


def test_what_could_not_be_read_has_its_reason_and_record(page):
    assert "fids could not read the content in 1 place; section" in text_of(page)
    assert re.search(r"Bytes of HTTP traffic are not in the capture\. 1 E001:\d+", text_of(page))


def test_a_report_of_content_replays(case, page):
    assert fids_json("verify", case, "--replay")["reproduced"]


def test_headers_only_names_nothing_and_owns_up_to_an_earlier_analysis(tmp_path, case, page):
    case = shutil.copytree(case, tmp_path / "case")
    (case / "case.toml").write_text("[analysis]\ncontent = false")
    text = text_of(reported(case)["html"])
    assert text.count(HEADERS_ONLY) == 1
    assert "Content was on in an earlier analysis (entry " in text
    assert f"Last seen (UTC) {DESK} F00" in text
    assert [
        it for it in (planted.MARK, MAC, "What the traffic says Th", "Content:") if it in text
    ] == []


def test_an_analysis_by_the_first_release_is_reported_as_headers_only(tmp_path):
    shutil.unpack_archive(FROZEN / "case.zip", tmp_path)
    fids("key", "import", FROZEN / "examiner.p12")
    (own := tmp_path / "case" / "own").mkdir()
    for slow in ("model.html", "validation.html", "finding.html"):
        (own / slow).write_text("")
    settings = tmp_path / "case" / "case.toml"
    settings.write_text(settings.read_text().replace("[report]", "[report]\ntemplates = 'own'"))
    text = text_of(fids_json("report", "--format", "html", "--case", tmp_path / "case")["html"])
    assert text.count(HEADERS_ONLY) == 1
    assert "Hosts inside" not in text
    assert "Another version of fids made this analysis: release 0.1.0" in text
    assert re.findall(r"incident was|known event|Fixed rules|Well-known names", text) == []


def test_many_hosts_and_alerts_are_cut_short_and_counted(tmp_path):
    hosts = [flow(n, f"10.1.{n // 200}.{n % 200 + 1}", "203.0.113.7") for n in range(2000)]
    busy = [flow(n * n, "10.1.9.9", f"203.0.113.{n}") for n in range(1, 4)]
    zeek_log(tmp_path / "conn.log", hosts + busy + scan(ports=range(1, 21), src="10.7.7.7"))
    ends = {"src_ip": "10.1.0.1", "src_port": 4, "dest_ip": "203.0.113.7", "dest_port": 80}
    event = {"timestamp": "2024-03-01T09:00:00+0000", "event_type": "alert", "proto": "TCP"} | ends
    alerts = ({"signature": f"Rule {n}", "severity": 1 if n == 29 else 3} for n in range(30))
    lines = (json.dumps(event | {"flow_id": 1, "alert": it}) + "\n" for it in alerts)
    (tmp_path / "eve.json").write_text("".join(lines))
    case = new_case(tmp_path / "case", tmp_path / "conn.log", tmp_path / "eve.json")
    (case / "case.toml").write_text("[anomalies]\nleads = 0\n[report]\ndetailed_findings = 0")
    text = text_of(reported(case)["html"])
    table = text.partition("Last seen (UTC)")[2].partition("No MAC")[0]
    assert re.findall(r"10\.[\d.]+", table)[:4] == ["10.7.7.7", "10.1.0.1", "10.0.0.80", "10.1.9.9"]
    assert "It leaves out 1,982 hosts" in text
    assert "Rule 29 Suricata, severity 1 1 10.1.0.1 203.0.113.7 E002:30" in text
    assert "12 of 30 signatures." in text


def test_a_log_without_flows_is_reported_and_its_words_for_a_type_are_not_trusted(tmp_path):
    line = {"_path": "files", "ts": 1.7e9, "fuid": "F1", "seen_bytes": 5, "source": "HTTP"}
    (tmp_path / "files.log").write_text(json.dumps(line | {"mime_type": "b.example/x"}) + "\n")
    text = text_of(reported(new_case(tmp_path / "case", tmp_path / "files.log"))["html"])
    assert "No name , type unknown" in text
    assert "The rules that go by such records were applied" in text
    assert "made no finding of an attack pattern" in text
    assert "What a sensor logged was taken as the sensor wrote it" in text
    assert re.findall(r"(?i)b\W+example|In captures, each", text) == []


def test_hostile_names_stay_short_inert_text(tmp_path):
    need_pango()
    script, long = "<script>alert(1)</script>", "w" * 3000 + ".example"
    link = '<a href="http://evil.example/">x</a>'
    named = "attachment; filename*=UTF-8''%E2%80%AEgpj.%E8%AF%81%E6%8D%AE.exe"
    packets = [
        *planted.web(1, http.request(Host=long), http.reply(), server="203.0.113.8"),
        *planted.look_up(2, script, SERVER),
        *planted.web(3, http.request(), http.reply(http.PROGRAM, Content_Disposition=named)),
        *planted.ftp_login(4, f"{link}\u202e"),
        *planted.mail(5, f"{script} https://evil.example/ www.evil.example"),
        *planted.probes(),
    ]
    issued = reported(case_of(tmp_path, packets), "both")
    body = Path(issued["html"]).read_text("utf-8").partition("<body>")[2]
    assert body.count("<script") == 2  # the checkpoint, and the sorting of tables
    assert [it for it in re.findall(r"<[^>]*href=\"([^\"]*)", body) if it[0] != "#"] == []
    assert f"{SERVER} (looked up as {script})" in text_of(issued["html"])
    assert r"\u202egpj[.]证据[.]exe" in text_of(issued["html"])
    for text in map(text_of, (issued["html"], issued["pdf"])):
        assert re.findall(r"\u202e|evil\.example|https?://|w{101}", text) == []
        assert "evil[.]example" in text
    pages = PdfReader(issued["pdf"]).pages
    marks = [it.get_object() for page in pages for it in page.get("/Annots", ())]
    assert marks
    assert [it for it in marks if "/A" in it or "/AA" in it] == []


def test_the_outcome_of_an_ssh_login_is_given_only_as_the_sensors_guess(tmp_path):
    ends = {"id.orig_h": DESK, "id.resp_h": SERVER, "id.resp_p": 22, "version": 2, "_path": "ssh"}
    outcomes = [{"auth_success": True}, {"auth_success": False}, {"auth_success": False}, {}]
    lines = (
        {"ts": 1.7e9 + n, "uid": f"C{n}", "id.orig_p": 2000 + n, "auth_attempts": 1} | ends | it
        for n, it in enumerate(outcomes)
    )
    (tmp_path / "ssh.log").write_text("".join(json.dumps(it) + "\n" for it in lines))
    text = text_of(Path(reported(new_case(tmp_path / "case", tmp_path / "ssh.log"))["html"]))
    assert "the sensor guessed that the login was accepted in 1 of them, and refused in 2." in text
