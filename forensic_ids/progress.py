"""How long work tells its caller where it stands."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Takes the share of the work that is done, from 0 to 1."""

Watcher = Callable[[str, float], None]
"""Takes a task's title and the share of it that is done: 0 at its start, 1 at its end."""


def no_progress(share: float) -> None:
    """Report to nobody."""


def no_watcher(title: str, share: float) -> None:
    """Report to nobody."""
