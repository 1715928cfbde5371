"""The study's section of the report."""

from dataclasses import dataclass

from forensic_ids.casework.artifacts.study import STUDY
from forensic_ids.casework.study import closing_of, files_of, read_study, still_holds, study_entries
from forensic_ids.custody.workspace import Workspace
from forensic_ids.ledger.entries import Entry
from forensic_ids.study.records import DETECTOR, Spread
from forensic_ids.study.result import StudyResult


@dataclass(frozen=True)
class EarlierStudy:
    """`f1_macro` is that of the detector trained on synthetic rows."""

    entry: int
    references: list[str]
    synthesizer: str
    seeds: list[int]
    rows: int
    features: int
    f1_macro: Spread


@dataclass(frozen=True)
class StudyPart:
    """`result` is None where the latest study is stale: its reference or labels have changed."""

    entry: int
    result: StudyResult | None
    earlier: list[EarlierStudy]


def study_part(workspace: Workspace) -> StudyPart | None:
    if not (entries := study_entries(workspace)):
        return None
    *earlier, last = entries
    if not still_holds(workspace, last):
        return StudyPart(last.seq, None, [])
    others = [_earlier(workspace, entry) for entry in earlier]
    return StudyPart(last.seq, read_study(workspace, last), others)


def _earlier(workspace: Workspace, entry: Entry) -> EarlierStudy:
    closing = closing_of(entry)
    study = files_of(workspace, entry).read(STUDY)
    return EarlierStudy(
        entry.seq,
        closing.references,
        closing.synthesizer,
        closing.seeds,
        study.design.rows,
        len(study.design.features),
        study.of(DETECTOR, "binary")["synthetic"].f1_macro,
    )
