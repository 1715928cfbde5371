"""What an incident's section answers, what its diagram says, and which findings get room."""

import json
import re
from dataclasses import replace
from datetime import UTC, datetime
from html import unescape
from pathlib import Path

import msgspec
import pytest
from pypdf import PdfReader

from forensic_ids.findings.document import Incident
from forensic_ids.findings.records import Finding, HostCount, Verdict
from forensic_ids.reporting import incidents
from forensic_ids.reporting.figures.diagram import diagram
from forensic_ids.reporting.screen import for_print
from tests.captures import build
from tests.commands import fids, fids_json, new_case
from tests.protocols import http_messages as http
from tests.protocols.talks import UP, tcp
from tests.reports import planted
from tests.reports.planted import DESK, RESOLVER, SERVER, SHA256, USER
from tests.tools import need_pango

FAR = "203.0.113.9"
CONFIRMED = Verdict("confirmed", "Seen", "Examiner", datetime(2024, 1, 1, tzinfo=UTC), 9)


def ftp_upload():
    lines = ["220 FTP", f"USER {USER}", "331 More", "PASS x", "230 In", "PASV"]
    lines += [f"227 ({SERVER.replace('.', ',')},4,1)", "STOR /in/d.txt", "150 Go", "NOOP", "226 Ok"]
    control = planted.dialogue(53030, 21, *lines)
    return [*control[:12], *tcp([(UP, b"notes")], (DESK, 53031), (SERVER, 1025)), *control[12:]]


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sections")
    disguised = http.reply(http.PROGRAM, Content_Type="image/png")
    browsed = http.request("/c.pdf", Host="drop.example", User_Agent="curl/8.5.0")
    talks = [
        *(planted.ftp_login(53000 + n, USER, "530 No") for n in range(30)),
        ftp_upload(),
        planted.look_up(50001, "drop.example", FAR),
        planted.web(55000, http.request("/a.png", Host="drop.example"), disguised, server=FAR),
        planted.web(55002, browsed, http.reply(b"%PDF-1.4\n"), server=FAR),
        planted.web(55001, http.request("/b.txt"), http.reply(b"text"), server="203.0.113.99"),
        *(planted.look_up(51000 + n, f"{SHA256[n:]}{n}.hidden.net"[-70:]) for n in range(24)),
    ]
    packets = build.timed([it for own in talks for it in own], step=0.1)
    (folder / "t.pcap").write_bytes(build.pcap(packets))
    case = new_case(folder / "case", folder / "t.pcap")
    (case / "case.toml").write_text("[anomalies]\nleads = 0\n[report]\ndetailed_findings = 0")
    fids("analyze", "--case", case)
    return case


@pytest.fixture(scope="module")
def report(case):
    return Path(fids_json("report", "--format", "html", "--case", case)["html"])


@pytest.fixture(scope="module")
def found(report):
    findings = json.loads(report.with_suffix(".json").read_text())["analysis"]["findings"]
    return {it.kind: it for it in msgspec.convert(findings, list[Finding])}


def words(markup):
    return " ".join(unescape(re.sub(r"</?(a|strong)\b[^>]*>|(<[^>]*>)", _gap, markup)).split())


def _gap(tag):
    return " " if tag[2] else ""


def described(drawn):
    return unescape(re.search(r'aria-label="(.*?)"', drawn.svg)[1])


def test_the_section_answers_who_when_where_and_what(report):
    page = for_print(report.read_text())
    text = words(re.search(r'(?s)<div class="incident".*?</section>', page)[0])
    for answer in (
        "began at 2023-11-14 22:13:20 UTC",
        f"Account used from it {USER} (FTP, E001:",
        f"{FAR} Looked up as drop[.]example",
        f"{RESOLVER} inside Only passed the traffic on",
        "Login attempts: 1 accepted, 30 refused.",
        f"FTP login as {USER}, from {DESK} to {SERVER}: accepted. E001:",
        f"FTP upload of the file d[.]txt (5 bytes), from {DESK} to {SERVER}. E001:",
        f"c[.]pdf (9 bytes), from {FAR} to {DESK}. It is in none of the findings’ connections",
        f"a[.]png, 1,092 bytes, application/x-dosexec (HTTP download) {SHA256} {FAR} to {DESK}",
    ):
        assert answer in text
    assert "b[.]txt" not in text
    indicators = text.partition("Indicators of incident I001")[2]
    for value in ("203[.]0[.]113[.]9", "hidden[.]net", SHA256):
        assert value in indicators
    assert "10[.]9[.]" not in indicators


def test_a_resolver_is_not_the_far_end(found):
    said = described(diagram([found["tunnel"]], [DESK]))
    assert re.match(rf"From {DESK}.* to hidden\[\.\]net: F\d+ Tunnel, 24 connections, UDP", said)
    assert said.endswith(f"by way of {RESOLVER}.")


def test_an_arrow_starts_at_the_client_whichever_side_that_is_on(found):
    out = found["brute_force"]
    inward = replace(
        out, leading_sources=out.leading_destinations, leading_destinations=out.leading_sources
    )
    for finding, source, points_right in ((out, DESK, True), (inward, SERVER, False)):
        drawn = diagram([finding], [DESK])
        tip, neck = re.search(r'class="tip" d="M(\d+) \S+L(\d+)', drawn.svg).groups()
        assert (int(tip) > int(neck)) == points_right
        assert described(drawn).startswith(f"From {source}")
        assert re.search(r"<text[^>]*>([^<]*)", drawn.svg)[1] == DESK


def test_many_peers_fold_and_what_finds_no_room_is_named(found):
    def sweep(n):
        peers = [HostCount(f"2001:db8::{n}:{it}", 1, "n" * 200, "claimed") for it in range(5)]
        changes = {"leading_destinations": peers, "destination_count": 900}
        return replace(found["brute_force"], id=f"F{n:03}", **changes)

    drawn = diagram([sweep(n) for n in range(1, 9)], [DESK])
    assert "and 898 other hosts" in described(drawn)
    assert int(re.search(r'viewBox="0 0 \d+ (\d+)', drawn.svg)[1]) < 700
    shown, named = (re.findall(r"F00\d", it) for it in (described(drawn), drawn.caption))
    assert named
    assert shown + named == [f"F{n:03}" for n in range(1, 9)]


@pytest.mark.parametrize(("confirmed", "told"), [(0, 12), (4, 12), (5, 12), (8, 5)])
def test_no_other_finding_is_told_while_a_confirmed_one_is_not(found, confirmed, told):
    findings, made = [], []
    for n in range(9):
        own = [replace(found["tunnel"], id=f"F{n}{it}") for it in range(6)]
        own[-1] = replace(own[-1], strength="low", verdict=CONFIRMED if n < confirmed else None)
        ids = [it.id for it in own]
        made.append(Incident(f"I{n}", [DESK], ids, "high", [], False, False, n < confirmed))
        findings += own
    chosen = {id for it in incidents.incident_parts(made, findings, 3) for id in it.told}
    wanted = {it.id for it in findings if it.is_confirmed}
    assert len(chosen) == told
    assert wanted <= chosen or chosen <= wanted
    detailed = set(incidents.detailed_findings(findings, chosen, 3))
    assert detailed <= wanted or not wanted


@pytest.mark.slow
def test_the_pdf_has_no_screen_matter_and_no_loose_link_and_replays(case):
    need_pango()
    made = fids_json("report", "--case", case)
    printed = for_print(Path(made["html"]).read_text())
    assert "Timeline of the case" not in printed
    targets = set(re.findall(r'href="#([^"]+)"', printed))
    assert targets <= set(re.findall(r' id="([^"]+)"', printed))
    pdf = PdfReader(made["pdf"])
    links = [it.get_object() for page in pdf.pages for it in page.get("/Annots", [])]
    assert "I001" in {it["/Dest"] for it in links if "/Dest" in it} <= set(pdf.named_destinations)
    assert fids_json("verify", case, "--replay")["reproduced"]
