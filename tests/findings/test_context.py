"""A destination counts as well known only where the evidence ties its address to the name."""

from dataclasses import replace

import pytest

from forensic_ids.api.case import Case
from forensic_ids.casework.analysis import current_analysis
from forensic_ids.simulation.messages import DOWN, UP, dns, http
from forensic_ids.traffic.context import add_context
from forensic_ids.traffic.records_seen import load_with_records
from forensic_ids.traffic.settings import NetworkSettings
from tests.captures import build
from tests.commands import fids, new_case
from tests.protocols import talks

CLIENT, RESOLVER = "10.0.0.5", "10.0.0.1"
VISITS = {  # by address: the name that is looked up for it, and the name that is claimed
    "198.18.0.1": ("www.microsoft.com", "www.microsoft.com"),
    "198.18.0.2": (None, "www.microsoft.com"),
    "198.18.0.3": ("odd.example", "www.microsoft.com"),
    "198.18.0.4": ("www.wikipedia.org", "odd.example"),
    "198.18.0.5": ("tenant.s3.amazonaws.com", "tenant.s3.amazonaws.com"),
    "198.18.0.6": (None, "198.18.0.6"),
    "198.18.0.7": ("updates.vendor.example", "updates.vendor.example"),
}


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder, packets = tmp_path_factory.mktemp("context"), []
    for port, (address, (looked_up, claimed)) in enumerate(VISITS.items(), 50_000):
        if looked_up:
            answer = dns.reply(looked_up, address)
            turns = [(UP, dns.query(looked_up)), (DOWN, answer)]
            packets += talks.udp(turns, (CLIENT, port), (RESOLVER, 53))
        turns = [(UP, http.request(claimed, "/")), (DOWN, http.reply(b"text"))]
        packets += talks.tcp(turns, (CLIENT, port), (address, 80))
    (folder / "visits.pcap").write_bytes(build.pcap(build.timed(packets)))
    case = new_case(folder / "case", folder / "visits.pcap")
    fids("analyze", "--case", case)
    return case


def standings(case, *well_known):
    with current_analysis(Case(case).workspace).traffic() as store:
        store = replace(store, network=NetworkSettings(well_known=well_known))
        load_with_records(store)
        add_context(store)
        return store.rows("""
            SELECT standing, looked_up, false_claim FROM in_context(http_seen) ORDER BY dst_ip""")


def test_a_claim_alone_or_a_tenant_is_never_well_known(case):
    assert standings(case) == [
        ("well known", True, False),
        ("claims well known", False, False),
        ("obscure", True, True),
        ("obscure", True, False),
        ("shared hosting", True, False),
        ("unnamed", False, False),
        ("obscure", True, False),
    ]


def test_the_examiner_can_add_a_domain(case):
    assert standings(case, "*.Vendor.example.")[-1] == ("well known", True, False)


@pytest.mark.parametrize("entry", ["com", "https://example.com/"])
def test_what_is_no_domain_is_refused(tmp_path, entry):
    case = new_case(tmp_path / "case")
    (case / "case.toml").write_text(f'[network]\nwell_known = ["{entry}"]\n')
    assert f"'{entry}' is not a domain" in fids("analyze", "--case", case, exits=2).stderr
