"""The validation study's section of the report."""

from dataclasses import dataclass

from forensic_ids.custody.workspace import Workspace
from forensic_ids.pipeline.validation_results import (
    Validation,
    read_validation,
    still_holds,
    study_entries,
)


@dataclass(frozen=True)
class ValidationPart:
    entry: int
    current: Validation | None


def validation_part(workspace: Workspace) -> ValidationPart | None:
    if not (entries := study_entries(workspace)):
        return None
    holds = still_holds(workspace, entries[-1])
    return ValidationPart(
        entries[-1].seq, read_validation(workspace, entries[-1]) if holds else None
    )


FIGURES: dict[str, object] = {}
