"""From a file's clues and the examiner's statements to a convention, questions and notes."""

import re
from calendar import isleap
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from forensic_ids.errors import UsageError
from forensic_ids.flows.summary import ReadOptions
from forensic_ids.readers.logs.times.convention import SECOND, Anchors, Convention, clues_of
from forensic_ids.readers.logs.times.cycles import DAY_AND_NIGHT, YEAR
from forensic_ids.readers.logs.times.numeric import BY_SIZE, READINGS, SCALES
from forensic_ids.readers.logs.times.text import LEAP_DAY, ORDERS, day_number
from forensic_ids.readers.logs.times.zones import zone_named
from forensic_ids.wording import listed, span

_UNITS = (*SCALES, "calendar", "spreadsheet")
_READ_AS = {
    "epoch": "counts from 1970, in the unit that their size suggests",
    BY_SIZE: "seconds, or a smaller unit if they have more than 11 digits",
    "calendar": "the digits of year, month, day and time",
    "short calendar": "the digits of a two-digit year, month, day and time",
    "spreadsheet": "a spreadsheet's days since 1900",
}


def check_statements(options: ReadOptions) -> None:
    if options.timezone:
        zone_named(options.timezone)
    if options.hours:
        _stated_first_hour(options.hours)
    if options.year is not None and not 1971 <= options.year <= 2150:
        raise UsageError("The year must have four digits, and lie between 1971 and 2150.")
    if options.time_unit and options.time_unit not in _UNITS:
        raise UsageError(
            f"{options.time_unit!r} is not a unit of time. Choose from {', '.join(_UNITS)}."
        )


def settle(
    clues: frozenset[str], options: ReadOptions, twelve_hour_tool: bool
) -> tuple[Convention, list[str]]:
    """How to read the file's times, and what the examiner has yet to state."""
    questions: list[str] = []
    order = _date_order(clues, options, questions)
    may_be_twelve = "year-last" in clues and order != "year-first" and "24-hour tool" not in clues
    convention = Convention(
        order,
        _first_hour(clues, options, twelve_hour_tool or may_be_twelve, questions),
        _unit(clues, options, questions),
        *_years(clues, options, questions),
        _hours(clues, questions),
        zone=options.timezone,
        offset=options.clock_offset * SECOND,
    )
    convention = replace(convention, settled=not questions)
    if convention.hours is not None:
        return replace(convention, zone=None), questions
    if "zoneless" in clues and not options.timezone:
        questions.append(
            "The times have no time zone. State it with --timezone, such as --timezone UTC or "
            "--timezone America/Halifax."
        )
    return convention, questions


def _date_order(clues: frozenset[str], options: ReadOptions, questions: list[str]) -> str:
    dates = clues_of("date", clues)
    days = np.array([[day_number(date, order) for date in dates] for order in ORDERS])
    days = days[:, ~np.isnan(days).all(axis=0)]
    readings = {order: row[~np.isnan(row)] for order, row in zip(ORDERS, days, strict=True)}
    if options.date_order and (not days.size or len(readings[options.date_order])):
        return options.date_order
    if not days.size:
        return "day-first"
    possible = [order for order, row in readings.items() if len(row) == days.shape[1]]
    if len({readings[order].tobytes() for order in possible}) != 1:
        possible = possible or [order for order, row in readings.items() if len(row)]
        parts = listed((f"the {order.removesuffix('-first')}" for order in possible), joiner="or")
        choices = listed((f"--date-order {order}" for order in possible), joiner="or")
        questions.append(
            f"The dates do not show whether {parts} comes first. State it with {choices}."
        )
    if "hyphens" in clues:  # the mark of a year that comes first, which then wins a tie
        possible.sort(key=lambda order: order != "year-first")
    return min(possible, key=lambda order: (-len(readings[order]), np.ptp(readings[order])))


def _stated_first_hour(hours: str) -> int | None:
    if hours == "24":
        return None
    ends = re.fullmatch(r"([01]?\d|2[0-3])-([01]?\d|2[0-4])", hours)
    if not ends or (int(ends[2]) - int(ends[1])) % 24 != 12:
        raise UsageError(
            f"--hours {hours!r} is neither 24 nor the twelve hours that a 12-hour clock covers, "
            "such as 08-20."
        )
    return int(ends[1])


def _first_hour(
    clues: frozenset[str], options: ReadOptions, may_be_twelve: bool, questions: list[str]
) -> int | None:
    hours = [int(hour) for hour in clues_of("hour", clues)]
    if not hours or "24-hour" in clues:
        return None
    if options.hours:
        return _stated_first_hour(options.hours)
    if not may_be_twelve:
        return None
    questions.append(
        "The times have no AM or PM and no hour above 12. State --hours 24 for a 24-hour "
        "clock, or the twelve hours that the clock covers, such as --hours 08-20."
    )
    # Of the twelve hours at which a day could begin, take that which gives the shortest span.
    return min(hours, key=lambda first: (max((hour - first) % 12 for hour in hours), -first))


def _unit(clues: frozenset[str], options: ReadOptions, questions: list[str]) -> str:
    somewhere = [unit for unit in READINGS if f"fits:{unit}" in clues]
    throughout = [unit for unit in somewhere if f"misfits:{unit}" not in clues]
    if "calendar" in throughout and "short calendar" in throughout:
        throughout.remove("short calendar")
    if options.time_unit == "calendar" and "short calendar" in throughout:
        return "short calendar"
    if options.time_unit:
        return options.time_unit
    if len(throughout) == 1 and throughout != ["short calendar"]:
        return throughout[0]
    # Among written dates, a number that is not a plausible time is a damaged cell.
    if not clues_of("misfits", clues) or ("dated" in clues and not throughout):
        return "epoch"
    questions.append(
        "The times are numbers whose unit is not clear. State it with --time-unit: "
        f"{listed(_UNITS, joiner='or')}."
    )
    return throughout[0] if throughout else BY_SIZE


def _years(
    clues: frozenset[str], options: ReadOptions, questions: list[str]
) -> tuple[int, Anchors]:
    """The year of the first record, and the anchors from which the other years follow."""
    if "no year" not in clues:
        return Convention.year, ()
    anchors = YEAR.unrolled(clues)
    leap_turns = {0} if "leap day" in clues else set()
    if anchors and leap_turns:
        turns = [divmod(place, YEAR.length) for _, place in anchors]
        leap_turns = {min(turns, key=lambda turn: abs(turn[1] - LEAP_DAY))[0]}
    if anchors is None:
        questions.append(
            "The dates give no year, and the order of the records does not show where a year "
            "ends. Add a copy that is sorted by time, or that gives the years."
        )
    elif options.year is None:
        questions.append(
            "The dates give no year. State the year of the first record with --year, such as "
            "--year 2024."
        )
    elif not all(isleap(options.year + turn) for turn in leap_turns):
        questions.append(
            "The file has a 29 February, which does not fit the stated year. State the year of "
            "its first record with --year."
        )
    else:
        return options.year, YEAR.needed(anchors)
    # The stand-in has a 29 February only where the file does.
    return (1976 - min(leap_turns) if leap_turns else 1974), YEAR.needed(anchors)


def _hours(clues: frozenset[str], questions: list[str]) -> Anchors | None:
    if "no date" not in clues or "dated" in clues or clues_of("fits", clues):
        return None
    questions.append(
        "The times give no date, so they cannot be put in UTC. If you can, export the records "
        "again with dates: for Argus, with `ra -u`."
    )
    anchors = DAY_AND_NIGHT.needed(DAY_AND_NIGHT.unrolled(clues))
    # No record may fall before 1970.
    turns = min((place - 1) // DAY_AND_NIGHT.length for _, place in anchors or [(0, 1)])
    return tuple((record, place - turns * DAY_AND_NIGHT.length) for record, place in anchors)


def _rounded_to(clues: frozenset[str]) -> float:
    return min(map(float, clues_of("rounded", clues)), default=0)


def resolution(clues: frozenset[str]) -> float | None:
    """The step between the times that the file can write, in seconds."""
    steps = {"microseconds": 1e-6, "milliseconds": 1e-3, "seconds": 1.0}
    finest = next((step for clue, step in steps.items() if clue in clues), None)
    return finest and max(finest, _rounded_to(clues), *map(float, clues_of("step", clues)))


def notes(convention: Convention, options: ReadOptions, clues: frozenset[str]) -> Iterator[str]:
    """What was assumed, and which statements were not applied."""
    if (first := convention.first_hour) is not None and not options.hours:
        yield (
            f"Until the hours are stated, flows are put in order as if each day's records began at "
            f"{first} o'clock, which gives the shortest span of time."
        )
    if options.hours not in (None, "24") and "24-hour" in clues:
        yield "The stated --hours is not applied, because the file shows a 24-hour clock."
    if options.timezone and "zoned" in clues and convention.settled:
        yield "The stated time zone is not applied to times that are in UTC or carry an offset."
    if options.year and "no year" not in clues:
        yield "The stated year is not applied, because every date in the file has its own."
    has_doubt = not convention.settled and "fits:epoch" in clues
    if not options.time_unit and (convention.unit != "epoch" or has_doubt):
        yield f"Times that are numbers are read as {_READ_AS[convention.unit]}."
    if (step := _rounded_to(clues)) > 1:
        either_way = span(round(step / 120) * 60 if step > 1200 else step / 2)
        yield (
            f"The times are rounded, as a spreadsheet leaves them, so each may be off by "
            f"{either_way} either way. The original export would give exact times."
        )
    yield from _calendar_notes(convention, clues)


def _calendar_notes(convention: Convention, clues: frozenset[str]) -> Iterator[str]:
    if convention.hours is not None:
        days = (
            "The records are not sorted by time, so all are assumed to be from one day."
            if DAY_AND_NIGHT.unrolled(clues) is None
            else "It is assumed that a new day begins where the times pass midnight, and that no "
            "day is missing."
        )
        yield f"{days} Dates in January 1970 are used in place of the unknown ones."
    elif "no year" in clues:
        if not convention.settled and convention.year < 1980:
            yield "Until the year is known, a year in the 1970s is used in its place."
        if convention.days:
            yield "The year is assumed to change wherever the dates pass New Year."
    elif "1970" in clues and convention.settled:
        yield (
            "Some times fall in 1970: the sensor's clock was probably not set, or counts from the "
            "start of the recording. If you know the difference, state it with --clock-offset."
        )
