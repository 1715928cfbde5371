"""What a report says of the behaviour rules: their measured error, and what they were given."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import msgspec

from forensic_ids.casework.settings import Settings
from forensic_ids.custody.software import SOURCE
from forensic_ids.detectors.catalogue import BehaviourSettings
from forensic_ids.detectors.measured import SetFigures, measured
from forensic_ids.identifying import HostName
from forensic_ids.ledger.entries import Entry
from forensic_ids.pipeline.findings import NUMBER
from forensic_ids.traffic.well_known import LIST_CREDIT, LIST_DATE
from forensic_ids.wording import counted, listed

_IN_THE_SUMMARY = {
    "real": "On the real cases that they were developed on",
    "held": "On other real cases",
}


@dataclass(frozen=True)
class Rules:
    """`changed` names the parts of case.toml in which the case departs from what was measured."""

    sought: list[str]
    figures: list[SetFigures]
    changed: list[str]
    list_date: str
    list_credit: str
    added_domains: list[HostName]


def rules_behind(
    steps: Sequence[Entry], source: str, settings: Settings, kinds: Collection[str]
) -> Rules | None:
    """None unless the fids that has this source made the findings. Another's rules can differ."""
    if any(it.versions.get(SOURCE) != source for it in steps if it.action == NUMBER.name):
        return None
    return Rules(
        sought=[it.sought for it in BehaviourSettings().detectors.values()],
        figures=[
            replace(it, kinds=[each for each in it.kinds if each.kind in kinds])
            for it in measured().sets
        ],
        changed=list(_changed(settings)),
        list_date=LIST_DATE,
        list_credit=LIST_CREDIT,
        added_domains=sorted(settings.network.domains),
    )


def _changed(settings: Settings) -> Iterator[str]:
    if not settings.analysis.content:
        yield "analysis.content"
    for table in ("network", "behaviour"):
        own, usual = (msgspec.structs.asdict(getattr(it, table)) for it in (settings, Settings()))
        yield from (f"{table}.{key}" for key in own if own[key] != usual[key])


def error_in_brief(rules: Rules | None) -> Iterator[str]:
    if not rules:
        yield "Another version of fids made this analysis, so no error rate is given for its rules."
        return
    for it in rules.figures:
        if opening := _IN_THE_SUMMARY.get(it.name):
            false = (
                f", and made {counted(it.false_findings, 'false finding')} of that strength in "
                f"{it.clean_host_days:,.1f} host-days of clean traffic"
            )
            yield (
                f"{opening}, the rules found {it.found:,} of {counted(it.events, 'known event')} "
                f"at medium strength or more{false * bool(it.clean_cases)}."
            )
    if rules.changed:
        yield "That was with the default settings, which this case changed."


def settings_caution(rules: Rules) -> str:
    if not rules.changed:
        return "The figures hold for the default settings only, and this case used those."
    return (
        f"The figures hold for the default settings only. This case changed {listed(rules.changed)}"
        ", so they may not hold for it."
    )
