"""A list with no header: an indicator on each line, perhaps with a label or a description."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from forensic_ids.readers.indicators.values import (
    Listed,
    Value,
    refanged,
    stated_type,
    value_of,
    with_port,
)

COMMENTS = ("#", ";", "//", "!")
A_REFERENCE = "it is a URL that follows an indicator, and may be a reference"
SEVERAL = "it holds several values, and no header says which is the indicator"

_ONE_WORD = re.compile(r"[^\s,;|\"#!/][^\s,;|\"]*+")
_COMMENT = re.compile(r"\s(?:#|//|; )")
_BULLET = re.compile(r"^(?:[-*•]|\d{1,6}[.)])\s+")
_BLOCKING_RULE = re.compile(r"^\|\|([^\s^$*|]+)\^?(?:\$\S*)?$")  # of an ad blocker
_LABELS = [
    re.compile(r"([A-Za-z][\w& -]{0,30}?)\s*:\s+(?=\S)"),
    re.compile(r"([A-Za-z][\w -]{0,20}?)\s*[:=,;\t ]\s*(?!//)(?=\S)"),
]
_CELL = re.compile(r' *"\w+://[^"\s]*"|[^,;|\t]+')  # a quoted URL may hold a comma
_FILE_NAME = re.compile(
    r"(?i)\.(exe|dll|sys|scr|msi|bat|cmd|ps1|vb[se]|jse?|hta|lnk|jar|apk|elf|bin|dat|tmp|iso|img"
    r"|rar|gz|tar|(doc|xls|ppt)[xm]?|rtf|pdf|txt|csv|log|ini|json|xml|php|aspx?|jsp|html?|png|jpe?g)$"
)
_SINKS = ("0.0.0.0", "127.0.0.1", "::", "::1")  # where a hosts file sends the names that it blocks
_HASHES = ("md5 or ja3", "md5", "sha1", "sha256")
_PRIVATE = re.compile(r"(10|192\.168|172\.(1[6-9]|2\d|3[01]))(\.\d+)+")
_MARK = "\0"  # stands in a word where a defanged dot or colon was
_MARKED = re.compile(rf"(?i){_MARK}|hxxp|^\W*[0-9a-f]{{32,64}}\W*$")

_Held = list[tuple[Value | str, str]]  # each with its description


def text_entries(lines: Sequence[str]) -> Iterator[Listed]:
    filled = (it for it in lines if it.strip(" \t,;") and not it.lstrip().startswith(COMMENTS))
    first = list(islice(filled, 20))
    # A URL can hold a comma. That parts cells only where every line has one.
    is_alone, has_cells = len(first) == 1, all(re.search("[,;|]", it) for it in first)
    for number, given in enumerate(lines, 1):
        if _ONE_WORD.fullmatch(given) and isinstance(value := _lone_word(given), tuple):
            yield number, value, with_port(value, given, "")
            continue
        line = _BLOCKING_RULE.sub(r"\1", given.strip(" \t,;\r"))
        if not line or given.lstrip().startswith(COMMENTS) or line.startswith('"#'):
            continue
        text, *comment = _COMMENT.split(line, 1)
        for each, description in _on_a_line(_BULLET.sub("", text), is_alone, has_cells):
            about = " ".join([description, *comment]).strip(" -–:,;|\t")
            yield number, each, with_port(each, text, about)


def _lone_word(word: str) -> Value | str:
    """With no prose about it, a name counts even under an unknown top-level domain."""
    value = value_of(word)
    if isinstance(value, tuple) or _FILE_NAME.search(word):
        return value
    return name if isinstance(name := value_of(word, "domain"), tuple) else value


def _on_a_line(written: str, is_alone: bool, has_cells: bool) -> _Held:
    """Beside what the line's form gives, take each value that its author marked as harmful."""
    line = refanged(written)
    if _ONE_WORD.fullmatch(line):
        return [(_lone_word(line), "")]
    url = None if has_cells else re.fullmatch(r"(\w+://\S*[^\s,;])[,;]?(\s.*)?", line)
    held = [(value_of(url[1]), url[2] or "")] if url else list(_by_form(line, is_alone))
    taken = {value for value, _ in held if isinstance(value, tuple)}
    spellings = {it[1] for it in taken}
    marked = [it for it in _marked(written) if it[1] not in spellings]
    if any(type in ("url", "network") for type, _ in taken):  # its parts are no further values
        marked = [it for it in marked if not any(it[1] in whole for whole in spellings)]
    if marked and not taken:
        held = []
    return held + [(it, "") for it in dict.fromkeys(marked)]


def _marked(written: str) -> Iterator[Value]:
    """Defanged words and hashes, wherever they stand. A private address there is the victim's."""
    for word in re.findall(r"[^\s,;|]+", refanged(written, _MARK)):
        if _MARKED.search(word):
            value = value_of(word.replace(_MARK, "").lstrip("(").rstrip(").:"))
            if isinstance(value, tuple) and not _PRIVATE.fullmatch(value[1]):
                yield value


def _by_form(line: str, is_alone: bool) -> Iterator[tuple[Value | str, str]]:
    stated, line = _without_label(line)
    line = re.sub(r"(\.\d{1,3}) ?[-–] ?(?=\d{1,3}\.\d)", r"\1-", line)
    cells = [it.strip("\"' ") for it in _CELL.findall(line) if it.strip("\"' ")]
    words = [word for cell in cells for word in cell.split()] or [""]
    if words[0] in _SINKS and words[1:]:
        yield from ((value_of(name), "") for name in words[1:])
        return
    first = value_of(words[0].rstrip(":"), stated)
    if isinstance(first, str):
        yield _in_a_later_cell(cells) or first, ""
        return
    others = [it for it in map(value_of, words[1:]) if isinstance(it, tuple)]
    is_a_series = len(others) == len(words) - 1
    if is_a_series and (is_alone or stated or all(it[0] in _HASHES for it in (first, *others))):
        alike = [it for it in others if it[0] != "url" or first[0] == "url"]
        yield from ((it, "") for it in (first, *alike))
        yield from [(A_REFERENCE, "")] * (len(others) - len(alike))
    elif first[0] != "url" and first[0] in (
        it[0] for it in (others if is_a_series else map(value_of, cells[1:]))
    ):
        yield SEVERAL, ""
    else:
        yield first, " ".join(words[1:])


def _without_label(line: str) -> tuple[str | None, str]:
    """The type that a label such as "SHA256 hash:" states, and the rest of the line."""
    for label in (it.match(line) for it in _LABELS):
        if label and (stated := stated_type(label[1])):
            return stated, line[label.end() :]
    return None, line


def _in_a_later_cell(cells: Sequence[str]) -> Value | str | None:
    """A URL may be a reference, unless only numbers and times come before it."""
    found = [
        value
        for place, value in enumerate(map(value_of, cells))
        if isinstance(value, tuple)
        and (value[0] != "url" or re.fullmatch(r"[\d\s:./TZ+-]*", "".join(cells[:place])))
    ]
    if len(found) > 1 and found[0][0] != "url" and any(it[0] != "url" for it in found[1:]):
        return SEVERAL
    return found[0] if found else None
