"""Lists, times and records as a user gives them, on the command line or in Python."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from forensic_ids.errors import UsageError

Several = int | str | Iterable[int | str]


def several(given: Several) -> list[str]:
    """From one value, a list, or values with commas between them."""
    items = [given] if isinstance(given, int | str) else given
    return [part for item in items for part in str(item).split(",")]


def record_named(text: str) -> tuple[str, int] | None:
    """The exhibit and the number, if the text names a packet or a line as E001:42 does."""
    parts = re.fullmatch(r"([CE][0-9]+(?:\.[0-9]+)?)[:/#.-]([0-9]{1,18})", text.strip().upper())
    return (parts[1], int(parts[2])) if parts else None


def time_of(text: str | datetime) -> datetime:
    """In UTC if it names a zone. Otherwise it is a time as an exhibit writes it."""
    try:
        time = datetime.fromisoformat(re.sub(r"(?i)\s*(utc|z)$", "Z", str(text).strip()))
        return time.astimezone(UTC) if time.tzinfo else time
    except (ValueError, OverflowError):
        raise UsageError(f"{text!r} is not a time. Write it like 2024-03-01T14:05:00Z.") from None
