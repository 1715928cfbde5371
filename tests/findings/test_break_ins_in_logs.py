"""Shells, guessing, remote execution and alerts in simulated logs."""

import json
from datetime import UTC, datetime

import pytest

from tests.commands import fids_json, new_case
from tests.findings.traffic import EPOCH, OUTSIDE, SERVER, examined, flow, refused

SHELL = {"duration": 90.0, "fwd_bytes": 300, "bwd_bytes": 4000}


def scene(n, *steps):
    """Each step is a time, whether it goes to the server, a port, and changes to the flow."""
    ends = f"10.1.0.{n}", f"10.2.0.{n}"
    return [flow(t, *ends[:: 1 if up else -1], port, **more) for t, up, port, more in steps]


def test_connections_alone_tell_shells_and_guessing_from_ordinary_use(tmp_path):
    one_way = SHELL | {"fwd_bytes": 0}
    flows = [
        *scene(1, (0, True, 445, {}), (2, False, 4567, SHELL)),
        refused(0, "10.1.0.2", "10.2.0.2", 7777),
        *scene(2, (1, True, 21, {}), (9, True, 7777, SHELL)),
        *scene(3, (0, True, 21, {}), (2, False, 50001, SHELL | {"src_port": 20})),
        *scene(4, (0, True, 21, {}), (2, True, 20001, one_way)),
        *scene(5, (0, True, 25, {}), (1, False, 113, SHELL)),
        *scene(6, (0, True, 135, {}), (1, True, 49670, SHELL)),
        *scene(7, (0, True, 631, {}), (1, False, 4567, SHELL)),
        *scene(8, (0, True, 51413, {}), (1, False, 40000, SHELL)),
        *scene(9, (0, True, 445, {}), (900, False, 4567, SHELL)),
        *scene(10, (0, True, 80, {}), (1, False, 4567, {})),
        *scene(11, (0, True, 80, {})),
        flow(1, "10.2.0.11", OUTSIDE, 4568, duration=90.0, fwd_bytes=4000, bwd_bytes=300),
        *scene(12, (0, True, 80, {})),
        flow(1, "10.2.0.12", OUTSIDE, 4569, **SHELL),
        *scene(13, (0, True, 5986, {"fwd_bytes": 30_000, "bwd_bytes": 40_000})),
        *scene(14, *((n * 70, True, 22, {"duration": 12.0}) for n in range(7))),
        *scene(15, *((n * 70, True, 22, {}) for n in range(30))),
        *scene(16, *((n / 9, True, 3306, {"fwd_bytes": 90, "bwd_bytes": 160}) for n in range(40))),
        *scene(17, *((n / 9, True, 3306, {}) for n in range(40))),
    ]
    findings = examined(tmp_path, flows).findings
    guessing = {it.src_ip: it.strength for it in findings if it.kind == "brute_force"}
    assert guessing == {"10.1.0.14": "medium", "10.1.0.15": "low", "10.1.0.16": "medium"}
    found = [it for it in findings if it.kind == "remote_execution"]
    assert sorted((it.src_ip, it.dst_port, it.strength) for it in found) == [
        ("10.1.0.13", 5986, "medium"),
        ("10.1.0.2", 7777, "medium"),
        ("10.2.0.1", 4567, "medium"),
        ("10.2.0.10", 4567, "low"),
        ("10.2.0.11", 4568, "medium"),
    ]


@pytest.mark.parametrize(
    ("delay", "seconds", "kinds"),
    [
        (2, 300.0, {"remote_execution": "medium"}),
        (900, 300.0, {"long_session": "medium"}),
        (2, 4000.0, {"remote_execution": "medium", "long_session": "high"}),
    ],
)
def test_a_reverse_shell_is_also_a_long_session_only_if_that_is_stronger(
    tmp_path, delay, seconds, kinds
):
    typed = {"duration": seconds, "fwd_bytes": 9000, "bwd_bytes": 400}
    typed |= {"fwd_packets": 60, "bwd_packets": 60}
    flows = [flow(0, OUTSIDE, SERVER, 80), flow(delay, SERVER, OUTSIDE, 4444, **typed)]
    findings = examined(tmp_path, flows).findings
    assert {it.kind: it.strength for it in findings} == kinds
    remarks = " ".join(remark for it in findings for remark in it.remarks)
    assert ("the rule for long sessions" in remarks) == ("long_session" not in kinds)


def zeek(src, dst, port, t=0, **fields):
    ends = {"id.orig_h": src, "id.orig_p": 40000 + t, "id.resp_h": dst, "id.resp_p": port}
    return {"ts": EPOCH + t, "uid": f"C{src}{t}", **ends, **fields}


def ssh(src, t, success=False):
    banners = {"version": 2, "client": "SSH-2.0-a", "server": "SSH-2.0-b"}
    return zeek(src, "10.0.0.9", 2200, t, auth_success=success, auth_attempts=3, **banners)


def conn(t, port, packets, sent, back, **fields):
    counts = {"orig_ip_bytes": sent + 40 * packets, "resp_ip_bytes": back + 40 * packets}
    counts |= {"orig_pkts": packets, "resp_pkts": packets, "conn_state": "SF" if sent else "REJ"}
    return zeek("10.0.0.7", "10.0.0.8", port, t, proto="tcp", **counts, **fields)


def alert(n, src, dst, signature, category, severity):
    return {
        "timestamp": datetime.fromtimestamp(EPOCH + n, UTC).isoformat(timespec="microseconds"),
        "event_type": "alert",
        "flow_id": n + 1,
        "src_ip": src,
        "src_port": 30000 + n,
        "dest_ip": dst,
        "dest_port": 80,
        "proto": "TCP",
        "alert": {"signature": signature, "category": category, "severity": severity},
    }


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    admin, trojan = ("10.0.0.5", "10.0.0.6", 445), "A Network Trojan was detected"
    alerts = [
        *[("10.0.0.20", OUTSIDE, "ET MALWARE Simulated check-in", trojan, 1)] * 3,
        ("10.0.0.21", OUTSIDE, "ET POLICY Simulated program", trojan, 1),
        ("10.0.0.22", OUTSIDE, "SURICATA STREAM simulated", "Generic Protocol Command Decode", 3),
        (OUTSIDE, "10.0.0.23", "ET EXPLOIT Simulated", "Web Application Attack", 1),
        *(
            (f"198.51.100.{n}", "10.0.0.24", f"ET DROP Listed group {n}", "Misc Attack", 2)
            for n in range(1, 41)
        ),
    ]
    logs = {
        "ssh.log": [
            *(ssh(src, t) for src in (OUTSIDE, "203.0.113.8") for t in range(8)),
            ssh(OUTSIDE, 9, success=True),
        ],
        "conn.log": [
            conn(0, 7778, 1, 0, 0),
            conn(1, 21, 5, 25, 54, service="ftp", duration=30),
            conn(2, 7778, 20, 120, 2400, duration=95),
        ],
        "smb_files.log": [
            zeek(*admin, action="SMB::FILE_OPEN", path=r"\\B\ADMIN$", name="a.exe", size=0)
        ],
        "dce_rpc.log": [
            zeek(*admin, 1, named_pipe=r"\pipe\svcctl", endpoint="svcctl", operation=it)
            for it in ("OpenSCManagerW", "CreateServiceWOW64W")
        ],
        "eve.json": [alert(n, *it) for n, it in enumerate(alerts)],
    }
    for name, lines in logs.items():
        (folder / name).write_text("".join(json.dumps(it) + "\n" for it in lines))
    case = new_case(folder / "case", *(folder / name for name in logs))
    return fids_json("analyze", "--case", case)["findings"]


def test_a_sensors_guess_of_a_login_is_credited_and_lifts_it_from_the_background(found):
    guessing = {it["src_ip"]: it for it in found if it["kind"] == "brute_force"}
    assert {ip: it["background"] for ip, it in guessing.items()} == {
        OUTSIDE: False,
        "203.0.113.8": True,
    }
    assert "the sensor guessed that 1 login succeeded" in guessing[OUTSIDE]["headline"]


def test_a_log_without_results_shows_only_what_was_asked(found):
    [headline] = [it["headline"] for it in found if it["src_ip"] == "10.0.0.5"]
    assert headline == (
        "10.0.0.5 asked to open a program or script on an administrative share and "
        "create a service on 10.0.0.6."
    )


def test_a_few_words_to_a_service_and_then_a_session_on_a_port_that_was_closed(found):
    [shell] = [it for it in found if it["src_ip"] == "10.0.0.7"]
    assert (shell["kind"], shell["strength"]) == ("remote_execution", "medium")


def test_alerts_are_grouped_graded_and_credited(found):
    alerts = [it for it in found if it["kind"] == "alert"]
    by_host = {
        min(it["addresses"]): (it["strength"], it["background"], it["said_count"]) for it in alerts
    }
    assert len(alerts) == len(by_host)
    assert by_host == {
        "10.0.0.20": ("high", False, 3),
        "10.0.0.21": ("low", False, 1),
        "10.0.0.22": ("low", False, 1),
        "10.0.0.23": ("medium", True, 1),
        "10.0.0.24": ("low", True, 40),
    }
    assert all(it["headline"].startswith("Suricata raised") for it in alerts)
    assert all("does not vouch" in it["remarks"][0] for it in alerts)
