"""Sharing the room on a page, so that a report does not grow with its case."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import TypeVar

T = TypeVar("T")

_LONGEST_TEXT = 1200
_CUT = "… [shortened here; the attachments have it in full]"


def shortened(text: str, most: int = _LONGEST_TEXT) -> str:
    return text if len(text) <= most else text[: most - len(_CUT)] + _CUT


def in_turns(groups: Sequence[Sequence[T]], room: int, cost: Callable[[T], int]) -> list[list[T]]:
    """The beginning of each group. They take turns until the room is used up."""
    taken: list[list[T]] = [[] for _ in groups]
    for turn in zip_longest(*groups):
        for own, item in zip(taken, turn, strict=True):
            if item is not None:
                if (room := room - cost(item)) < 0:
                    return taken
                own.append(item)
    return taken


def ends_first(items: Sequence[T]) -> list[T]:
    """The first, the last, the second, and so on inwards."""
    return [items[~(at // 2) if at % 2 else at // 2] for at in range(len(items))]
