"""What an examiner states about an exhibit, because the file cannot say it."""

import math
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec

from forensic_ids.documents import to_plain
from forensic_ids.errors import UsageError
from forensic_ids.identifying import ClassName, ColumnName, FreeText

Role = Literal["reference", "questioned"]
TimeUnit = Literal[
    "seconds", "milliseconds", "microseconds", "nanoseconds", "calendar", "spreadsheet"
]

_CENTURY = 100 * 365 * 86400


class Statements(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    role: Role | None = None  # None: decided from the content, at analysis
    simulated: bool = False
    label_column: ColumnName | None = None
    benign_labels: tuple[ClassName, ...] = ()
    label_map: dict[ClassName, ClassName] = {}
    dialect: FreeText | None = None
    timezone: str | None = None
    date_order: Literal["day-first", "month-first", "year-first"] | None = None
    year: Annotated[int, msgspec.Meta(ge=1970, le=2190)] | None = None
    time_unit: TimeUnit | None = None
    hours: str | None = None
    clock_offset: float = 0.0
    sampling_rate: Annotated[int, msgspec.Meta(ge=1, le=2**32)] = 1


WORDED = ("label_column", "benign_labels", "label_map", "dialect")
"""The statements in free text, which can quote the evidence and so stay out of the ledger."""


def for_the_record(changes: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """What the entry's parameters hold of the changes, and what its salted artifact does."""
    worded = {name: value for name, value in changes.items() if name in WORDED and value}
    plain = {name: value for name, value in changes.items() if name not in worded}
    return {"statements": plain}, {"statements": worded} if worded else {}


def restate(current: Statements, changes: Mapping[str, Any]) -> Statements:
    """Apply an entry's statements. None withdraws one; labels add to those already mapped."""
    merged = {**msgspec.structs.asdict(current), **changes}
    if changes.get("label_map"):
        merged["label_map"] = {**current.label_map, **changes["label_map"]}
    return msgspec.convert({k: v for k, v in merged.items() if v is not None}, Statements)


def checked_changes(changes: Mapping[str, Any]) -> dict[str, Any]:
    """The statements as an entry records them, or a UsageError."""
    if unknown := changes.keys() - set(Statements.__struct_fields__):
        known = ", ".join(Statements.__struct_fields__)
        raise UsageError(f"{min(unknown)} cannot be stated about an exhibit. These can: {known}.")
    try:
        stated = restate(Statements(), changes)
        plain: dict[str, Any] = to_plain(dict(changes))
    except (msgspec.ValidationError, TypeError, UnicodeError) as error:
        raise UsageError(f"A statement about the exhibit is wrong: {error}.") from error
    if not (math.isfinite(stated.clock_offset) and abs(stated.clock_offset) < _CENTURY):
        raise UsageError("Give --clock-offset in seconds, and under 100 years.")
    if stated.hours is not None:
        _check_hours(stated.hours)
    if stated.timezone is not None:
        plain["timezone"] = _zone(stated.timezone)
    return plain


def _zone(text: str) -> str:
    import zoneinfo

    if offset := re.fullmatch(r"([+-])(0\d|1[0-4]):?([0-5]\d)?", text, re.ASCII):
        return f"{offset[1]}{offset[2]}:{offset[3] or '00'}"
    names = {name.lower(): name for name in zoneinfo.available_timezones() - {"localtime"}}
    if text.lower() not in names:
        raise UsageError(
            f"{text} is not a time zone. Give an IANA name such as America/Halifax or UTC, "
            "or an offset such as -03:00."
        )
    return names[text.lower()]


def _check_hours(text: str) -> None:
    span = re.fullmatch(r"([01]?\d|2[0-3])-([01]?\d|2[0-4])", text, re.ASCII)
    if text != "24" and not (span and (int(span[2]) - int(span[1])) % 24 == 12):
        raise UsageError(
            f"--hours {text} is not understood. Give 24 for a 24-hour clock, "
            "or the twelve hours that a 12-hour clock covers, such as 08-20."
        )
