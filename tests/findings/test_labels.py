"""The examiner's labelling rules."""

import json
from datetime import UTC, datetime

import pytest

from forensic_ids.api.case import Case
from forensic_ids.errors import UsageError
from forensic_ids.model.label_options import read_indicators
from forensic_ids.simulation import simulate_capture
from tests.commands import fids, fids_json, new_case
from tests.findings.traffic import EPOCH, OUTSIDE, beacon, flow, office, scan, zeek_log

CALLS = beacon(count=20)
FLOWS = [*CALLS, *scan(ports=range(1, 31)), flow(5, "2001:db8::5", "2001:db8:1::9")]


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labels")
    return new_case(folder / "case", zeek_log(folder / "conn.log", FLOWS))


def label(case, *arguments, exits=0):
    return fids_json("label", *arguments, "--reason", "Known", "--case", case, exits=exits)


@pytest.mark.parametrize(
    ("conditions", "flows"),
    [
        (["--address", OUTSIDE], 20),
        (["--dst", "203.0.113[.]0/24"], 20),
        (["--src", "2001:DB8:0::/48"], 1),
        (["--port", "20-25,4444", "--protocol", "TCP"], 26),
        (
            [
                "--port",
                "4444",
                "--from",
                "2024-03-01 09:05 UTC",
                "--until",
                "2024-03-01T10:10+01:00",
            ],
            5,
        ),
    ],
)
def test_a_rule_marks_the_flows_that_meet_every_condition(case, conditions, flows):
    assert label(case, "attack", *conditions)["rule"]["matched"] == {"E001": flows}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["attack", "--src", OUTSIDE], "marks no flow"),
        (["attack", "--src", OUTSIDE, "--rest", "benign", "--evidence", "E001"], "marks no flow"),
        (["attack", "--alerts"], "marks no flow"),
        (["attack", "--from", "2024-03-01T09:00"], "end yours with Z"),
        (["attack", "--from", "03/01/2024"], "is not a time"),
        (["attack", "--address", "example.org"], "is not an address"),
        (["attack", "--port", "70000"], "is not a port"),
        (["attack", "--port", "22", "--evidence", "E009"], "no exhibit E009"),
        (["attack"], "Say which flows"),
        (["--port", "22"], "Name the class"),
        (["--withdraw", "L099"], "No rule L099"),
    ],
)
def test_a_wrong_rule_is_refused_and_not_recorded(case, arguments, cause):
    before = Case(case).label_rules()
    assert cause in label(case, *arguments, exits=2)["error"]
    assert Case(case).label_rules() == before


def test_rules_combine_stay_private_and_can_be_withdrawn(tmp_path):
    case = new_case(tmp_path / "case", zeek_log(tmp_path / "conn.log", FLOWS))
    label(case, "--rest", "benign", exits=2)
    assert label(case, "beacon", "--dst", OUTSIDE)["labels"]["E001"]["unmarked"] == 31
    label(case, "--rest", "benign")
    labels = label(case, "BENIGN", "--until", "2024-03-01T09:02:00Z")["labels"]["E001"]
    assert (labels["classes"], labels["unmarked"]) == ({"beacon": 18, "benign": 33}, 0)
    label(case, "--withdraw", "L003")
    labels = label(case, "scan", "--port", "1-30")["labels"]["E001"]
    assert labels["classes"] == {"beacon": 20, "scan": 30, "benign": 1}
    assert fids("label", "--list", "--case", case).stdout.count("Withdrawn") == 1
    assert OUTSIDE.encode() not in (case / "ledger.sqlite").read_bytes()
    fids("verify", case, "--replay")


def test_a_sensors_alerts_mark_its_own_flows_and_another_exhibits(tmp_path):
    events = []
    for number, call in enumerate(CALLS):
        time = datetime.fromtimestamp(EPOCH + call["t"], UTC).strftime("%Y-%m-%dT%H:%M:%S.%f%z")
        counts = {
            "pkts_toserver": 8,
            "pkts_toclient": 7,
            "bytes_toserver": 900,
            "bytes_toclient": 99,
        }
        event = {"timestamp": time, "flow_id": number + 1, "proto": "TCP", "dest_ip": OUTSIDE}
        event |= {"src_ip": call["src_ip"], "src_port": call["src_port"], "dest_port": 4444}
        if number < 7:
            alert = {"signature": "Test MALWARE check-in" if number < 4 else "Test POLICY"}
            events.append(event | {"event_type": "alert", "alert": alert})
        events.append(event | {"event_type": "flow", "flow": counts | {"start": time, "end": time}})
    eve = tmp_path / "eve.json"
    eve.write_text("".join(json.dumps(event) + "\n" for event in events))
    case = new_case(tmp_path / "case", eve, zeek_log(tmp_path / "conn.log", FLOWS))
    assert label(case, "attack", "--alerts")["rule"]["matched"] == {"E001": 7}
    made = label(
        case, "c2", "--signature", "malware", "--alerts-from", "E001", "--evidence", "E002"
    )
    assert made["labels"]["E002"]["origins"] == {"sensor alerts": {"c2": 4}}


def test_the_forests_labels_are_called_model_labelled(tmp_path):
    flows = office(hosts=1)
    case = new_case(tmp_path / "case", zeek_log(tmp_path / "conn.log", flows))
    [(origin, classes)] = label(case, "--isolation-forest")["labels"]["E001"]["origins"].items()
    assert origin == "model-labelled" and sum(classes.values()) == len(flows)
    assert classes["anomaly (model-labelled)"] == pytest.approx(len(flows) / 10, rel=0.1)


@pytest.mark.parametrize(
    "text",
    [
        "192.0.2.7\n198.51.100.0/24\n",
        "\ufeff# see 10.0.0.1\r\n\r\n192.0.2[.]7  # c2\r\n198.51.100.9/24\r\nexample.org\r\n",
        'Seen;Indicator\n2024-03-01 10:00:00;"192.0.2.7"\n;\n2024-03-02;198.51.100.0/24\n',
        "192.0.2.7:443, 198.51.100.0/24",
        "hxxp://192.0.2[.]7:8080/gate.php\n198.51.100.0/24",
    ],
)
def test_indicator_lists_are_read_as_people_save_them(tmp_path, text):
    (tmp_path / "list").write_text(text, "utf-8")
    assert read_indicators(tmp_path / "list")[0] == ["192.0.2.7", "198.51.100.0/24"]


def test_a_table_of_both_ends_is_no_indicator_list(tmp_path):
    (tmp_path / "list").write_text("attacker,victim\n192.0.2.7,10.0.0.5\n192.0.2.8,10.0.0.5\n")
    with pytest.raises(UsageError, match="holds several values"):
        read_indicators(tmp_path / "list")


@pytest.mark.slow
def test_labels_in_one_capture_find_the_same_attack_in_the_next(tmp_path):
    [known] = simulate_capture(tmp_path / "1.pcap", seed=1, attacks=["brute_force"], hosts=30)
    [unknown] = simulate_capture(tmp_path / "2.pcap", seed=2, attacks=["brute_force"])
    case = new_case(tmp_path / "case", tmp_path / "1.pcap")
    label(case, "guessing", "--src", known.src_ip, "--port", "22", "--rest", "benign")
    fids("evidence", "add", tmp_path / "2.pcap", "--case", case)
    found = fids_json("analyze", "--case", case)["findings"]
    assert [it["in_reference"] for it in found if it["kind"] == "brute_force"] == [False, False]
    [flagged] = [it for it in found if it["flagged"]]
    assert {source["evidence"] for source in flagged["exhibits"]} == {"E002"}
    assert (flagged["kind"], flagged["src_ip"]) == ("brute_force", unknown.src_ip)
    assert flagged["flagged"]["flows"] >= 0.9 * unknown.flows
    verdicts = fids_json("analyze", "--case", case)["evidence"][1]["judgement"]
    assert verdicts["not_flagged"] >= 0.9 * (verdicts["flows"] - unknown.flows)
