import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from forensic_ids import Case
from forensic_ids.casework.analysis import current_analysis
from forensic_ids.casework.artifacts.exhibits import FLOW_TABLE
from forensic_ids.casework.artifacts.findings import PIECES
from forensic_ids.casework.querying import VIEWS, Views
from forensic_ids.cli.query_views import show_rows
from forensic_ids.errors import UsageError
from forensic_ids.exports.queries import on_views
from tests.commands import fids, fids_json, new_case
from tests.tables.content_samples import DNS, HTTP, tsv
from tests.tables.samples import CIC_ENDS, CIC_ROW, ZEEK_ROW, table, zeek_tsv

HOSTILE = "=cmd\x1b[2J\u202e"
ODD_TYPES = """SELECT TIMESTAMPTZ '2024-03-01 15:00:00.5+01' AS at, INTERVAL 90 SECOND AS lasted,
    12345678901234567890.12 AS exact, (1::HUGEINT << 100) + 1 AS huge, '\\xFF'::BLOB AS bytes,
    'nan'::DOUBLE AS nan, [{'on': DATE '2024-03-01', 'x': ['inf'::DOUBLE, 1]}, NULL] AS nested,
    MAP {1: 'a'} AS map, 1 AS twice, 2 AS twice"""


def _scan(source):
    refused = ZEEK_ROW | {"id.orig_h": source, "conn_state": "REJ", "history": "Sr"}
    refused |= {"orig_bytes": 0, "resp_bytes": 0, "orig_pkts": 1, "resp_pkts": 1, "service": None}
    return [refused | {"id.resp_p": port, "uid": f"C{source}-{port}"} for port in range(100, 160)]


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    """Zeek's logs, a table whose times have no zone, and a reference."""
    folder = tmp_path_factory.mktemp("query")
    logs = {
        "conn.log": zeek_tsv([ZEEK_ROW, *_scan("10.0.0.9")]),
        "dns.log": tsv([DNS], "dns"),
        "http.log": tsv([HTTP | {"user_agent": HOSTILE}], "http"),
        "flows.csv": table([CIC_ENDS | CIC_ROW | {"Source IP": "10.9.9.9", "Label": ""}]),
        "reference.log": zeek_tsv(_scan("172.16.0.1")),
    }
    for name, text in logs.items():
        (folder / name).write_text(text, encoding="utf-8")
    case = new_case(folder / "case")
    for name in logs:
        role = "reference" if name == "reference.log" else "questioned"
        fids("evidence", "add", folder / name, "--role", role, "--case", case)
    fids("analyze", "--case", case)
    return case


def rows(case, sql):
    return fids_json("query", sql, "--case", case)["rows"]


def test_records_join_their_connections_and_flows(case):
    sql = """SELECT c.time, c.src_ip, host, fwd_bytes, service, community_id[:2] AS version,
        (SELECT list(record) FROM flows f WHERE f.connection = c.connection) AS lines
        FROM http JOIN connections c USING (connection)"""
    assert rows(case, sql) == [
        {"time": "2019-03-01T21:00:00.250000Z", "src_ip": "10.0.0.1", "host": "example.org"}
        | {"fwd_bytes": 348, "service": "http", "version": "1:", "lines": [5]}
    ]


def test_the_views_hold_only_questioned_evidence(case):
    assert "172.16.0.1" in set(Case(case).findings().src_ip)
    for view in ("connections", "flows", "findings"):
        sources = {it["src_ip"] for it in rows(case, f"SELECT src_ip FROM {view}")}
        assert "10.0.0.9" in sources and "172.16.0.1" not in sources


def test_times_with_no_zone_are_given_as_written(case):
    sql = "SELECT time, time_as_written FROM connections WHERE evidence = 'E004'"
    answer = fids_json("query", sql, "--case", case)
    assert answer["rows"] == [{"time": None, "time_as_written": CIC_ENDS["Timestamp"]}]
    assert "No UTC time is known for E004" in answer["notes"][0]


def test_the_list_explains_every_column_and_its_examples_run(case):
    listing = fids_json("query", "--case", case)
    views = {it["name"]: it for it in listing["views"]}
    assert (list(views), views["connections"]["rows"], views["dns"]["rows"]) == ([*VIEWS], 62, 1)
    columns = {(name, it["name"]): it["meaning"] for name in views for it in views[name]["columns"]}
    assert [it for it, meaning in columns.items() if not meaning] == []
    internal = [it for it in columns if it[1] in ("id", "exhibit", "clock", "place")]
    assert internal == [("findings", "id")]
    assert len(rows(case, "DESCRIBE dns")) == len(views["dns"]["columns"])
    assert columns["dns", "ttl"] == "the shortest, in seconds"
    shown = fids("query", "--case", case).stdout
    for sql in listing["examples"].values():
        assert f'fids query "{sql}"' in shown
        rows(case, sql)


def test_the_terminal_is_bounded_defanged_and_printable(case):
    sql = """SELECT 'http://' || host || '/a' AS url, [host], user_agent, src_ip, time, 'TLS 1.3',
        '10.0.0.0/8', dst_ip || '/a', repeat('x', 999) FROM http, range(20_000)"""
    shown = fids("query", sql, "--rows", 2, "--case", case).stdout
    assert shown.count("hxxp[:]//example[.]org/a  [example[.]org]") == 2
    assert r"=cmd\x1b[2J\u202e  10.0.0.1  2019-03-01 21:00:00.250000 UTC  TLS 1.3" in shown
    assert "10.0.0.0/8" in shown and "10[.]0[.]0[.]2/a" in shown
    assert "The first 2 of 20,000 rows." in shown
    assert "x" * 301 not in shown and "Values are cut" in shown
    as_json = fids("query", "SELECT host, user_agent FROM http", "--json", "--case", case).stdout
    assert json.loads(as_json)["rows"] == [{"host": "example.org", "user_agent": HOSTILE}]
    assert as_json.isascii()


def test_rows_too_wide_for_the_terminal_are_shown_a_column_to_a_line(case, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    show_rows(Case(case).prepare_query("SELECT src_ip, dst_ip, type FROM dns").preview(9), [])
    assert "  src_ip  10.0.0.1\n  dst_ip  10.0.0.2\n  type    A\n" in capsys.readouterr().out


def test_json_holds_every_type(case):
    printed = fids("query", ODD_TYPES, "--json", "--case", case).stdout
    assert json.loads(printed, parse_float=Decimal)["rows"] == [
        {"at": "2024-03-01T14:00:00.500000Z", "lasted": "00:01:30", "huge": 2**100 + 1}
        | {"exact": Decimal("12345678901234567890.12"), "bytes": r"\xFF", "nan": None}
        | {"nested": [{"on": "2024-03-01", "x": [None, 1]}, None]}
        | {"map": [{"key": 1, "value": "a"}], "twice": 1, "twice_2": 2}
    ]


def test_many_rows_keep_their_order_and_none_is_a_list(case):
    found = rows(case, "SELECT range AS n FROM range(150_000) ORDER BY n DESC")
    assert [it["n"] for it in found] == list(range(150_000))[::-1]
    assert rows(case, "FROM dns WHERE query = 'é;'; -- none") == []


def test_python_gets_typed_columns(case):
    frame = Case(case).query("""SELECT sum(fwd_bytes) AS sent, min(time) AS first,
        INTERVAL 90 SECOND AS lasted FROM connections WHERE evidence = 'E001'""")
    first = datetime.fromtimestamp(ZEEK_ROW["ts"], UTC)
    assert frame.iloc[0].tolist() == [61 * 348, first, timedelta(seconds=90)]
    assert frame.sent.dtype == "Int64"
    assert list(Case(case).query("SELECT query FROM dns WHERE false")) == ["query"]


def test_an_export_is_recorded_with_its_sql_kept_private(case, tmp_path):
    sql = "SELECT answers, user_agent, -1 AS n FROM dns, http WHERE query <> 'a-person'"
    written = fids_json("query", sql, "-o", tmp_path / "a.csv", "--case", case)
    with (tmp_path / "a.csv").open() as file:
        assert list(csv.reader(file))[1:] == [
            ['["a,b.example.org","192.0.2.7"]', r"'=cmd\x1b[2J\u202e", "-1"]
        ]
    opened = Case(case)
    entry = opened.entries()[-1]
    assert (entry.parameters["kind"], entry.parameters["sha256"]) == ("query", written["sha256"])
    assert opened.workspace.private(entry, dict)["query"] == sql
    assert b"a-person" not in (case / "ledger.sqlite").read_bytes()
    assert "linked/dns" in entry.inputs and "flows/E001" not in entry.inputs
    for name in ("odd.parquet", "odd.jsonl", "odd.csv"):
        assert opened.export_query(ODD_TYPES, tmp_path / name).rows == 1
    assert pq.read_table(tmp_path / "odd.parquet")["huge"].to_pylist() == [2**100 + 1]
    assert json.loads((tmp_path / "odd.jsonl").read_text())["twice_2"] == 2
    fids("verify", case)


def test_a_query_that_fails_late_gives_no_rows_and_no_file(case, tmp_path):
    before = len(Case(case).entries())
    sql = "SELECT if(range < 400_000, range, error('late')) FROM range(500_000)"
    assert "late" in fids_json("query", sql, "--case", case, exits=2)["error"]
    fids("query", sql, "-o", tmp_path / "a.csv", "--case", case, exits=2)
    assert (list(tmp_path.iterdir()), len(Case(case).entries())) == ([], before)


def test_a_mistake_gets_duckdbs_message_and_a_pointer(case):
    for sql, words in {
        "SELEC 1": "syntax error",
        "SELECT exhibit FROM flows": '"exhibit" not found',
        "FROM pieces": "There is no view pieces",
        "FROM main.flows": "There is no view main.flows",
        "SELECT in_network('10.0.0.1', '10.0.0.0/33')": "not a network: 10.0.0.0/33\n`fids",
        "FROM dns WHERE in_network('10.0.0.0/8', src_ip)": "not an address: 10.0.0.0/8",
        "SELECT '10.0.0.1'::inet": "needs DuckDB's inet extension, and fids loads none",
        "SHOW TABLES": "Use DESCRIBE",
        "": "this is empty",
    }.items():
        message = fids("query", sql, "--case", case, exits=2).stderr
        assert words in message and "`fids query` with no SQL lists the views" in message


@pytest.mark.parametrize(
    "condition",
    [
        "host = 'example[.]org'",
        "'example[.]org' IN (lower(host), uri)",
        "host NOT ILIKE 'example[.]org'",
        "contains(host, 'example[.]org')",
        "host IN ['example[.]org']",
        "host IN (SELECT 'example[.]org')",
    ],
)
def test_a_name_copied_as_it_is_printed_is_not_reported_as_absent(case, condition):
    with pytest.raises(UsageError, match=r"is defanged.*Write 'example\.org'"):
        Case(case).query(f"FROM http WHERE {condition}")


def test_brackets_in_a_pattern_or_a_findings_sentence_are_no_mistake(case):
    for sql, count in {
        "FROM http WHERE host ~ '^example[.]org$'": 1,
        "FROM http WHERE regexp_extract(host, '[.](.*)', 1) = 'org'": 1,
        "FROM findings WHERE headline NOT LIKE '%example[.]org%' AND kind = 'port_scan'": 1,
    }.items():
        assert len(Case(case).query(sql)) == count


def test_a_finding_is_found_by_the_plain_addresses_and_names_at_its_ends(tmp_path):
    (tmp_path / "conn.log").write_text(zeek_tsv([ZEEK_ROW]))
    (tmp_path / "dns.log").write_text(tsv([DNS], "dns"))
    case = Case(new_case(tmp_path / "case"))
    case.add_evidence(tmp_path / "conn.log")
    case.add_evidence(tmp_path / "dns.log")
    case.analyze()
    case.add_finding("A look-up", query="FROM dns")
    sql = f"FROM findings WHERE '{DNS['query'].lower()}' IN names AND '10.0.0.1' IN addresses"
    assert [it["title"] for it in rows(tmp_path / "case", sql)] == ["A look-up"]


def test_a_query_may_be_nested_deeply_but_not_without_end(case):
    assert rows(case, f"SELECT {'+'.join('1' * 100)} AS n") == [{"n": 100}]
    assert rows(case, "FROM (" * 100 + "SELECT 1 AS n" + ")" * 100) == [{"n": 1}]
    message = fids("query", f"SELECT {'+'.join('1' * 900)}", "--case", case, exits=2).stderr
    assert "nested too deeply" in message


def test_only_reading_the_views_is_allowed(case, tmp_path):
    (outside := tmp_path / "outside.csv").write_text("a\n1\n")
    new = tmp_path / "new"
    for sql in (
        f"COPY dns TO '{new}'",
        f"WITH written AS (COPY dns TO '{new}') SELECT 1",
        f"SELECT 1; COPY dns TO '{new}'",
        f"EXPLAIN ANALYZE COPY dns TO '{new}'",
        f"ATTACH '{new}'",
        f"LOAD '{new}'",
        f"INSTALL '{new}'",
        f"FROM '{outside}'",
        f"SELECT (SELECT content FROM read_text('{outside}'))",
        f"FROM enable_logging(storage = 'file', storage_path = '{new}')",
        "FROM query('FROM pieces')",
        "SET threads = 1",
        "CREATE TABLE t AS SELECT 1",
    ):
        with pytest.raises(UsageError):
            Case(case).prepare_query(sql)
    assert list(tmp_path.iterdir()) == [outside]


def test_the_database_itself_is_locked_and_opens_no_reference(case, tmp_path):
    (outside := tmp_path / "outside.csv").write_text("a\n1\n")
    analysis = current_analysis(Case(case).workspace)
    reference = [analysis.files.path(it.of("E005")) for it in (FLOW_TABLE, PIECES)]
    refused = {f"FROM '{it}'": "Permission" for it in (outside, *reference)}
    refused |= {"SET threads = 1": "locked", "CREATE TABLE t (a INT)": "read-only"}
    for sql, reason in refused.items():
        with pytest.raises(UsageError, match=reason):
            on_views(Views(analysis, ["connections"]), lambda db, sql=sql: db.execute(sql))


def test_it_needs_no_key_records_nothing_and_ignores_the_machines_zone(case, tmp_path):
    before = (case / "ledger.sqlite").read_bytes()
    sql = "SELECT time::VARCHAR, registered_domain(query) FROM dns WHERE hour(time) = 21"
    command = ["-X", "importtime", "-m", "forensic_ids", "query", sql, "--case", case]
    elsewhere = os.environ | {"TZ": "Asia/Tokyo", "FIDS_HOME": str(tmp_path)}
    done = subprocess.run([sys.executable, *command], env=elsewhere, capture_output=True, text=True)
    assert "2019-03-01 21:00:00.25+00" in done.stdout
    assert (case / "ledger.sqlite").read_bytes() == before
    assert "pandas" not in done.stderr.split()  # it would double the time


def test_ctrl_c_stops_a_long_query(case):
    endless = Case(case).prepare_query("SELECT max(hash(range)) FROM range(20_000_000_000)")
    threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
    began = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        endless.preview(1)
    assert time.monotonic() - began < 10


def test_a_case_with_no_questioned_evidence_has_empty_views(tmp_path):
    (tmp_path / "conn.log").write_text(zeek_tsv([ZEEK_ROW]))
    case = new_case(tmp_path / "case", tmp_path / "conn.log", "--role", "reference")
    assert "not been analysed" in fids("query", "--case", case, exits=3).stderr
    fids("analyze", "--case", case)
    listing = fids_json("query", "--case", case)
    assert {it["rows"] for it in listing["views"]} == {0}
    assert "no questioned evidence" in listing["notes"][0]


def test_stated_networks_and_unread_content_show_in_the_views(tmp_path):
    (tmp_path / "conn.log").write_text(zeek_tsv([ZEEK_ROW]))
    case = new_case(tmp_path / "case", tmp_path / "conn.log")
    settings = '[analysis]\ncontent = false\n[network]\ninside = ["10.0.0.2/31", "fe80::/10"]'
    (case / "case.toml").write_text(settings)
    fids("analyze", "--case", case)
    sql = "SELECT ip, in_network(ip, '10/8') AS own FROM hosts WHERE own"
    answer = fids_json("query", sql, "--case", case)
    assert answer["rows"] == [{"ip": "10.0.0.2", "own": True}]
    assert "Content was not read" in answer["notes"][0]


def test_a_view_that_the_evidence_cannot_fill_is_not_taken_for_a_negative(case):
    answer = fids_json("query", "FROM tls JOIN dns USING (src_ip)", "--case", case)
    assert answer["rows"] == [] and "gives no rows at all for tls." in answer["notes"][0]
    assert not fids_json("query", "FROM dns WHERE false", "--case", case)["notes"]


def test_an_earlier_releases_analysis_gives_what_it_has(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "record/frozen/examined/case.zip", tmp_path)
    case = tmp_path / "case"
    assert rows(case, "SELECT connection FROM flows LIMIT 1") == [{"connection": None}]
    for view in ("connections", "dns"):
        refusal = fids("query", f"FROM {view}", "--case", case, exits=3).stderr
        assert "Run `fids analyze` again" in refusal
    assert [it.name for it in Case(case).views().views] == ["flows", "findings"]
