"""A finished study, as the API, the terminal and the report get it."""

from dataclasses import dataclass, field

from forensic_ids.study.fidelity_records import FidelityStudy
from forensic_ids.study.records import Canaries, Study
from forensic_ids.study.settings import StudySettings
from forensic_ids.synthesis.audit.privacy import Privacy


@dataclass(frozen=True)
class StudyResult:
    """`covers` names the current analysis's model that was studied, and `not_covered` the rest.

    Both are empty where the case has no current analysis.
    """

    entry: int
    references: list[str]
    model_labelled: bool
    synthesizer: str
    seeds: list[int]
    settings: StudySettings
    covers: str | None
    not_covered: list[str]
    study: Study
    fidelity: FidelityStudy
    privacy: Privacy
    canaries: Canaries
    marked: list[str] = field(default_factory=list)  # the references that `fids label` marked
