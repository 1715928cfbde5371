"""Counts, sizes, times and lists in words, as findings, reports and the terminal write them."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Protocol

ABSENT = "–"


class _Bounded(Protocol):
    @property
    def low(self) -> float | None: ...

    @property
    def high(self) -> float | None: ...


def counted(number: float | None, noun: str = "", plural: str = "") -> str:
    if number is None:
        return ABSENT
    plural = plural or re.sub(r"(?<=[^aeiou])y$", "ie", noun) + "s" * bool(noun)
    return f"{number:,.0f} {noun if number == 1 else plural}".rstrip()


def percent(share: float | None, places: int = 1) -> str:
    """Only none is written 0%, and only all is written 100%."""
    if share is None:
        return ABSENT
    if share in (0, 1):
        return f"{share:.0%}"
    step = 10 ** -(places + 2)
    if share < step:
        return f"<{step:.{places}%}"
    return f">{1 - step:.{places}%}" if share > 1 - step else f"{share:.{places}%}"


def interval(rate: _Bounded, places: int = 2) -> str:
    if rate.low is None:
        return ABSENT
    return f"{percent(rate.low, places)} to {percent(rate.high, places)}"


def decimal(value: float | None, places: int = 4) -> str:
    if value is None:
        return ABSENT
    return f"{min(value, 1 - 10**-places) if value < 1 else value:.{places}f}"


def size(byte_count: int | None) -> str:
    if byte_count is None:
        return ABSENT
    for power, unit in ((12, "TB"), (9, "GB"), (6, "MB"), (3, "kB")):
        if byte_count >= 10**power:
            return f"{byte_count / 10**power:,.1f} {unit}"
    return counted(byte_count, "byte")


def span(seconds: float) -> str:
    for length, unit in ((86_400, "days"), (3_600, "hours"), (60, "minutes")):
        if seconds >= 2 * length:
            return f"{seconds / length:,.1f}".removesuffix(".0") + f" {unit}"
    text = f"{seconds:.3g}" if seconds >= 0.001 or not seconds else f"{seconds:.6f}"
    return text + (" second" if text == "1" else " seconds")


def moment(time: datetime | str | None, zone: bool = True) -> str:
    """An aware time is written in UTC, and a naive one is marked as written."""
    if time is None:
        return ABSENT
    time = datetime.fromisoformat(time) if isinstance(time, str) else time
    if time.tzinfo is None:
        return time.isoformat(" ", "seconds") + (" (as written)" if zone else "")
    return time.astimezone(UTC).isoformat(" ", "seconds")[:19] + (" UTC" if zone else "")


def source_time(time: datetime | None, written: str | None = None) -> str | None:
    """A flow's time in UTC, or else the source's own text for it."""
    return moment(time) if time and time.tzinfo else written and f"{written} (as written)"


def listed(items: Iterable[object], most: int = 8, joiner: str = "and") -> str:
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} others"]
    return f" {joiner} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def ranges(numbers: Iterable[int], most: int | None = None) -> str:
    """Such as 1, 4–7. The numbers after the first `most` runs are only counted."""
    runs = _runs(numbers)
    text = ", ".join(str(low) if low == high else f"{low}–{high}" for low, high in runs[:most])
    rest = sum(high - low + 1 for low, high in runs[most or len(runs) :])
    return f"{text} and {rest:,} more" if rest else text


def id_ranges(ids: Iterable[str], most: int = 8) -> str:
    """Exhibits, such as E001, E004–E007 and E009.1–E009.20."""
    named: dict[str, dict[int, str]] = {}
    for id in ids:
        stem = id.rstrip("0123456789")
        named.setdefault(stem, {})[int(id.removeprefix(stem))] = id
    runs: list[tuple[str, int]] = []
    for spelled in named.values():
        for low, high in _runs(spelled):
            if high - low > 2:
                runs.append((f"{spelled[low]}–{spelled[high]}", high - low + 1))
            else:
                runs += [(spelled[number], 1) for number in range(low, high + 1)]
    words = [text for text, _ in runs]
    if len(runs) > most:
        words[most - 1 :] = [f"{sum(count for _, count in runs[most - 1 :]):,} others"]
    return listed(words, most)


def _runs(numbers: Iterable[int]) -> list[list[int]]:
    runs: list[list[int]] = []
    for number in sorted(set(numbers)):
        if runs and number == runs[-1][1] + 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return runs


def sentence(text: str) -> str:
    text = text.strip()
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "?", "!")) else ".")


def visible(text: str, kept: str = "\n\t\u00a0\u200c\u200d\u3000") -> str:
    """Spell out control and direction characters, which could hide or reorder text."""
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() or c in kept else c.encode("unicode_escape").decode() for c in text
    )


def defanged(text: str) -> str:
    """A name, a URL or other text from the traffic, written so that nothing makes it a link."""
    if re.fullmatch(r"[\d.]+", text):  # a bare address or number
        return text
    text = re.sub(r"(?i)\bhttp(?=s?:)", "hxxp", text).replace("://", "[:]//").replace("@", "[@]")
    text = re.sub(r"(?<!\d)\d{1,3}(\.\d{1,3}){3}", lambda it: it[0].replace(".", "[.]"), text)
    text = re.sub(r"(?<=[\w-])[.。](?=\w)(?!(?<=\d.)\d)", "[.]", text)  # but not in a version
    return text.replace("\\\\", "\\[\\]")


def quoted(text: str, most: int = 100) -> str:
    """Text from the traffic, defanged. A long one loses its middle, since a domain ends a name."""
    return defanged(text if len(text) <= most else f"{text[: most // 2]}…{text[-most // 2 :]}")


def account(name: str) -> str:
    """A user's name from the traffic. One of the form first.last stays as it is."""
    is_plain = re.fullmatch(r"(?!www\.)[\w$-]{1,40}\.[\w$-]{1,40}", name, re.IGNORECASE)
    return name if is_plain else quoted(name)


def in_quotes(text: str) -> str:
    """For a `Sentence`. The text cannot close the quotes, or begin a new line."""
    return "“" + re.sub("[“”]", '"', visible(quoted(text), kept="")) + "”"


def without_query(url: str) -> str:
    """The query string and path parameters can hold personal data."""
    return re.sub(r"([?#;]).+", r"\1…", url, count=1, flags=re.DOTALL)
