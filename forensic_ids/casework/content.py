"""The captures whose content is read together, and how to reach their files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from forensic_ids.listings import Member
from forensic_ids.readers.archives.members import unpack


class Capture(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`file` is the exhibit that holds it: itself, or an archive in which it is a `member`."""

    evidence: str
    file: str
    member: int | None = None
    clock_offset: float = 0.0


@dataclass(frozen=True)
class CaptureFiles:
    """The mappings are by `Capture.file`."""

    captures: Sequence[Capture]
    paths: Mapping[str, Path]
    members: Mapping[str, Sequence[Member]]
    passwords: Mapping[str, Sequence[str]]

    def __call__(self, folder: Path) -> Iterator[Path]:
        """Each capture in turn. An archive is read once, and a member is deleted after its turn."""
        archives, ready = {}, dict[tuple[str, int], Path]()
        for file, members in self.members.items():
            (folder / file).mkdir()
            wanted = {it.member for it in self.captures if it.file == file}
            chosen = [it for it in members if it.number in wanted]
            archives[file] = unpack(self.paths[file], chosen, self.passwords[file], folder / file)
        for it in self.captures:
            if it.member is None:
                yield self.paths[it.file]
                continue
            while (it.file, it.member) not in ready:
                member, copy = next(archives[it.file])
                ready[it.file, member.number] = copy
            yield (copy := ready.pop((it.file, it.member)))
            copy.unlink()
