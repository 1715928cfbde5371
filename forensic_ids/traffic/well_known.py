"""What the lists in `lists/` say of a domain name.

An entry covers its subdomains, and the longest entry that matches decides. Shared hosting includes
the private section of the Public Suffix List, so a step that uses this must name
`publicsuffixlist` among its libraries.
"""

from collections.abc import Collection, Container
from functools import cache, lru_cache
from importlib.resources import files
from typing import Literal

from forensic_ids.flows.suffixes import private_suffixes, top_level_domains
from forensic_ids.traffic.domains import registered_domain

Repute = Literal["well known", "shared hosting", "obscure"]

LIST_DATE = "2027-01-04"
LIST_CREDIT = (
    "Adapted from the Majestic Million of 2023-10-02 (Majestic-12 Ltd, CC BY 3.0) and the Chrome "
    "UX Report as of 2025-12-23 (Google, CC BY 4.0), with the Public Suffix List (MPL 2.0) and "
    "fids's own model-compiled lists."
)

_LONGEST_NAME = 253
# Namecoin's and Emercoin's, and the one that stands for public names in made-up or masked evidence
_OTHER_ROOTS = frozenset(("bit", "bazar", "coin", "emc", "lib", "example"))


def repute(name: str, extra: Collection[str] = ()) -> Repute:
    """`extra` holds the examiner's domains, which outrank every list. A frozenset is quickest."""
    if extra and _longest_entry(name, _normalised(frozenset(extra))):
        return "well known"
    reputes = _reputes()
    return reputes.get(_longest_entry(name, reputes), "obscure")


def is_operated(name: str) -> bool:
    """Whether software calls this service by itself, and no customer can publish or receive on it.

    Such a name is always well known.
    """
    return _longest_entry(name, _reputes()) in _listed("operated")


def is_address_lookup(name: str) -> bool:
    """Whether the service tells a client its own public address or location."""
    return bool(_longest_entry(name, _listed("address_lookups")))


def dynamic_name(name: str) -> str | None:
    """The tenant's own name under a provider of dynamic DNS, such as a.ddns.net of b.a.ddns.net."""
    provider = _longest_entry(name, _listed("dynamic_dns"))
    tenant = name.removesuffix(provider).removesuffix(".").rpartition(".")[2]
    return f"{tenant}.{provider}" if provider and tenant else None


def public_domain(name: str) -> str | None:
    """What somebody would have to register to answer for this name. A local name has none."""
    top = name.rpartition(".")[2]
    if top in top_level_domains() or top in _OTHER_ROOTS:
        return dynamic_name(name) or registered_domain(name)
    return None


def popular_domains() -> frozenset[str]:
    return _listed("popular")


def name_use(name: str) -> str | None:
    """A drop site takes data from any program. A throwaway name costs next to nothing."""
    if is_address_lookup(name):
        return "address lookup"
    if _longest_entry(name, _listed("drop_sites")):
        return "drop site"
    return "throwaway" if dynamic_name(name) or _longest_entry(name, _listed("throwaway")) else None


def _longest_entry(name: str, entries: Container[str]) -> str:
    """The name itself or its nearest parent among the entries, or else the empty text."""
    name = name.removesuffix(".")
    if len(name) > _LONGEST_NAME or not name.isascii():
        return ""
    name = name.lower()
    while name and name not in entries:
        name = name.partition(".")[2]
    return name


@lru_cache(8)
def _normalised(domains: frozenset[str]) -> frozenset[str]:
    return frozenset(domain.lower().strip(".") for domain in domains)


@cache
def _reputes() -> dict[str, Repute]:
    """Where two lists hold the same entry, the later one here decides."""
    ranked: list[tuple[frozenset[str], Repute]] = [
        (_listed("popular"), "well known"),
        (private_suffixes(), "shared hosting"),
        (_listed("shared_hosting"), "shared hosting"),
        (_listed("dynamic_dns"), "shared hosting"),
        (_listed("infrastructure"), "well known"),
        (_listed("operated"), "well known"),
    ]
    return {entry: verdict for entries, verdict in ranked for entry in entries}


@cache
def _listed(list_name: str) -> frozenset[str]:
    lines = files(__package__).joinpath(f"lists/{list_name}.txt").read_text("ascii").splitlines()
    return frozenset(entry for line in lines if not line.startswith("#") for entry in line.split())
