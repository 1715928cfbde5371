"""Times as they were written, turned into UTC only where nothing has to be guessed.

Reading gives clues: facts such as "a first field above 12 was seen". The clues of the whole file
and the examiner's statements settle the `Convention` by which all its times are read.
"""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from importlib.resources import files
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forensic_ids.errors import UsageError
from forensic_ids.flows.rows import Flags, Floats
from forensic_ids.flows.summary import ReadOptions
from forensic_ids.readers.arrays import Categories, as_text, encoded, present, values_of
from forensic_ids.readers.logs.cells import MISSING, numbers
from forensic_ids.readers.logs.lines import matching

SECOND = 1e6
_MINUTE, _HOUR, _DAY = 60 * SECOND, 3600 * SECOND, 86400 * SECOND
_LATEST = 7e9 * SECOND  # in 2191; a float holds each microsecond up to here
_MONTHS = "january february march april may june july august september october november december"
_TEXT = (
    r"(?i)^\s*(?:[a-z]{3,9},?\s+)??(?P<date>\w+[-/. ]+\w+[-/., ]+\d+?|\d{8})\.?(?:T|[\s,_-]+)"
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,6})\d*)?)?"
    r"[\s\x{202f}]*(?P<half>[ap]\.?m\.?)?\s*(?P<zone>Z|UTC|GMT|(?:UTC|GMT)?[-+]\d\d?(?::?\d\d)?)?\s*$"
)


@dataclass(frozen=True)
class Convention:
    day_first: bool = True
    first_hour: int | None = None  # of the twelve that a clock with no AM or PM covers
    zone: str | None = None
    settled: bool = False  # whether the first two are known, and not merely workable
    offset: float = 0.0


@dataclass(frozen=True)
class Times:
    """Microseconds since 1970."""

    start: Floats
    clock: Floats
    unreadable: Flags
    clock_change: Flags  # local times that daylight saving repeats or leaves out
    clues: frozenset[str]


def zone_named(name: str) -> tzinfo:
    if (offset := _offset(name)) == offset:
        return timezone(timedelta(microseconds=offset))
    try:  # from the pinned package, not the system's, so that a replay reads the same rules
        with files("tzdata.zoneinfo").joinpath(*re.findall(r"[\w+-]+", name)).open("rb") as rules:
            return ZoneInfo.from_file(rules, name)
    except (ValueError, OSError):
        raise UsageError(
            f"{name!r} is no time zone. Give a name such as America/Halifax, or an offset such "
            "as -03:00."
        ) from None


def stated_first_hour(hours: str) -> int | None:
    if hours == "24":
        return None
    span = re.fullmatch(r"([01]?\d|2[0-3])-([01]?\d|2[0-4])", hours)
    if not span or (int(span[2]) - int(span[1])) % 24 != 12:
        raise UsageError(
            f"--hours {hours!r} is neither 24 nor the twelve hours that a 12-hour clock covers, "
            "such as 08-20."
        )
    return int(span[1])


def settle(
    clues: frozenset[str], options: ReadOptions, twelve_hour_tool: bool
) -> tuple[Convention, list[str]]:
    """How to read the file's times, and what the examiner has yet to state."""
    questions = []
    orders = clues & {"day-first", "month-first"}
    if (not options.date_order and "either-order" in clues and len(orders) != 1) or (
        len(orders) == 2 and not options.date_order
    ):
        questions.append(
            "The dates do not show whether the day or the month comes first. State it with "
            "--date-order day-first or --date-order month-first."
        )
    day_first = (options.date_order or min(orders, default="day-first")) == "day-first"
    hours = [hour for hour in range(1, 13) if f"hour {hour}" in clues]
    first_hour = None
    if hours and "24-hour" not in clues:
        if options.hours:
            first_hour = stated_first_hour(options.hours)
        elif twelve_hour_tool or "year-last" in clues:
            first_hour = _after_longest_gap(hours)
            questions.append(
                "The times have no AM or PM and no hour above 12. State --hours 24 for a 24-hour "
                "clock, or the twelve hours that the clock covers, such as --hours 08-20."
            )
    convention = Convention(
        day_first, first_hour, options.timezone, not questions, options.clock_offset * SECOND
    )
    if "zoneless" in clues and not options.timezone:
        questions.append(
            "The times name no time zone. State it with --timezone, such as --timezone UTC or "
            "--timezone America/Halifax."
        )
    return convention, questions


def _after_longest_gap(hours: list[int]) -> int:
    """The hour at which to start the dial so that these hours lie closest together."""
    return min(hours, key=lambda first: (max((hour - first) % 12 for hour in hours), -first))


def resolution(clues: frozenset[str]) -> float | None:
    steps = {"minutes": 60.0, "microseconds": 1e-6, "milliseconds": 1e-3, "seconds": 1.0}
    return next((step for clue, step in steps.items() if clue in clues), None)


def read_times(cells: pa.Array, convention: Convention, mark: str | None, epoch: bool) -> Times:
    """`epoch` says that the format counts seconds since 1970, however small the number."""
    cells = as_text(cells)
    clues: set[str] = set()
    offsets = np.zeros(len(cells))
    written = (
        _as_epoch(cells, mark, epoch) if not matching(cells[:1], ":").any() else offsets * np.nan
    )
    if (rest := np.isnan(written) & present(cells)).any():
        from_text, text_offsets = _as_date_and_time(cells, convention, clues)
        if (np.isnan(from_text) & rest).any():
            written = _as_epoch(cells, mark, epoch)
        offsets = np.where(np.isnan(written), text_offsets, 0)
        written = np.where(np.isnan(written), from_text, written)
    written = np.where((written >= 0) & (written < _LATEST), written, np.nan)
    known = ~np.isnan(written)
    clues |= _precision(written[known])
    unreadable = ~known
    if unreadable.any():
        unreadable &= Categories.of(cells).where(lambda cell: cell not in MISSING)
    local = np.isnan(offsets) & known
    clues |= {"zoneless"} if local.any() else set()
    clues |= {"zoned"} if (known & ~local).any() else set()
    clock_change = np.zeros(len(cells), bool)
    if convention.zone and local.any():
        offsets[local], clock_change[local] = _zone_offsets(written[local], convention.zone)
    clock = written - np.nan_to_num(offsets) - round(convention.offset)
    certain = ~np.isnan(offsets) & ~clock_change & convention.settled
    return Times(
        np.where(certain, clock, np.nan), clock, unreadable, clock_change, frozenset(clues)
    )


def _as_epoch(cells: pa.Array, mark: str | None, epoch: bool) -> Floats:
    """Seconds, milliseconds, microseconds or nanoseconds: their ranges of dates do not overlap."""
    values = numbers(cells, mark)[0]
    if len(values) and values.min() >= 1e8 and values.max() < 1e11:
        return np.rint(values * SECOND)
    values = np.where((values < 1e20) & (values >= (0 if epoch else 1e8)), values, np.nan)
    scale = np.select([values < 1e11, values < 1e14, values < 1e17], [SECOND, 1e3, 1], 1e-3)
    microseconds: Floats = np.rint(values * scale)
    return microseconds


def _precision(written: Floats) -> set[str]:
    whole = written.astype(np.int64)
    found = {"microseconds": 1000, "milliseconds": 1_000_000}
    clues = {
        name for name, step in found.items() if (whole[:64] % step).any() or (whole % step).any()
    }
    if len(whole):
        clues |= {"seconds", "1970"} if whole.min() < 365 * _DAY else {"seconds"}
    return clues


def _as_date_and_time(
    cells: pa.Array, convention: Convention, clues: set[str]
) -> tuple[Floats, Floats]:
    """The time on the wall, and its offset from UTC where the text gives one."""
    cells = encoded(cells)
    found = pc.extract_regex(cells.dictionary, _TEXT)
    part = {field.name: column for field, column in zip(found.type, found.flatten(), strict=True)}
    part["fraction"] = pc.utf8_rpad(part["fraction"], 6, "0")
    fraction = numbers(part.pop("fraction"), ".")[0]
    text = {name: Categories.of(column) for name, column in part.items()}
    hour, minute, second = (
        text[name].numbers(lambda cell: int(cell or 0)) for name in ("hour", "minute", "second")
    )
    days = text["date"].numbers(lambda cell: _days(cell, convention.day_first, clues))
    offsets = text["zone"].numbers(_offset)
    halved = text["half"].where(bool)
    valid = present(found) & (hour < np.where(halved, 13, 24)) & (minute < 60) & (second < 61)
    bare = valid & ~halved & np.isnan(offsets)
    on_dial = bare & (hour >= 1) & (hour <= 12)
    clues |= {f"hour {int(value)}" for value in np.unique(hour[on_dial])}
    tests = {"24-hour": bare & ~on_dial, "am-pm": valid & halved}
    tests["minutes"] = valid & ~text["second"].where(bool)
    clues |= {clue for clue, rows in tests.items() if rows.any()}
    hour = np.where(halved, hour % 12 + 12 * text["half"].where(lambda h: h[:1] in "pP"), hour)
    if (first := convention.first_hour) is not None:
        hour = np.where(on_dial, (first + (hour - first) % 12) % 24, hour)
    wall = days * _DAY + hour * _HOUR + minute * _MINUTE + second * SECOND + fraction
    codes = values_of(cells.indices, np.int32, len(found))
    return np.append(np.where(valid, wall, np.nan), np.nan)[codes], np.append(offsets, 0)[codes]


def _days(written: str, day_first: bool, clues: set[str]) -> float:
    if re.fullmatch(r"\d{8}", written):
        written = f"{written[:4]}-{written[4:6]}-{written[6:]}"
    try:
        first, second, third = re.findall(r"[a-z]+|\d+", written.lower())
        if len(first) == 4 and first.isdigit():
            year, month, day = first, second, third
        else:
            clues.add("year-last")
            if first.isdigit() and second.isdigit():
                clues |= _order(int(first), int(second))
            else:
                day_first = first.isdigit()
            day, month, year = (first, second, third) if day_first else (second, first, third)
        century = 0 if len(year) > 2 else 1900 if int(year) >= 70 else 2000
        if month.isalpha():
            month = str([name[:3] for name in _MONTHS.split()].index(month[:3]) + 1)
        return (date(century + int(year), int(month), int(day)) - date(1970, 1, 1)).days
    except (ValueError, OverflowError):
        return np.nan


def _order(first: int, second: int) -> set[str]:
    if first == second or min(first, second) > 12 or max(first, second) > 31:
        return set()
    return {"day-first" if first > 12 else "month-first" if second > 12 else "either-order"}


def _offset(written: str) -> float:
    if written.upper() in ("Z", "UTC", "GMT"):
        return 0
    found = re.fullmatch(r"(?:UTC|GMT)?([-+])([01]?\d)(?::?([0-5]\d))?", written.upper())
    if not found:
        return np.nan
    return int(found[1] + "1") * (int(found[2]) * _HOUR + int(found[3] or 0) * _MINUTE)


def _zone_offsets(wall: Floats, name: str) -> tuple[Floats, Flags]:
    zone = zone_named(name)
    minutes, codes = np.unique(wall // _MINUTE, return_inverse=True)
    moments = [datetime.fromtimestamp(minute * 60, UTC).replace(tzinfo=zone) for minute in minutes]
    earlier, later = (
        np.array([moment.replace(fold=fold).utcoffset() for moment in moments], "m8[us]")
        for fold in (0, 1)
    )
    return earlier.astype(float)[codes], (earlier != later)[codes]
