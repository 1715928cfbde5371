"""The identifiers that the traffic holds, so that a person's text can be rid of them."""

import re
from collections.abc import Callable, Iterator, Mapping

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from forensic_ids.casework.artifacts.content import SIGHTINGS, linked_tables
from forensic_ids.custody.artifacts import Artifacts
from forensic_ids.flows.records import CONTENT_KINDS
from forensic_ids.identifying import Holds
from forensic_ids.wording import without_query

Known = Mapping[str, tuple[Holds, str]]
"""By its letters and digits alone, so that no way of defanging or punctuating hides one."""

_SOUGHT = (Holds.MAC, Holds.USER_NAME, Holds.HOST_NAME, Holds.DIGEST, Holds.FILE_NAME, Holds.URL)
_OF_SIGHTINGS = {"mac": Holds.MAC, "user": Holds.USER_NAME, "name": Holds.HOST_NAME}
_WORD = re.compile(r"[^\W_]+")
_MOST_WORDS = 32


def known_names(files: Artifacts) -> Known:
    known: dict[str, tuple[Holds, str]] = {}
    for holds, text in _identifiers(files):
        words = _WORD.findall(text.casefold())
        key = "".join(words)
        if holds in (Holds.URL, Holds.FILE_NAME) and len(words) < 2:  # such as /login
            continue
        if holds in (Holds.MAC, Holds.DIGEST) or (len(key) > 1 and not key.isdigit()):
            known.setdefault(key, (holds, text))
    return known


def without_known(text: str, known: Known, stand_in: Callable[[str, Holds], str]) -> str:
    """Only whole words are replaced, and the longest run of them that is known."""
    words, parts, at, done = list(_WORD.finditer(text)), [], 0, 0
    while at < len(words):
        key, end, found = "", at, None
        for place, word in enumerate(words[at : at + _MOST_WORDS], at):
            key += word[0].casefold()
            if key in known:
                end, found = place, known[key]
        if found:
            parts += [text[done : words[at].start()], stand_in(found[1], found[0])]
            done = words[end].end()
        at = end + 1
    return "".join(parts) + text[done:]


def _identifiers(files: Artifacts) -> Iterator[tuple[Holds, str]]:
    """Whole ones come first, so that each keeps the pseudonym that it has in the tables."""
    whole, parts = [], list[tuple[Holds, str]]()
    if SIGHTINGS in files:
        for row in pq.read_table(files.path(SIGHTINGS), columns=["what", "value"]).to_pylist():
            whole.append((_OF_SIGHTINGS[row["what"]], row["value"]))
            if row["what"] == "name":
                parts.append((Holds.HOST_NAME, row["value"].partition(".")[0]))
    tables = linked_tables(files)
    for holds in _SOUGHT:
        for kind in (it for it in CONTENT_KINDS.values() if it.name in tables):
            for column in pq.read_table(tables[kind.name], columns=kind.holding(holds)).columns:
                texts = pc.list_flatten(column) if pa.types.is_list(column.type) else column
                whole += [(holds, it) for it in texts.unique().drop_null().to_pylist()]
    yield from whole
    yield from parts
    for holds, text in whole:
        yield from _parts(holds, text)


def _parts(holds: Holds, text: str) -> Iterator[tuple[Holds, str]]:
    """What a person would write for short."""
    if holds is Holds.URL:
        yield holds, without_query(text)
    if holds is Holds.USER_NAME and "@" in text:
        account, _, text = text.rpartition("@")
        yield from ((holds, account), (Holds.HOST_NAME, text))
    elif holds is not Holds.HOST_NAME:
        return
    labels = text.split(".")[-_MOST_WORDS:]
    for start in range(1, len(labels) - 1):
        yield Holds.HOST_NAME, ".".join(labels[start:])
