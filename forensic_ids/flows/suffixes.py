"""What the Public Suffix List holds. A step that uses this must name `publicsuffixlist`."""

from functools import cache
from pathlib import Path


def private_suffixes() -> frozenset[str]:
    """The names under which the list's private section says that customers get names."""
    rules = _rules(_list_text().partition("===BEGIN PRIVATE DOMAINS===")[2])
    return frozenset(rule.removeprefix("*.").encode("idna").decode() for rule in rules)


def registry_suffixes() -> frozenset[str]:
    """Those such as co.uk, which belong to no owner."""
    rules = _rules(_list_text().replace("\n!", "\n//").partition("===BEGIN PRIVATE DOMAINS===")[0])
    return frozenset(rule for rule in rules if rule.isascii())


@cache
def top_level_domains() -> frozenset[str]:
    tops = {ending.rpartition(".")[2] for ending in ruled_endings()}
    return frozenset(top if top.isascii() else top.encode("idna").decode() for top in tops)


@cache
def ruled_endings() -> frozenset[str]:
    """The last two labels of every rule. Any other two are a registered domain as they stand."""
    return frozenset(".".join(rule.split(".")[-2:]) for rule in _rules(_list_text()))


def _list_text() -> str:
    from publicsuffixlist import PSLFILE

    return Path(PSLFILE).read_text(encoding="utf-8")


def _rules(text: str) -> list[str]:
    lines = (line for line in text.splitlines() if line.strip() and not line.startswith("//"))
    return [line.split()[0].lstrip("!") for line in lines]
