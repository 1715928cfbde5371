"""Registered domains by the Public Suffix List, in Python and in SQL.

The list changes with the release of `publicsuffixlist`, so a step that uses this must name that
among its libraries.
"""

from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING

from forensic_ids.flows.suffixes import ruled_endings

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

    from forensic_ids.database import Database


def registered_domain(name: str, private: bool = True) -> str | None:
    """Such as example.co.uk for www.example.co.uk. An address or a bare suffix has none.

    The list's `private` section has providers such as duckdns.org, under which each customer
    counts as a registrant.
    """
    name = name.lower().removesuffix(".")
    rest, _, top = name.rpartition(".")
    if not (rest and top) or top.isdigit() or ":" in name or ".." in name or name[0] == ".":
        return None
    ending, ruled = name[rest.rfind(".") + 1 :], ruled_endings()
    if ending in ruled or f"*.{top}" in ruled or "xn--" in ending:
        return _by_the_rules(name, private)
    return ending


def add_registered_domain(db: "Database") -> None:
    """Make the SQL function `registered_domain(name)`, and `registered_domain(name, private)`."""
    from forensic_ids.database import add_text_function  # quick commands import this file

    add_text_function(db, "domain_of", registered_domain)
    add_text_function(db, "icann_domain_of", partial(registered_domain, private=False))
    db.execute("""
        CREATE MACRO registered_domain(name) AS domain_of(name),
            (name, private) AS if(private, domain_of(name), icann_domain_of(name))""")


@lru_cache(1 << 17)
def _by_the_rules(name: str, private: bool) -> str | None:
    return _suffix_list(private).privatesuffix(name)


@cache
def _suffix_list(private: bool) -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(only_icann=not private)
