"""How long work tells its caller where it stands."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import accumulate, pairwise

Progress = Callable[[float], None]
"""Takes the share of the work that is done, from 0 to 1."""

Watcher = Callable[[str, float], None]
"""Takes a task's title and the share of it that is done: 0 at its start, 1 at its end."""

_MOST_TITLES = 9


def no_progress(share: float) -> None:
    """Report to nobody."""


def no_watcher(title: str, share: float) -> None:
    """Report to nobody."""


def in_turn(watcher: Watcher, titles: Sequence[str]) -> list[Progress]:
    """One reporter for each task. Many tasks are shown as one."""
    if len(titles) <= _MOST_TITLES:
        return [partial(watcher, title) for title in titles]
    title = f"{titles[0]}, and {len(titles) - 1:,} more"
    return parts_of(partial(watcher, title), [1] * len(titles))


def parts_of(progress: Progress, weights: Iterable[float]) -> list[Progress]:
    """One reporter for each consecutive piece of the work."""
    edges = list(accumulate(weights, initial=0.0))

    def part(start: float, end: float) -> Progress:
        return lambda share: progress(float((start + share * (end - start)) / edges[-1]))

    return [part(start, end) for start, end in pairwise(edges)]
