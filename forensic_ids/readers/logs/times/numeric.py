"""Times that are written as numbers."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forensic_ids.flows.rows import Flags, Floats
from forensic_ids.readers.arrays import present
from forensic_ids.readers.logs.cells import numbers
from forensic_ids.readers.logs.times.convention import DAY, HOUR, MINUTE, SECOND

SCALES = {"seconds": SECOND, "milliseconds": 1e3, "microseconds": 1.0, "nanoseconds": 1e-3}
# Each reading that a file can suggest, with the share of its numbers that must then be plausible.
# "epoch" is any of SCALES: their plausible ranges do not overlap.
READINGS = {"epoch": 0.5, "calendar": 0.9, "short calendar": 0.9, "spreadsheet": 0.9}
LOCAL_TIME_UNITS = ("calendar", "short calendar", "spreadsheet")
BY_SIZE = "by size"  # as "epoch", however implausible the date

FIRST_YEAR, LAST_YEAR = 1998, 2059
_PLAUSIBLE = np.array([str(FIRST_YEAR), str(LAST_YEAR + 1)], "M8[us]").astype(float)
_SPREADSHEET_1970 = 25569
_SAMPLE = 256
_MANY = 20
_CALENDAR_STEPS = {8: 86400, 10: 3600, 12: 60}  # in seconds, by the number of digits
_WITH_FRACTION = r"^\s*(?P<whole>\d{14})[.,]?(?P<fraction>\d{1,6})\d*\s*$"
_DIGITS = r"^\s*\+?\d+(?:[.,](?P<decimals>\d*))?(?:[eE]\+?(?P<exponent>\d{1,2}))?\s*$"


def from_numbers(cells: pa.Array, values: Floats, unit: str, clues: set[str]) -> Floats:
    """`values` are the numbers in `cells`."""
    fraction: Floats | float = 0.0
    if unit == "calendar":  # a float cannot hold both 14 digits and a fraction
        whole, rest = pc.extract_regex(cells, _WITH_FRACTION).flatten()
        values = np.where(present(whole), numbers(whole, ".")[0], values)
        fraction = np.nan_to_num(numbers(pc.utf8_rpad(rest, 6, "0"), ".")[0])
    written = _read(values, unit) + fraction
    known = ~np.isnan(written)
    if known.any() and unit.endswith("calendar"):
        digits = len(f"{values[known].max():.0f}") + 2 * (unit != "calendar")
        clues |= {f"step:{_CALENDAR_STEPS[digits]}"} if digits in _CALENDAR_STEPS else set()
    elif known.any() and (step := _rounding(cells, values, written, unit)):
        clues.add(f"rounded:{step / SECOND:.6g}")
    return written


def unit_clues(values: Floats, is_epoch: bool) -> set[str]:
    """Which readings make these numbers plausible dates, and which do not."""
    values = values[values > 0]
    if not len(values):
        return set()
    if is_epoch:
        return {"fits:epoch"}
    sample = values[:: len(values) // _SAMPLE + 1]
    return {
        f"{'fits' if _is_plausible(_read(sample, unit)).mean() >= share else 'misfits'}:{unit}"
        for unit, share in READINGS.items()
    }


def _is_plausible(written: Floats) -> Flags:
    found: Flags = (written >= _PLAUSIBLE[0]) & (written < _PLAUSIBLE[1])
    return found


def _scale(values: Floats, unit: str) -> Floats | float:
    if unit in SCALES or unit == "spreadsheet":
        return SCALES.get(unit, DAY)
    if values.max(initial=0) < 1e11:
        return SECOND
    return np.select([values < 1e11, values < 1e14, values < 1e17], [SECOND, 1e3, 1], 1e-3)


def _read(values: Floats, unit: str) -> Floats:
    if unit.endswith("calendar"):
        return _calendar(values, has_century=unit == "calendar")
    if unit == "spreadsheet":  # which keeps no more than milliseconds
        return np.rint((values - _SPREADSHEET_1970) * DAY / 1e3) * 1e3
    written: Floats = np.rint(values * _scale(values, unit))
    return np.where(_is_plausible(written), written, np.nan) if unit == "epoch" else written


def _calendar(values: Floats, has_century: bool) -> Floats:
    """Year, month and day, and as many of hour, minute and second as there are digits for."""
    usable = (values >= 1e7) & (values < 1e17)
    values = np.where(usable, values, 1)
    digits = np.floor(np.log10(values)) + 1
    usable &= np.isin(digits, (8, 10, 12, 14, 17) if has_century else (10, 12))
    usable &= (digits >= 14) | (values % 1 == 0)
    whole = values * 10 ** (14 - digits)
    rest = (whole if has_century else 2e13 + whole // 100).astype(np.int64)
    year = rest // 10**10
    month, day, hour, minute, second = (rest // 10**power % 100 for power in (8, 6, 4, 2, 0))
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1)
    usable &= (month >= 1) & (month <= 12) & (days.astype("M8[M]") == months)
    usable &= (hour < 24) & (minute < 60) & (second < 61)
    wall = days.astype(np.int64) * DAY + hour * HOUR + minute * MINUTE + second * SECOND
    return np.where(usable, wall, np.nan)


def _rounding(cells: pa.Array, values: Floats, written: Floats, unit: str) -> float | None:
    """The step to which a spreadsheet has rounded these times, if it has."""
    known = ~np.isnan(written)
    has_exponent = (np.frombuffer(cells.buffers()[2], np.uint8) | 32 == ord("e")).any()
    if has_exponent or unit == "spreadsheet":
        decimals, exponent = pc.extract_regex(cells, _DIGITS).flatten()
        power = numbers(exponent, ".")[0]
        shown = known & present(decimals) & (~np.isnan(power) | (unit == "spreadsheet"))
        # Some programs write an exponent only for the odd number that happens to be round.
        if shown.sum() >= min(_MANY, known.sum() / 2):
            power = np.nan_to_num(power) - numbers(pc.utf8_length(decimals), ".")[0]
            return float((10**power * _scale(values, unit))[shown].min())
    # Saved once more, 1.76726E+12 becomes 1767260000000.
    times = written[known]
    if (times[:_MANY] % (1e3 * SECOND)).any() or len(times) < max(_MANY, 4 * len(np.unique(times))):
        return None
    steps = [step * SECOND for step in (1e3, 1e4, 1e5, 1e6) if not (times % (step * SECOND)).any()]
    return steps[-1] if 0 < len(steps) < 4 else None
