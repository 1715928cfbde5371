"""The artifacts of what the traffic says, and of the hosts that it shows."""

from pathlib import Path
from typing import TYPE_CHECKING

from forensic_ids.custody.artifacts import Artifact, Opaque, Readable, one_each, single
from forensic_ids.traffic.content_records import Content, Dissection
from forensic_ids.traffic.highlight_records import Highlights

if TYPE_CHECKING:
    from forensic_ids.flows.records import RecordKind

DISSECTION = one_each("dissection", "dissection.json", Dissection)  # owned by its first capture
CONTENT = single("content.json", Content)
HIGHLIGHTS = single("highlights.json", Highlights)
_LINKED = "linked/"


def captured(kind: "RecordKind") -> list[Artifact[Opaque]]:
    """The records of one kind that a `DISSECTION` gave: a table from each of its processes."""
    files = (kind.file_of(share) for share in range(2))
    return [one_each(f"captured-{it.removesuffix('.parquet')}", it, Opaque) for it in files]


def linked(table: str) -> Artifact[Opaque]:
    """One of `traffic.content_views.TABLES`, for all questioned evidence."""
    return Artifact(f"{table}.parquet", Opaque, _LINKED + table)


HOSTS, SIGHTINGS, NAMES = map(linked, ("hosts", "sightings", "names"))


def linked_names(files: Readable) -> list[str]:
    return [it.removeprefix(_LINKED) for it in files.names() if it.startswith(_LINKED)]


def linked_tables(files: Readable) -> dict[str, Path]:
    return {name: files.path(linked(name)) for name in linked_names(files)}
