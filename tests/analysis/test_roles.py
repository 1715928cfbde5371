"""What makes an exhibit a reference, and what marks and added labels leave as it was."""

import json
import re

import pandas as pd
import pytest

from forensic_ids.api.case import Case
from forensic_ids.model.roles import DATA_SET_FORMATS
from forensic_ids.readers.logs.dialects import DIALECTS
from tests.commands import fids, fids_json, new_case
from tests.findings.traffic import OUTSIDE, beacon, office, scan, zeek_log
from tests.reports.reading import text_of

CALLS, ORDINARY = beacon(count=20), office(hosts=1, hours=1)[:600]
EARLY = ("early", "--port", "443", "--until", "2024-03-01T09:05Z", "--rest", "benign")
OFFER = "`fids evidence set E001 --role reference` would train a model on them."


def label(case, *arguments, exits=0):
    return fids("label", *arguments, "--reason", "Known", "--case", case, exits=exits)


def exported_labels(case):
    fids("export", "flows", "-o", path := case.parent / "flows.csv", "--case", case)
    return pd.read_csv(path)["label"].value_counts().to_dict()


def test_every_format_of_a_data_set_exists():
    assert set(DATA_SET_FORMATS) <= set(DIALECTS)


def test_a_rule_counts_the_flows_that_it_marks(tmp_path):
    case = new_case(tmp_path / "case", zeek_log(tmp_path / "conn.log", [*CALLS, *ORDINARY]))
    rest = len(ORDINARY)
    both = label(case, "beacon", "--dst", OUTSIDE, "--rest", "benign", "--evidence", "E001")
    assert f"20 that it singled out, and {rest:,} more as benign" in " ".join(both.stdout.split())
    assert f"It marked {rest:,} flows in E001." in label(case, "--rest", "benign").stdout
    label(case, "--isolation-forest")
    assert "marked already" in label(case, "--rest", "benign", exits=2).stderr
    rules = Case(case).label_rules()
    assert [it.matched["E001"] for it in rules] == [rest + 20, rest, rest]
    assert 0 < rules[-1].rest["E001"] < rest


@pytest.mark.slow
@pytest.mark.parametrize("rule", [EARLY, ("--isolation-forest",)])
def test_an_exhibit_whose_flows_are_all_marked_stays_questioned(tmp_path, rule):
    flows = [*beacon(count=60), *ORDINARY]
    case = new_case(tmp_path / "case", zeek_log(tmp_path / "conn.log", flows))
    label(case, *rule, "--evidence", "E001")
    result = fids_json("analyze", "--case", case)
    [exhibit], [model] = result["evidence"], result["models"]
    assert (exhibit["role"], exhibit["judgement"]) == ("questioned", None)
    assert "every flow was marked" in exhibit["no_verdict"]
    assert model["reference"]["exhibits"] == model["marked"] == ["E001"]
    assert "beacon" in [it["kind"] for it in result["findings"]]
    assert not any(it["in_reference"] or it["flagged"] for it in result["findings"])
    assert sum(exported_labels(case).values()) == len(flows)
    counted = fids_json("query", "SELECT count(*) AS n FROM flows", "--case", case)
    assert counted["rows"] == [{"n": len(flows)}]
    assert fids_json("hosts", "--case", case)["hosts"]
    for kind, name in (("model", "m.fidsmodel"), ("synthetic", "rows.csv")):
        fids("export", kind, "-o", tmp_path / name, "--override-privacy", "--case", case)
    report = text_of(Case(case).report("html").html)
    assert f"It marked {len(flows):,} flows in E001" in report
    assert "flows that the examiner marked in E001, and no finding rests on it" in report


def test_a_sensors_log_with_labels_trains_only_when_asked(tmp_path):
    log = zeek_log(tmp_path / "conn.log.labeled", [*CALLS, *scan(ports=range(1, 6))])
    rows = [json.loads(line) for line in log.read_text().splitlines()]
    for row in rows:
        row["label"] = "Malicious" if row["id.resp_h"] == OUTSIDE else "Benign"
    log.write_text("".join(json.dumps(row) + "\n" for row in rows))
    case = new_case(tmp_path / "case", log)
    result = fids_json("analyze", "--case", case)
    assert result["evidence"][0]["role"] == "questioned"
    assert result["models"] == result["untrained"] == []
    assert sorted(exported_labels(case).values()) == [5, 20]
    assert OFFER in " ".join(fids("analyze", "--case", case).stdout.split())
    assert OFFER in fids_json("validate", "--case", case, exits=3)["error"]
    fids("evidence", "set", "E001", "--role", "reference", "--case", case)
    result = fids_json("analyze", "--case", case)
    assert result["evidence"][0]["role"] == "reference"
    assert [it["references"] for it in result["untrained"]] == [["E001"]]  # too few rows to train

    pd.DataFrame(rows).to_csv(tmp_path / "data-set.csv", index=False)
    table = new_case(tmp_path / "table", tmp_path / "data-set.csv")
    assert fids_json("analyze", "--case", table)["evidence"][0]["role"] == "reference"


@pytest.mark.slow
def test_the_standards_table_credits_no_superseded_work(tmp_path):
    def credited():
        model = json.loads(Case(case).report("html").html.with_suffix(".json").read_text())
        spans = {
            row["topic"]: re.findall(r"(\d+)(?:–(\d+))?", row["entries"])
            for row in model["standards"]
        }
        return {
            topic: {n for low, high in own for n in range(int(low), int(high or low) + 1)}
            for topic, own in spans.items()
        }

    flows = [*beacon(count=60), *ORDINARY]
    case = new_case(tmp_path / "case", zeek_log(tmp_path / "conn.log", flows))
    label(case, *EARLY, "--evidence", "E001")
    fids("analyze", "--case", case)
    first = credited()
    topics = ("Validation", "Verification", "5.3.5 Justifiability", "5.5 Uncertainty")
    assert all(first[it] for it in topics)
    label(case, "--withdraw", "L001")
    fids("analyze", "--case", case)
    superseded = set().union(*(first[it] for it in topics))
    assert superseded.isdisjoint(set().union(*credited().values()))
