"""Checking a case, a bundle, a report or a checkpoint, and timestamping the last two."""

from collections.abc import Iterable
from pathlib import Path

from forensic_ids.audit.results import Replayed, Verification
from forensic_ids.audit.verification import Question, read_anchors, run_checks
from forensic_ids.custody.workspace import Workspace
from forensic_ids.ledger.keys import read_certificates
from forensic_ids.progress import Watcher, no_watcher

Several = str | Path | Iterable[str | Path] | None


def verify(
    path: str | Path | None = None,
    *,
    trust: Several = None,
    checkpoint: Several = None,
    replay: bool = False,
    tsa_cert: Several = None,
    evidence: Several = None,
    watcher: Watcher = no_watcher,
) -> Verification:
    """Check what is at `path`; by default, the case that holds the current folder.

    `trust` takes fingerprints and certificate files, `checkpoint` checkpoints and earlier reports,
    `tsa_cert` the certificates of timestamp authorities, and `evidence` the places to look for
    exhibits that were registered in place. A failure is in the result: test it, or call its
    `require`.
    """

    def replayer(workspace: Workspace) -> Replayed:
        from forensic_ids.replay.replaying import replay

        return replay(workspace, watcher)

    question = Question(
        anchors=read_anchors(_each(trust)),
        checkpoints=[Path(each) for each in _each(checkpoint)],
        authorities=[c for each in _each(tsa_cert) for c in read_certificates(Path(each))],
        evidence=[Path(each) for each in _each(evidence)],
        replayer=replayer if replay else None,
    )
    return run_checks(Workspace.find().root if path is None else Path(path), question)


def timestamp(
    path: str | Path, output: str | Path, *, url: str | None = None, reply: str | Path | None = None
) -> Path:
    """Write a copy of a checkpoint or PDF report that carries an RFC 3161 timestamp.

    The timestamp comes from `url`, or from the file `reply`. With neither, `output` is the
    request to take to an authority.
    """
    from forensic_ids.exports.timestamps import write_stamped

    return write_stamped(Path(path), Path(output), url, Path(reply) if reply else None)


def _each(given: Several) -> list[str | Path]:
    if given is None:
        return []
    return [given] if isinstance(given, str | Path) else list(given)
