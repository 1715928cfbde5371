"""Ctrl-C around libraries that call back into Python from C.

Python raises KeyboardInterrupt wherever it happens to be. Inside such a callback the error is
swallowed or turned into another, and the library goes on with what the callback left undone.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TypeVar

T = TypeVar("T")
_LOOKING_EVERY = 0.1  # seconds


@contextmanager
def _noting_interrupts(raise_at_once: bool) -> Iterator[None]:
    in_main_thread = threading.current_thread() is threading.main_thread()
    handler = signal.getsignal(signal.SIGINT)
    if not (in_main_thread and callable(handler)):  # then Python raises nothing here
        yield
        return
    noted = []

    def note(number: int, frame: object) -> None:
        noted.append(number)
        if raise_at_once:
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if noted:
            handler(signal.SIGINT, None)


def uninterrupted() -> AbstractContextManager[None]:
    """Hold Ctrl-C back until the block has ended."""
    return _noting_interrupts(raise_at_once=False)


def never_losing_interrupts() -> AbstractContextManager[None]:
    """After a Ctrl-C the block ends in KeyboardInterrupt, whatever a library made of the first."""
    return _noting_interrupts(raise_at_once=True)


def stoppable(work: Callable[[], T], stop: Callable[[], None]) -> T:
    """Run work that is deaf to Ctrl-C on another thread, and call `stop` until it has ended."""
    from concurrent.futures import ThreadPoolExecutor, wait

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work)
        try:
            while not running.done():
                wait([running], _LOOKING_EVERY)
        finally:
            with uninterrupted():
                while not running.done():
                    stop()
                    wait([running], _LOOKING_EVERY)
        return running.result()
