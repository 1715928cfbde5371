"""Adding up weak signs, for the rules that judge a record by several of them together."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from forensic_ids.detectors.thresholds import Levels, about
from forensic_ids.findings.events import Limit, at_least, limits
from forensic_ids.findings.records import Measurement
from forensic_ids.traffic.store import Store
from forensic_ids.wording import counted

Points = Annotated[Levels, about("the signs' points, added up")]


@dataclass(frozen=True)
class Sign:
    """`words` are a noun phrase, and `test` is the SQL that `weigh` applies.

    Some `weak` signs are common in ordinary software even all together.
    """

    points: int
    words: str
    test: str = "true"
    weak: bool = False


def present(*candidates: tuple[object, int, str]) -> list[Sign]:
    """Those of (applies, points, words) that apply, for a rule that tests its signs itself."""
    return [Sign(points, words) for applies, points, words in candidates if applies and points]


def added_up(signs: Iterable[Sign], levels: Sequence[float | None]) -> Measurement:
    return at_least(
        "Points for the signs that were found", sum(it.points for it in signs), "points", levels
    )


def in_words(signs: Sequence[Sign], where: str = "") -> list[str]:
    """A sentence for the signs that add points, and one for those that take some away."""
    said = []
    for way, effect in ((1, "add to"), (-1, "take away from")):
        own = [it for it in signs if it.points * way > 0]
        if scored := "; ".join(f"{it.words} ({counted(abs(it.points), 'point')})" for it in own):
            said.append(f"These signs{where} {effect} the strength: {scored}.")
    return said


@dataclass(frozen=True)
class Weighed:
    """One host's rows. `own` are the signs of the one with most points, `others` the rest's."""

    number: int
    own: list[Sign]
    others: list[Sign]
    levels: Levels

    @property
    def measurement(self) -> Measurement:
        return added_up(self.own, self.levels)

    @property
    def limits(self) -> list[Limit]:
        all_weak = all(it.weak or it.points < 0 for it in self.own)
        return limits((all_weak, "low", "Ordinary software often shows just these signs."))

    def remarks(self, noun: str) -> list[str]:
        said = in_words(self.own, f", in the {noun} that counts most,")
        if others := "; ".join(it.words for it in self.others if it.points > 0):
            said.append(f"Further signs appear elsewhere in this finding: {others}.")
        return said


def weigh(
    store: Store, rows: str, signs: Sequence[Sign], levels: Levels, kin: Sequence[str], facts: str
) -> Iterator[tuple[Weighed, tuple[Any, ...]]]:
    """Leave in `found` the rows that reach the lowest level, and give each event with its `facts`.

    A host has two events at most. One has its rows that reach medium, and those that share with
    them the value of a column in `kin`. The other has its remaining leads.
    `facts` are SQL aggregates, which can order by `-points`.
    """
    bits = [(it, 1 << n) for n, it in enumerate(signs)]
    shown = " + ".join(f"if({it.test}, {bit}::BIGINT, 0)" for it, bit in bits)
    points = " + ".join(f"if(signs & {bit} > 0, {it.points}, 0)" for it, bit in bits)
    telling = sum(bit for it, bit in bits if it.points > 0 and not it.weak)
    related = (f"(src, {it}) IN (SELECT (src, {it}) FROM clear WHERE {it} NOTNULL)" for it in kin)
    store.run(f"""
        CREATE OR REPLACE TABLE found AS
        WITH marked AS MATERIALIZED (SELECT *, {shown} AS signs FROM ({rows})),
        leads AS MATERIALIZED (
            SELECT *, signs & {telling} > 0 AND points >= {levels[1]} AS is_clear
            FROM (SELECT *, {points} AS points FROM marked) WHERE points >= {levels[0]}
        ), clear AS (FROM leads WHERE is_clear)
        SELECT 2 * src + if({" OR ".join(["is_clear", *related])}, 1, 0) AS event, * FROM leads""")
    for number, own, every, *values in store.rows(f"""
        SELECT event, arg_max(signs, (is_clear, points, signs)), bit_or(signs), {facts}
        FROM found GROUP BY event ORDER BY event"""):
        mine, others = ([it for it, bit in bits if mask & bit] for mask in (own, every & ~own))
        yield Weighed(number, mine, others, levels), tuple(values)
