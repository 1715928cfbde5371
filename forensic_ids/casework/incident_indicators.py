"""The indicators of compromise that an incident's findings give, by type."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from forensic_ids.findings.indicators import indicators_of
from forensic_ids.findings.records import Finding
from forensic_ids.flows.indicators import TYPE_NAMES, Indicator
from forensic_ids.grouping import grouped
from forensic_ids.wording import quoted

_MOST_SHORT, _MOST_LONG = 12, 4  # addresses or domains, and URLs or hashes


@dataclass(frozen=True)
class IndicatorRow:
    """The first of `count` indicators of one type, and the findings that give any of them."""

    first: list[Indicator]
    count: int
    findings: list[str]

    @property
    def defanged(self) -> list[str]:
        """Values that a pseudonymised report leaves out all read the same, and are given once."""
        return list(dict.fromkeys(map(_defanged, self.first)))


def indicator_rows(
    findings: Sequence[Finding], well_known: Collection[str], whole: bool = False
) -> list[IndicatorRow]:
    given = grouped(
        (each.type, (each, it.id)) for it in findings for each in indicators_of(it, well_known)
    )
    rows = []
    for pairs in (given[type] for type in TYPE_NAMES if type in given):
        own = list(dict.fromkeys(it for it, _ in pairs))
        most = _MOST_LONG if own[0].url or own[0].digest else _MOST_SHORT
        ids = list(dict.fromkeys(id for _, id in pairs))
        rows.append(IndicatorRow(own if whole else own[:most], len(own), ids))
    return rows


def _defanged(it: Indicator) -> str:
    if it.address:
        return it.address.replace(".", "[.]").replace(":", "[:]", 1)
    return quoted(it.value, 200)
