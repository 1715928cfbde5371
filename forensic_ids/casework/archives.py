"""Reaching the content of an exhibit, be it a file or a member of an archive."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from forensic_ids.custody.exhibits import Exhibit, Password
from forensic_ids.custody.private import read_private
from forensic_ids.custody.runner import parameters_of
from forensic_ids.custody.steps import Parameters
from forensic_ids.custody.workspace import Workspace
from forensic_ids.flows.summary import ReadOptions
from forensic_ids.grouping import grouped
from forensic_ids.ledger.entries import Entry
from forensic_ids.readers.archives.members import unpack


class MemberOptions(Parameters, frozen=True):
    """`members` gives, for each member that is to be read, the place of its `options`.

    Number 0 stands for an archive that has no members, which is declined with the cause.
    """

    members: dict[int, int]
    options: list[ReadOptions]


def passwords_in(paths: Iterable[Path]) -> list[str]:
    return [read_private(path, Password).password for path in paths]


def options_used(workspace: Workspace, reading: Entry, exhibit: Exhibit) -> ReadOptions:
    """Those with which an entry read the exhibit."""
    parameters = parameters_of(workspace, reading)
    if exhibit.member is None:
        return msgspec.convert(parameters, ReadOptions)
    each = msgspec.convert(parameters, MemberOptions, str_keys=True)
    return each.options[each.members[exhibit.member.number]]


@contextmanager
def contents(workspace: Workspace, exhibits: Sequence[Exhibit]) -> Iterator[dict[str, Path]]:
    """Each exhibit's file, checked against its hash. Members are unpacked for the block only."""
    paths = {it.id: workspace.checked_path(it.file) for it in exhibits}
    with workspace.scratch() as scratch:
        for file, inside in grouped((it.file, it) for it in exhibits if it.member).items():
            (folder := scratch / file.sha256[:16]).mkdir()
            ids = {it.member: it.id for it in inside if it.member}
            passwords = passwords_in(map(workspace.checked_path, inside[0].passwords))
            unpacked = unpack(workspace.checked_path(file), ids, passwords, folder)
            paths |= {ids[member]: path for member, path in unpacked}
        yield paths
