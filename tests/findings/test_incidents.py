"""Findings become incidents, and attempts from outside become background."""

import random
from dataclasses import replace

import pytest

from forensic_ids.api.case import Case
from forensic_ids.findings.incidents import incidents_of
from forensic_ids.findings.records import STRENGTHS
from forensic_ids.findings.story import story
from tests.commands import fids, fids_json, new_case
from tests.findings.traffic import (
    CLIENT,
    OUTSIDE,
    SERVER,
    beacon,
    examined,
    flow,
    office,
    scan,
    zeek_log,
)

SCANNER, OTHER, ELSEWHERE = "198.51.100.9", "10.0.0.6", "192.0.2.44"


def calls(source, target=OUTSIDE, start=0):
    return [it | {"src_ip": source} for it in beacon(start=start, dst=target)]


def guesses(source, target, start):
    return [flow(start + n, source, target, 22) for n in range(60)]


def told(tmp_path, flows):
    drafts = examined(tmp_path, flows)
    findings = sorted(drafts.findings, key=lambda it: STRENGTHS.index(it.strength))
    kinds = {it.id: it.kind for it in findings}
    return [(it.hosts, [kinds[id] for id in it.findings]) for it in incidents_of(findings)]


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("noisy")
    flows = scan(src=SCANNER, ports=range(1, 2001)) + scan(src=OTHER, ports=range(1, 301))
    flows += [flow(40, CLIENT, OUTSIDE, 80), *calls(CLIENT, start=100)]
    flows += scan(start=900, dst="10.0.0.81", ports=range(1, 31))
    case = new_case(folder / "case", zeek_log(folder / "conn.log", flows))
    return case, fids_json("analyze", "--case", case)


def test_several_kinds_come_first_and_the_background_last(noisy):
    _, result = noisy
    assert [(it["id"], it["hosts"][0], it["background"]) for it in result["incidents"]] == [
        ("I001", CLIENT, False),
        ("I002", OTHER, False),
        ("I003", SERVER, True),
    ]
    ruled = [it for it in result["findings"] if it["kind"] != "anomaly"]
    assert (ruled[-1]["src_ip"], ruled[-1]["strength"]) == (SCANNER, "high")
    [attempts] = result["background"]
    assert (attempts["target"], attempts["connections"], attempts["sources"]) == (SERVER, 2000, 1)


def test_an_incident_is_told_in_order_from_the_first_contact(noisy):
    case, _ = noisy
    happenings = fids_json("explain", "i1", "--case", case)["story"]["happenings"]
    assert [(it["time"], it["topic"]) for it in happenings] == [
        ("2024-03-01 09:00:40 UTC", "First contact"),
        ("2024-03-01 09:01:40 UTC", "Contact"),
        ("2024-03-01 09:15:00 UTC", "Went next"),
    ]
    assert "does not show that one caused another" in fids("explain", "I001", "--case", case).stdout
    assert "no incident I009" in fids("explain", "I009", "--case", case, exits=2).stderr


def test_a_host_of_an_untold_finding_is_not_said_to_be_outside(noisy):
    case = Case(noisy[0])
    incident = case.incident("I001")
    assert "10.0.0.81" in incident.hosts
    opening = case.finding(incident.findings[0])
    assert story(incident, {opening.id: opening}).who == [f"{CLIENT} is an inside host."]


def test_a_dismissed_finding_is_never_told_as_if_it_stood(noisy):
    case, result = noisy
    last = result["incidents"][0]["findings"][-1]
    fids("review", last, "--dismiss", "--note", "An authorised scan", "--case", case)
    for command in (["analyze"], ["explain", "I001"]):
        assert f"({last}, " not in fids(*command, "--case", case).stdout


def test_the_analysis_leads_with_the_incidents_on_one_screen(noisy):
    lines = fids("analyze", "--case", noisy[0]).stdout.splitlines()
    assert lines[0].startswith("I001 [") and CLIENT in lines[0]
    assert len(lines) <= 24
    assert any(f"{SERVER} had 2,000 attempts from 1 outside address," in it for it in lines)


def test_the_background_does_not_speak_for_an_outsider_who_was_answered(tmp_path):
    flows = [it | {"src_ip": SCANNER} for it in scan()] + [flow(5, ELSEWHERE, SERVER, 22)]
    case = new_case(tmp_path / "case", zeek_log(tmp_path / "conn.log", flows))
    said = " ".join(fids("analyze", "--case", case).stdout.split())
    assert (
        f"{SERVER} had {len(flows) - 1:,} attempts from 1 outside address, with no sign that any "
        "of those attempts got in. Any other connections from outside are not in that count."
    ) in said


def test_with_no_incident_it_says_who_talked_to_whom(tmp_path):
    flows = office(hosts=2, hours=1) + [flow(t, OTHER, OUTSIDE) for t in (5, 70, 900)]
    case = new_case(tmp_path / "case", zeek_log(tmp_path / "conn.log", flows))
    lines = fids("analyze", "--case", case).stdout.splitlines()
    assert lines[0].startswith("No incident was found.")
    assert f"  - {OTHER} opened 3 connections to {OUTSIDE} (3), not counting" in " ".join(lines)


def test_the_stated_networks_decide_what_is_background(tmp_path):
    case = new_case(tmp_path / "case", zeek_log(tmp_path / "conn.log", scan()))
    assert [it.background for it in Case(case).analyze().incidents] == [False]
    (case / "case.toml").write_text(f'[network]\ninside = ["{SERVER}/32"]\n')
    [incident] = Case(case).analyze().incidents
    assert (incident.background, incident.hosts) == (True, [SERVER, CLIENT])


def test_a_host_that_was_reached_and_then_called_out_joins_the_incident(tmp_path):
    reached = guesses(CLIENT, SERVER, 0)
    [(hosts, kinds)] = told(tmp_path, reached + calls(SERVER, start=600))
    assert (sorted(hosts), kinds) == ([CLIENT, SERVER], ["brute_force", "beacon"])
    assert len(told(tmp_path, reached + calls(SERVER, start=-20_000))) == 2


def test_hosts_are_linked_by_a_common_outside_peer_and_parted_by_a_long_silence(tmp_path):
    [(hosts, _)] = told(tmp_path, calls(CLIENT) + calls(OTHER))
    assert sorted(hosts) == [CLIENT, OTHER]
    assert len(told(tmp_path, calls(CLIENT) + calls(OTHER, ELSEWHERE))) == 2
    assert len(told(tmp_path, calls(CLIENT) + scan(start=3600))) == 1
    assert len(told(tmp_path, calls(CLIENT) + scan(start=3 * 86_400))) == 2


def test_every_finding_above_low_is_in_exactly_one_incident(noisy):
    chance, hosts = random.Random(5), [f"10.0.0.{n}" for n in range(1, 6)] + [OUTSIDE]
    pattern = Case(noisy[0]).finding("F001")
    end = pattern.leading_sources[0]

    def drawn(number):
        source, target = (
            replace(end, ip=it, inside=it != OUTSIDE) for it in chance.sample(hosts, 2)
        )
        first = pattern.first.replace(day=chance.randint(1, 9), hour=chance.randrange(24))
        return replace(
            pattern,
            id=str(number),
            kind=chance.choice("abcd"),
            stage=chance.choice(["control", "probing", "break-in"]),
            strength=chance.choice(STRENGTHS),
            leading_sources=[source],
            leading_destinations=[target],
            addresses=[source.ip, target.ip],
            **dict.fromkeys(("first", "last", "end"), first),
        )

    for _ in range(100):
        findings = sorted(map(drawn, range(12)), key=lambda it: STRENGTHS.index(it.strength))
        incidents = incidents_of(findings)
        placed = [id for it in incidents for id in (*it.findings, *it.leads)]
        assert len(placed) == len(set(placed))
        inside = {id for it in incidents for id in it.findings}
        assert {it.id for it in findings if it.strength != "low"} <= inside
        times = {it.id: it.first for it in findings}
        assert all(it.findings == sorted(it.findings, key=times.get) for it in incidents)
