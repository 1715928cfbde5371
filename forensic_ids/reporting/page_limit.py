"""The parts that a PDF can do without, and which of them go when it has too many pages.

A template marks such a part with the filter `spare`. The HTML always shows it. A part is known by
its place among the marked ones, and wherever the PDF leaves one out, it says so.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import count

from markupsafe import Markup

# In the order in which they go. A part can hold others only of an earlier rank.
_RANKS = ("illustration", "study", "overview", "finding", "listing", "confirmed", "incident")
_OPENING = re.compile(r"<!--spare (\w+):")
_NUMBERED = re.compile(r"<!--part (\d+) (\w+):(.*?)-->(.*?)<!--/spare \2-->", re.DOTALL)
_GAPS = re.compile(r"(?:<!--gap:[^>]*-->\s*)+")
_MOST_NAMED = 20
_OWN_WORDS, _PAGES_OF_OWN_WORDS = ("opinion", "instructions"), 4
_SLACK, _NOTICE = 0.5, 0.03  # in pages: for breaks that fall badly, and for the notice of a gap


def spare(content: Markup, rank: str, what: str) -> Markup:
    """`what` names the part in the notice that takes its place."""
    return Markup("<!--spare {0}:{1}-->{2}<!--/spare {0}-->").format(rank, what, content)


def without_parts(page: str, left_out: Collection[int]) -> str:
    """Each part that stays gets an anchor, by which its height can be measured."""

    def kept_or_not(part: re.Match[str]) -> str:
        if not part[4].strip():
            return ""
        if int(part[1]) in left_out:
            return f"<!--gap:{part[3]}-->"
        return f'<div id="{_anchor(int(part[1]))}">{_NUMBERED.sub(kept_or_not, part[4])}</div>'

    places = count()
    numbered = _OPENING.sub(lambda it: f"<!--part {next(places)} {it[1]}:", page)
    return _GAPS.sub(_notice, _NUMBERED.sub(kept_or_not, numbered))


def parts_to_leave_out(
    page: str, heights: Mapping[str, float], pages: int, most: int
) -> Sequence[int]:
    """`heights` are in pages, by anchor. Within a rank, the last part goes first.

    The examiner's own words are never cut, and only their first pages count against the limit.
    """
    own_words = sum(heights.get(it, 0) for it in _OWN_WORDS)
    over = pages - most - int(max(own_words - _PAGES_OF_OWN_WORDS, 0))
    if over <= 0:
        return []
    ranks = [_RANKS.index(it) for it in _OPENING.findall(page)]
    chosen, saved = [], 0.0
    for place in sorted(range(len(ranks)), key=lambda it: (ranks[it], -it)):
        height = heights.get(_anchor(place), 0)
        if saved < over + _SLACK and height > 2 * _NOTICE:
            chosen.append(place)
            saved += height - _NOTICE
    return chosen


def _anchor(place: int) -> str:
    return f"spare-{place}"


def _notice(gaps: re.Match[str]) -> str:
    parts = re.findall(r"<!--gap:(.*?)-->", gaps[0])
    named = "; ".join(parts[:_MOST_NAMED]) + "; and more like these" * (len(parts) > _MOST_NAMED)
    return (
        f'<p class="note empty">Left out of the PDF to keep to its length, and given in the HTML '
        f"form of the report: {named}.</p>"
    )
