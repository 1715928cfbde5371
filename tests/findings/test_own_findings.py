"""`fids finding add`: the examiner's words, on facts that fids computes and replays."""

import csv
import json
import shutil
import zipfile

import pytest

from forensic_ids.api.case import Case
from tests.captures import build
from tests.captures.wireshark import tshark
from tests.commands import fids, fids_json, new_case
from tests.findings.lookups import asked, dns_log
from tests.findings.traffic import CLIENT, OUTSIDE, flow, zeek_log
from tests.protocols.http_messages import reply, request, upload
from tests.protocols.talks import tcp
from tests.record import forging

TITLE, NOTE = "The payroll left the network", "Its hash is that of the file on the laptop"
PAGE = tcp([request("/news"), reply(b"page")], ("10.0.0.7", 2000), (OUTSIDE, 80))
SENT = tcp(
    [upload((b'filename="payroll.csv"', b"a,b")), reply(b"ok")], ("10.0.0.8", 3000), (OUTSIDE, 80)
)
OF_UPLOADS = "SELECT * FROM files WHERE direction = 'upload'"


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    """A capture in a zip, as E001.1, and two logs."""
    folder = tmp_path_factory.mktemp("own")
    with zipfile.ZipFile(folder / "taken.zip", "w") as taken:
        taken.writestr("office.pcap", build.pcap(build.timed(PAGE + SENT)))
    flows = [flow(400 * 86_400 + n * n, CLIENT, OUTSIDE, 7000 + n) for n in range(5)]
    looked_up = {CLIENT: [asked(f"{it}.example.org") for it in ("a", "b", "c")]}
    logs = zeek_log(folder / "conn.log", flows), dns_log(folder / "dns.log", looked_up)
    case = new_case(folder / "case", folder / "taken.zip", *logs)
    assert not fids_json("analyze", "--seed", "7", "--case", case)["incidents"]
    return case


@pytest.fixture
def case(analysed, tmp_path):
    forging.forget_heads()
    return shutil.copytree(analysed, tmp_path / "case")


def add(case, *options):
    return fids_json("finding", "add", "--title", TITLE, *options, "--case", case)["findings"]


def listed(finding, label):
    detail = next(it for it in finding["details"] if it["label"] == label)
    return [value for it in detail.values() if isinstance(it, list) for value in it]


def test_a_finding_from_a_query_is_like_any_other_and_replays(case, tmp_path):
    [made] = add(case, "--query", OF_UPLOADS, "--note", NOTE, "--strength", "Low")
    assert (made["kind"], made["strength"], made["title"]) == ("examiner", "low", TITLE)
    assert (made["src_ip"], made["dst_ip"], made["connections"]) == ("10.0.0.8", OUTSIDE, 1)
    assert (made["verdict"]["note"], made["chosen_by"]) == (NOTE, OF_UPLOADS)
    assert listed(made, "Files sent")[0].startswith("payroll.csv, ")
    assert TITLE not in made["headline"]
    assert ", in connections from 10.0.0.8 " in made["headline"]  # a file may go either way
    [incident] = fids_json("analyze", "--seed", "7", "--case", case)["incidents"]
    assert incident["hosts"] == ["10.0.0.8"] and made["id"] in incident["findings"]

    fids("export", "timeline", "-o", tmp_path / "t.csv", "--case", case)
    events = csv.DictReader((tmp_path / "t.csv").read_text("utf-8-sig").splitlines())
    [event] = (it for it in events if it["finding"] == made["id"])
    assert f"In the examiner's words: “{TITLE}”" in event["message"] and NOTE in event["message"]
    fids("export", "packets", made["id"], "-o", tmp_path / "own.pcap", "--case", case)
    numbers = tshark(tmp_path / "own.pcap", "frame.number", where="tcp.port == 3000")
    assert len(numbers) == len(tshark(tmp_path / "own.pcap", "frame.number")) == len(SENT)

    assert [it.parameters["seed"] for it in Case(case).entries() if it.action == "analysis"] == [
        7,
        7,
    ]
    ledger = json.dumps(forging.statements(case))
    assert not any(it in ledger for it in (TITLE, NOTE, "direction ="))
    fids("verify", "--replay", case)


def test_packets_bring_their_connections_and_lines_their_records(case):
    [both] = add(case, "--packets", f"e001.1:{len(PAGE)}-{len(PAGE) + 1}")
    assert (both["connections"], both["fwd_packets"] + both["bwd_packets"]) == (2, len(PAGE + SENT))
    [asking] = add(case, "--lines", "E003:1,3")
    assert listed(asking, "Domain names") == ["a.example.org", "c.example.org"]
    assert (asking["said_count"], asking["relayed"]) == (2, True)
    assert Case(case).finding(both["id"]).connections == 2


def test_later_evidence_neither_joins_a_finding_nor_undoes_its_withdrawal(case, tmp_path):
    made = add(case, "--query", f"SELECT connection FROM connections WHERE dst_ip = '{OUTSIDE}'")
    assert sorted(it["connections"] for it in made) == [2, 5]  # they lie a year apart
    of_log = next(it["id"] for it in made if it["connections"] == 5)
    fids("review", of_log, "--dismiss", "--note", "Made in error", "--case", case)
    more = [flow(400 * 86_400 + 50, CLIENT, OUTSIDE, 7100)]
    fids("evidence", "add", zeek_log(tmp_path / "later.log", more), "--case", case)
    later = fids_json("analyze", "--case", case)["findings"][-1]
    assert (later["id"], later["connections"]) == (of_log, 5)
    assert later["verdict"]["decision"] == "dismissed"


def test_a_finding_does_not_vanish_in_silence_unless_it_was_withdrawn(case):
    queries = (f"FROM dns WHERE query = '{it}.example.org'" for it in "ab")
    kept, withdrawn = (add(case, "--query", it)[0]["id"] for it in queries)
    fids("review", withdrawn, "--dismiss", "--note", "Made in error", "--case", case)
    settings = (case / "case.toml").read_text()
    (case / "case.toml").write_text(settings.replace("content = true", "content = false"))
    said = f"This analysis no longer has {kept}, which the examiner added or confirmed"
    for command in ("analyze", "findings"):
        assert said in " ".join(fids(command, "--case", case).stdout.split())
    assert said in " ".join(Case(case).report("html").html.read_text().split())
    (case / "case.toml").write_text(settings)
    assert "no longer" not in fids("analyze", "--case", case).stdout


def test_a_finding_is_still_told_when_its_exhibit_becomes_a_reference(case):
    add(case, "--query", "FROM flows WHERE evidence = 'E002'")
    fids("evidence", "set", "E002", "--role", "reference", "--case", case)
    shown = " ".join(fids("analyze", "--case", case).stdout.split())
    assert TITLE in shown and "No incident was found" not in shown


@pytest.mark.slow
def test_replay_finds_records_that_the_query_did_not_give(case):
    add(case, "--query", OF_UPLOADS)
    add(case, "--query", "FROM http")
    first, second = sorted(case.glob("artifacts/analysis/*/chosen.parquet"))
    forging.invent(case, first, second.read_bytes())
    forging.forget_heads()
    assert "gives a different chosen.parquet" in fids("verify", "--replay", case, exits=1).output


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (
            ["--query", "SELECT DISTINCT query FROM dns LIMIT 1"],
            "Select the columns evidence and record",
        ),
        (["--query", "FROM dns WHERE false"], "gives no rows"),
        (["--query", "SELECT connection FROM dns"], "name no connection and no record"),
        (["--query", "FROM findings"], "cannot read the view findings"),
        (["--query", "FROM dns WHERE random() < 0.5"], "uses random"),
        (["--query", "FROM dns WHERE time < CURRENT_TIMESTAMP"], "uses current_timestamp"),
        (["--query", "FROM dns TABLESAMPLE 50%"], "uses SAMPLE"),
        (["--query", "FROM read_csv('case.toml')"], "only reads the views"),
        (["--records", "E001.1:5-999"], f"has only {len(PAGE + SENT)} packets"),
        (["--records", "E003:999"], "No connection and no record lies there"),
        (["--records", "17"], "as in E001:42"),
        (["--records", "E003:1", "--query", "FROM dns"], "either --query or --records"),
        (["--records", "E003:1", "--strength", "grave"], "high, medium or low"),
    ],
)
def test_a_finding_that_cannot_be_made_leaves_no_trace(analysed, options, said):
    forging.forget_heads()
    before = len(forging.statements(analysed))
    result = fids("finding", "add", "--title", TITLE, *options, "--case", analysed, exits=2)
    assert said in result.stderr
    assert len(forging.statements(analysed)) == before


def test_confirming_many_keeps_the_note_on_an_own_finding(case):
    [made] = add(case, "--query", OF_UPLOADS, "--note", NOTE)
    reviews = Case(case).review_many("I001", "confirmed", "All checked")
    assert reviews and Case(case).finding(made["id"]).verdict.note == NOTE
