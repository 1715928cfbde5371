"""Reading the content of many captures: which follow each other, and who reads which part."""

import struct
import tempfile
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from pathlib import Path

from forensic_ids.flows.records import EVIDENCE
from forensic_ids.flows.summary import Unparsed, summed_by_reason
from forensic_ids.parallel import beside
from forensic_ids.progress import Progress, no_progress, parts_of
from forensic_ids.readers.content_tables import ContentTables
from forensic_ids.readers.protocols.dissection import dissect
from forensic_ids.readers.protocols.results import Label, Results

_ONE_PACKET = struct.pack("<IHH8xII8xII60x", 0xA1B2C3D4, 2, 4, 60, 1, 60, 60)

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
    if shares == 1:
        unparsed = _read_share(chains, files, 0, 1, out, scratch, progress)
    else:
        with beside(_read_share, chains, files, 1, 2, out, scratch) as others:
            unparsed = _read_share(chains, files, 0, 2, out, scratch, progress) + others()
    return summed_by_reason(unparsed, [it.evidence for chain in chains for it in chain])


def warm_up() -> None:
    """Load all that reading needs, by reading one empty frame."""
    import_module("pandas")  # as Arrow will, when it first converts Python's values
    with tempfile.TemporaryDirectory() as name:
        (capture := Path(name) / "capture").write_bytes(_ONE_PACKET)
        _read_share([[Label("")]], lambda _: iter([capture]), 0, 1, capture.parent, capture.parent)


def _read_share(
    chains: Sequence[Sequence[Label]],
    files: Opener,
    share: int,
    shares: int,
    out: Path,
    scratch: Path,
    progress: Progress = no_progress,
) -> list[Unparsed]:
    (unpacked := scratch / f"unpacked-{share}").mkdir()
    labels, paths = [it for chain in chains for it in chain], enumerate(files(unpacked))
    reporters = parts_of(progress, [1] * len(labels))
    with ContentTables(out, [EVIDENCE], share) as tables:
        results = Results(tables, labels)
        for chain in chains:
            own = (next(paths) for _ in chain)
            dissect(own, results, share, shares, lambda n, done: reporters[n](done))
    return results.unparsed()
