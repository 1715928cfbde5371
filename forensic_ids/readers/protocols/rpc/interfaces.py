"""The names of well-known interfaces and of their operations."""

from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple
from uuid import UUID


class Interface(NamedTuple):
    name: str
    operations: dict[int, str]
    statusless: frozenset[int] = frozenset()  # named operations whose reply ends in no status


@lru_cache(1024)
def interface(identifier: bytes, little_endian: bool) -> Interface:
    uuid = str(UUID(bytes_le=identifier) if little_endian else UUID(bytes=identifier))
    return known().get(uuid) or Interface(uuid, {})


@cache
def known() -> dict[str, Interface]:
    """By UUID. The file's first paragraph gives its format."""
    found = {}
    for paragraph in (files(__package__) / "interfaces.txt").read_text("utf-8").split("\n\n")[1:]:
        heading, _, rest = paragraph.partition("\n")
        uuid, _, name = heading.partition(" ")
        operations, statusless, number, prefix = {}, set(), 0, ""
        for word in rest.split():
            if word.isdigit():
                number = int(word)
            elif word.endswith("-"):
                prefix = word[:-1]
            else:
                operations[number] = prefix + word.removesuffix("!")
                statusless |= {number} if word.endswith("!") else set()
                number += 1
        found[uuid] = Interface(name, operations, frozenset(statusless))
    return found
