"""Offsets from UTC."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from importlib.resources import files
from zoneinfo import ZoneInfo

import numpy as np

from forensic_ids.errors import UsageError
from forensic_ids.flows.rows import Flags, Floats
from forensic_ids.readers.logs.times.convention import HOUR, MINUTE


def zone_named(name: str) -> tzinfo:
    if not np.isnan(offset := written_offset(name)):
        return timezone(timedelta(microseconds=offset))
    try:  # from the pinned package, not the system's, so that a replay reads the same rules
        with files("tzdata.zoneinfo").joinpath(*re.findall(r"[\w+-]+", name)).open("rb") as rules:
            return ZoneInfo.from_file(rules, name)
    except (ValueError, OSError):
        raise UsageError(
            f"{name!r} is not a time zone. Give a name such as America/Halifax, or an offset "
            "such as -03:00."
        ) from None


def written_offset(written: str) -> float:
    """NaN for an abbreviation such as CST, since several zones share each."""
    if written.upper() in ("Z", "UTC", "GMT"):
        return 0
    found = re.fullmatch(r"(?:UTC|GMT)?([-+])([01]?\d)(?::?([0-5]\d))?", written.upper())
    if not found:
        return np.nan
    return int(found[1] + "1") * (int(found[2]) * HOUR + int(found[3] or 0) * MINUTE)


def zone_offsets(wall: Floats, name: str) -> tuple[Floats, Flags]:
    """The offset that gives the earliest moment, and whether another is possible."""
    zone = zone_named(name)
    minutes, codes = np.unique(wall // MINUTE, return_inverse=True)
    moments = [datetime.fromtimestamp(minute * 60, UTC).replace(tzinfo=zone) for minute in minutes]
    before, after = (
        np.array([moment.replace(fold=fold).utcoffset() for moment in moments], "m8[us]")
        for fold in (0, 1)
    )
    return np.maximum(before, after).astype(float)[codes], (before != after)[codes]
