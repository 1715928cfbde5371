import ipaddress
import random
from pathlib import Path

import pyarrow as pa
import pytest
from publicsuffixlist import PSLFILE, PublicSuffixList

from forensic_ids.database import database
from forensic_ids.traffic.addresses import add_in_network
from forensic_ids.traffic.domains import add_registered_domain, registered_domain


@pytest.fixture
def db(tmp_path):
    with database(tmp_path) as db:
        add_in_network(db)
        add_registered_domain(db)
        yield db


def each(db, expression, **columns):
    db.register("given", pa.table(columns))
    return [it for (it,) in db.sql(f"SELECT {expression} FROM given").fetchall()]


def test_in_network_agrees_with_python_at_the_edges_of_every_prefix(db):
    chance, pairs = random.Random(0), []
    for kind, bits in ((ipaddress.IPv4Address, 32), (ipaddress.IPv6Address, 128)):
        for length in range(bits + 1):
            written = f"{kind(chance.getrandbits(bits))}/{length}"
            network = ipaddress.ip_network(written, strict=False)
            low, high = int(network[0]), int(network[-1])
            edges = (kind(it % 2**bits) for it in (low - 1, low, high, high + 1))
            pairs += [(str(it), written, it in network) for it in edges]
    ip, network, expected = zip(*pairs, strict=True)
    assert each(db, "in_network(ip, network)", ip=ip, network=network) == list(expected)


def test_in_network_takes_the_usual_spellings(db):
    spellings = {
        "10.1.2.3": ["10/8", "10.1/16", " 10.1.2.3 ", "10.1.0.0/255.255.0.0", "10.1.0.0/0.0.3.255"],
        "2001:db8::102:304": ["2001:DB8::/32", "[2001:0db8:0:0::]/64", "2001:db8::1.2.3.4"],
    }
    for ip, networks in spellings.items():
        for network in networks:
            others = ["11.0.0.1", "2002::1", "example.org", "1.2.3.256", "a:b", "", None]
            found = each(db, f"in_network(ip, '{network}')", ip=[ip, *others])
            assert found == [True, False, False, *[None] * 5], network


def test_registered_domain_agrees_with_the_library_around_the_lists_rules():
    lines = Path(PSLFILE).read_text(encoding="utf-8").splitlines()
    rules = [it for it in lines if it and not it.startswith("//")]
    chosen = [it for n, it in enumerate(rules) if n % 5 == 0 or it[0] in "*!" or not it.isascii()]
    ends = [it.lstrip("!").replace("*", "any") for it in chosen]
    ends += [it.encode("idna").decode() for it in ends if not it.isascii()]
    names = [start + end for end in ends for start in ("", "a.", "b.a.")]
    for private in (True, False):
        library = PublicSuffixList(only_icann=not private)
        differing = [
            it for it in names if registered_domain(it, private) != library.privatesuffix(it)
        ]
        assert differing == []


def test_registered_domain_in_sql(db):
    names = ["WWW.Example.co.uk.", "a.b.duckdns.org", "pc.corp.local"]
    none = ["co.uk", "wpad", "10.0.0.1", "::ffff:10.0.0.1", "a..com", "", None]
    for arguments, provided in (("name", "b.duckdns.org"), ("name, false", "duckdns.org")):
        found = each(db, f"registered_domain({arguments})", name=names + none)
        assert found == ["example.co.uk", provided, "corp.local", *[None] * len(none)]
