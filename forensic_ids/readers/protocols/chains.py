"""Reading the content of many captures: which follow each other, and who reads which part."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pyarrow.parquet as pq

from forensic_ids.flows.records import CONTENT_KINDS, EVIDENCE
from forensic_ids.flows.summary import Unparsed, summed
from forensic_ids.parallel import side_by_side
from forensic_ids.progress import Progress, no_progress, parts_of
from forensic_ids.readers.content_tables import ContentTables
from forensic_ids.readers.protocols.dissection import dissect
from forensic_ids.readers.protocols.results import Label, Results

Opener = Callable[[Path], Iterator[Path]]
"""Gives each capture's file in turn, with a folder in which to unpack it."""


def read_chains(
    chains: Sequence[Sequence[Label]],
    files: Opener,
    shares: int,
    out: Path,
    scratch: Path,
    progress: Progress,
) -> list[Unparsed]:
    """With two shares, another process reads the traffic of half of the pairs of hosts."""
    folders = [out] if shares == 1 else [scratch / f"share-{n}" for n in range(shares)]
    unparsed: list[Unparsed] = []

    def read_own() -> None:
        unparsed.extend(_read_share(chains, files, 0, shares, folders[0], scratch, progress))

    if shares == 1:
        read_own()
    else:
        calls = [(chains, files, n, shares, folders[n], scratch) for n in range(1, shares)]
        for found in side_by_side(_read_share, calls, read_own):
            unparsed += found
        _concatenate(folders, out)
    return summed(unparsed, [it.evidence for chain in chains for it in chain])


def _read_share(
    chains: Sequence[Sequence[Label]],
    files: Opener,
    share: int,
    shares: int,
    out: Path,
    scratch: Path,
    progress: Progress = no_progress,
) -> list[Unparsed]:
    out.mkdir(exist_ok=True)
    (unpacked := scratch / f"unpacked-{share}").mkdir()
    labels, paths = [it for chain in chains for it in chain], enumerate(files(unpacked))
    reporters = parts_of(progress, [1] * len(labels))
    with ContentTables(out, [EVIDENCE]) as tables:
        results = Results(tables, labels)
        for chain in chains:
            own = (next(paths) for _ in chain)
            dissect(own, results, share, shares, lambda n, done: reporters[n](done))
    return results.unparsed()


def _concatenate(folders: Sequence[Path], out: Path) -> None:
    for kind in CONTENT_KINDS.values():
        if parts := [it / kind.file for it in folders if (it / kind.file).exists()]:
            with pq.ParquetWriter(out / kind.file, pq.read_schema(parts[0])) as writer:
                for part in parts:
                    with pq.ParquetFile(part) as table:
                        for group in range(table.num_row_groups):
                            writer.write_table(table.read_row_group(group))
