"""A case with logs that give records and no flows."""

import json

from tests.commands import fids, fids_json, new_case
from tests.tables.content_samples import HTTP, SECRET, tsv
from tests.tables.samples import eve_event


def test_a_case_can_hold_no_flows_at_all(tmp_path):
    (log := tmp_path / "http.log").write_text(tsv([HTTP | {"label": "Malicious"}] * 2))
    case = ("--case", new_case(tmp_path / "case", log))
    shown = fids("analyze", "--details", *case).output
    shown += fids("evidence", "list", "E001", *case).output
    assert shown.count("gave 2 HTTP requests and 1 login attempt.") == 2
    result = fids_json("analyze", *case)
    assert (result["evidence"][0]["role"], result["incomplete"]) == ("questioned", None)
    shown += fids("explain", "E001:5", *case).output
    shown += fids("explain", "E001:5", "--json", *case).output
    assert "which has no connection" in shown and SECRET not in shown


def test_a_record_is_never_dated_before_its_own_connection(tmp_path):
    flow = eve_event("flow", 7)
    request = {k: v for k, v in flow.items() if k not in ("flow", "tcp")} | {"event_type": "http"}
    request |= {"timestamp": "2020-01-01T00:00:00.000000+0000", "http": {"url": "/flushed"}}
    (tmp_path / "eve.json").write_text(f"{json.dumps(request)}\n{json.dumps(flow)}\n")
    case = new_case(tmp_path / "case", tmp_path / "eve.json")
    fids("analyze", "--case", case)
    times = "SELECT http.time = c.time AS same FROM http JOIN connections c USING (connection)"
    assert fids_json("query", times, "--case", case)["rows"] == [{"same": True}]
