"""Times that are written as a date and a time of day."""

import re
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forensic_ids.flows.rows import Floats, Integers
from forensic_ids.readers.arrays import Categories, encoded, present, strings, values_of
from forensic_ids.readers.logs.cells import numbers
from forensic_ids.readers.logs.times.convention import DAY, HOUR, MINUTE, SECOND, Convention
from forensic_ids.readers.logs.times.cycles import DAY_AND_NIGHT, YEAR
from forensic_ids.readers.logs.times.zones import written_offset

# Where the year, the month and the day stand.
ORDERS = {"day-first": (2, 1, 0), "month-first": (2, 0, 1), "year-first": (0, 1, 2)}
LEAP_DAY = 59  # days of the year count from 0, in a leap year

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TEXT = (
    r"(?i)^\s*(?:(?:[a-z]{3,9},?\s+)??"
    r"(?P<date>\w+[-/. ]+\w+[-/., ]+\d+?|\d{8}|[a-z]{3,9}\s+\d\d?)\.?(?P<joint>T|[\s,_@-]+))?"
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,6})\d*)?)?"
    r"[\s\x{202f}]*(?P<half>[ap]\.?m\.?)?\s*(?P<zone>Z|UTC|GMT|(?:UTC|GMT)?[-+]\d\d?(?::?\d\d)?)?"
    r"(?:\s+[a-z]{2,4}t|\s+UTC)?(?:\s+(?P<year>\d{4}))?\s*$"
)


def from_text(
    cells: pa.Array, records: Integers, convention: Convention, clues: set[str]
) -> tuple[Floats, Floats]:
    """The local time as written, and its offset from UTC where the text gives one."""
    cells = encoded(cells)
    # The empty text at the end stands for null.
    found = pc.extract_regex(pa.concat_arrays([cells.dictionary, strings([""])]), _TEXT)
    codes = values_of(cells.indices, np.int32, len(found) - 1)
    part = {field.name: column for field, column in zip(found.type, found.flatten(), strict=True)}
    fraction = numbers(pc.utf8_rpad(part.pop("fraction"), 6, "0"), ".")[0]
    part["date"] = pc.binary_join_element_wise(part["date"], part["year"], strings([" "])[0])
    text = {name: Categories.of(column) for name, column in part.items()}
    hour, minute, second = (
        text[name].numbers(lambda cell: int(cell or 0)) for name in ("hour", "minute", "second")
    )
    offsets = text["zone"].numbers(written_offset)
    has_am_pm, has_date, has_second = (
        text[name].where(bool) for name in ("half", "date", "second")
    )
    valid = present(found) & (hour < np.where(has_am_pm, 13, 24)) & (minute < 60) & (second < 61)
    valid &= has_date | has_second
    days = text["date"].numbers(lambda cell: _days(cell, convention.date_order, clues))
    day_of_year = text["date"].numbers(_day_of_year)

    bare = valid & ~has_am_pm & np.isnan(offsets)
    is_1_to_12 = bare & (hour >= 1) & (hour <= 12)
    clues |= {f"hour:{int(value)}" for value in np.unique(hour[is_1_to_12])}
    tests = {
        "24-hour": bare & ~is_1_to_12,
        "step:60": valid & ~has_second,
        "dated": valid & has_date,
        "no date": valid & ~has_date,
        "no year": valid & ~np.isnan(day_of_year),
        "leap day": valid & (day_of_year == LEAP_DAY),
        # Kibana and C's ctime always write a 24-hour clock.
        "24-hour tool": text["joint"].where(lambda joint: "@" in joint) | text["year"].where(bool),
    }
    clues |= {clue for clue, rows in tests.items() if rows.any()}
    hour = np.where(has_am_pm, hour % 12 + 12 * text["half"].where(lambda h: h[:1] in "pP"), hour)
    if (first := convention.first_hour) is not None:
        hour = np.where(is_1_to_12, (first + (hour - first) % 12) % 24, hour)

    days = days[codes]
    if tests["no year"].any():
        places = np.where(valid, day_of_year, np.nan)[codes]
        clues |= YEAR.clues(records, places)
        years = convention.year + YEAR.turns(convention.days, records, places)
        days = np.where(np.isnan(places), days, _days_in(years, np.nan_to_num(places)))
    if tests["no date"].any():
        places = np.where(tests["no date"], hour, np.nan)[codes]
        clues |= DAY_AND_NIGHT.clues(records, places)
        if convention.hours is not None:
            turns = DAY_AND_NIGHT.turns(convention.hours, records, places)
            days = np.where(np.isnan(places), days, turns)
    time_of_day = hour * HOUR + minute * MINUTE + second * SECOND + fraction
    return days * DAY + np.where(valid, time_of_day, np.nan)[codes], offsets[codes]


def day_number(written: str, order: str) -> float:
    """Days since 1970, of three numbers with a space between them."""
    fields = written.split()
    year, month, day = (fields[place] for place in ORDERS[order])
    if len(year) not in (2, 4) or len(month) > 2 or len(day) > 2:
        return np.nan
    century = 0 if len(year) > 2 else 1900 if int(year) >= 70 else 2000
    try:
        return (date(century + int(year), int(month), int(day)) - date(1970, 1, 1)).days
    except ValueError:
        return np.nan


def _fields(written: str) -> list[str]:
    if re.fullmatch(r"\d{8}", written):
        return [written[:4], written[4:6], written[6:]]
    fields = re.findall(r"[a-z]+|\d+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", written.lower()))
    has_weekday = len(fields) > 2 and fields[0].isalpha() and fields[1].isalpha()
    return fields[has_weekday:]


def _days(written: str, order: str, clues: set[str]) -> float:
    fields = _fields(written)
    months = [str(_MONTHS.index(f[:3]) + 1) if f[:3] in _MONTHS else f for f in fields[:2]]
    numeric = " ".join(months + fields[2:])
    if not re.fullmatch(r"\d+ \d+ \d+", numeric):
        return np.nan
    if len(months[0]) == 4:
        return day_number(numeric, "year-first")
    clues.add("year-last")
    if fields[0].isalpha():
        order = "month-first"
    elif fields[1].isalpha():
        order = "year-first" if order == "year-first" and len(fields[2]) < 4 else "day-first"
    else:
        clues.update([f"date:{numeric}", *["hyphens"] * ("-" in written)])
    return day_number(numeric, order)


def _day_of_year(written: str) -> float:
    """Of a date that gives no year."""
    fields = _fields(written)
    if len(fields) != 2:
        return np.nan
    return _days(" ".join([*fields, "1972"]), "month-first", set()) - 2 * 365


def _days_in(years: Floats, day_of_year: Floats) -> Floats:
    first, following = (
        (years - 1970 + later).astype(np.int64).astype("M8[Y]").astype("M8[D]").astype(float)
        for later in (0, 1)
    )
    is_short = following - first == 365
    days = first + day_of_year - (is_short & (day_of_year > LEAP_DAY))
    return np.where(is_short & (day_of_year == LEAP_DAY), np.nan, days)
