"""What each format of archive gives, and the limits that hold for all."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from forensic_ids.errors import DeclinedError
from forensic_ids.readers.compression import MOST_GROWTH
from forensic_ids.wording import size

MOST_ENTRIES = 50_000
MOST_BYTES = 500 * 10**9
FREE_BYTES = 100 * 10**6  # whatever the archive's own size
BLOCK = 1 << 18
LINK = "It is a link, which is not followed."
UNPACK_IT = "If you expect that, unpack a copy yourself and add the folder."


class CutError(Exception):
    """The archive ends within this entry."""


class LockedError(Exception):
    """The password does not open this entry."""


class UnreadableError(Exception):
    """This entry cannot be unpacked. The message says why, as a sentence."""


class DamagedError(Exception):
    """Raised after the last entry that can be found. The message says how, as a sentence."""


@dataclass(frozen=True)
class Entry:
    """`size` is what the archive claims. `content` takes a password, and gives blocks."""

    name: str
    size: int
    content: Callable[[bytes], Iterator[bytes]]
    no_file: str | None = None  # what it is instead, as a sentence
    encrypted: bool = False


class Limits:
    """Raises DeclinedError as soon as an archive is known to be past one."""

    def __init__(self, packed: int) -> None:
        self._packed, self._spent = packed, 0

    def check_count(self, entries: int) -> None:
        if entries > MOST_ENTRIES:
            raise DeclinedError(f"The archive has over {MOST_ENTRIES:,} entries. {UNPACK_IT}")

    def check_size(self, unpacked: int) -> None:
        if unpacked > MOST_BYTES:
            raise DeclinedError(f"The archive unpacks to over {size(MOST_BYTES)}. {UNPACK_IT}")
        if unpacked > max(FREE_BYTES, MOST_GROWTH * self._packed):
            raise DeclinedError(
                f"The archive unpacks to over {MOST_GROWTH:,} times its size, far more than real "
                f"evidence does. {UNPACK_IT}"
            )

    def spend(self, unpacked: int) -> None:
        """Count bytes as they come, since an archive can claim less than it holds."""
        self._spent += unpacked
        self.check_size(self._spent)
