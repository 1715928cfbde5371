"""How many lines a text takes in the PDF, reckoned from the widths of its font."""

import functools
from bisect import bisect_left

from forensic_ids.reporting.typesetting import font_folder
from forensic_ids.wording import visible

_SPELLED_OUT = 5.5  # in ems: a character that the font lacks may be printed as its code point


@functools.lru_cache(maxsize=4096)
def lines(text: str, width: float, bold: str = "") -> int:
    """`width` is in ems, and `bold` comes before the text."""
    words = [(it, "DejaVuSans-Bold") for it in visible(bold).split()]
    total = 0
    for line in visible(text).split("\n"):
        used, count = 0.0, 1
        for word, face in [*words, *((it, "DejaVuSans") for it in line.split())]:
            widths = _widths(face)
            length = sum(widths.get(ord(it), _SPELLED_OUT) for it in word)
            if used and used + length > width:
                used, count = 0, count + 1
            more, used = divmod(used + length, width)
            used, count = used + widths[ord(" ")], count + int(more)
        total, words = total + count, []
    return total


def clipped(text: str, most: int, width: float, ending: str = "…", bold: str = "") -> str:
    """At most so many lines. A text that is cut gets the ending, after a whole word if it can."""
    start = text[: int(most * width * 4)]  # no letter is narrower than a quarter of an em
    if start == text and lines(text, width, bold) <= most:
        return text
    too_long = bisect_left(
        range(len(start)), True, key=lambda end: lines(start[:end] + ending, width, bold) > most
    )
    kept = start[: max(too_long - 1, 0)]
    return (kept.rpartition(" ")[0] if " " in kept[-30:] else kept).rstrip() + ending


@functools.cache
def _widths(face: str) -> dict[int, float]:
    from fontTools.ttLib import TTFont

    with TTFont(font_folder() / f"{face}.ttf", lazy=True) as font:
        em, metrics = font["head"].unitsPerEm, font["hmtx"]
        return {point: metrics[glyph][0] / em for point, glyph in font.getBestCmap().items()}
