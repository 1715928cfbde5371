"""What the containers (delimited text, JSON, Parquet, lines of a log) have in common."""

import re
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, islice
from typing import Literal, Protocol, TypeVar

import pyarrow as pa

from forensic_ids.errors import DeclinedError
from forensic_ids.flows.rows import Flags, Integers

Skips = list[tuple[str, Integers]]
"""Reasons, each with the records that it applies to."""

Unit = Literal["line", "row"]
Storage = Literal["number", "text", "category"]
HeaderMatcher = Callable[[list[str]], list[str] | None]
"""Names the columns of a header found in mid-file: empty for another table, None if no header."""

MAX_COLUMNS = 4096
SAMPLE_RECORDS = 2000

_CARRIERS = ("raw", "eventoriginal", "fulllog", "syslogmessage", "message", "textpayload")

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Chunk:
    """Some records. A column may be missing, or be text although numbers were asked for."""

    records: Integers
    columns: dict[str, pa.Array]
    skips: Skips = field(default_factory=list)
    share: float = 1.0
    is_all: bool = False  # of a sample: the file has no further records
    header: tuple[str, ...] = ()  # all the columns of their table, where a file can have several
    is_named: bool = True  # false where the names were told from the look of the first record
    # For JSON: any fields of some of the records, and which of these fields are lists.
    further: Callable[[Flags, list[str], set[str]], dict[str, pa.Array]] | None = None


class Source(Protocol):
    names: list[str]  # trimmed and unique; grows when a later header brings new columns
    decimal_mark: str | None  # None where the file does not show it
    damage: str | None

    def sample(self) -> Chunk:
        """The first records, with every column."""

    def chunks(self, wanted: Mapping[str, Storage], match: HeaderMatcher) -> Iterator[Chunk]: ...

    def originals(self, records: Collection[int]) -> str: ...


@dataclass(frozen=True)
class Log:
    """An exhibit's records, with all wrappings taken off."""

    source: Source
    shown: Source  # that whose records have the numbers, and can be found in the file
    unit: Unit
    notes: tuple[str, ...] = ()


@lru_cache(1 << 14)
def fold(name: str) -> str:
    """A column's name without case, spacing, punctuation or the number given to a repeat."""
    return re.sub(r"(?<=[^\d.])\.\d$|[\W_]", "", name.lower())


def carriers(names: Iterable[str]) -> list[str]:
    """The fields in which a log platform keeps a record as it came, the most faithful first."""
    found = {fold(name): name for name in reversed([*names])}
    return [found[name] for name in _CARRIERS if name in found]


def unique_names(cells: Iterable[str]) -> list[str]:
    """Column names, with blanks and repeats numbered as pandas numbers them."""
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for position, cell in enumerate(cells):
        cell = " ".join(cell.replace("\ufeff", "").split()).removeprefix("_source.")
        name = stem = cell or f"Unnamed: {position}"
        while name in names:
            repeats[stem] += 1
            name = f"{stem}.{repeats[stem]}"
        names[name] = None
    if len(names) > MAX_COLUMNS:
        raise DeclinedError(f"It has {len(names):,} columns; fids reads up to {MAX_COLUMNS:,}.")
    return list(names)


def in_parallel(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """`map` on a few threads, in order, never running far ahead of the caller."""
    threads, items = min(pa.cpu_count(), 4), iter(items)
    if len(first := list(islice(items, 2))) < 2:  # a small file is not worth starting threads
        yield from map(work, first)
        return
    items = chain(iter(first), items)
    del first
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[_Result]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
