"""Every step that a ledger may name, for replay."""

from collections.abc import Mapping
from typing import Any

from forensic_ids.custody.steps import Step
from forensic_ids.pipeline import (
    analysis,
    archives,
    content,
    findings,
    indicators,
    labels,
    modelling,
    own_findings,
    reading,
    scoring,
    study_steps,
)

_ALL: tuple[Step[Any], ...] = (
    *(archives.OPEN, *reading.STEPS, *labels.STEPS, analysis.ASSIGN, *modelling.STEPS),
    *(*scoring.STEPS, *content.STEPS, *findings.STEPS, *study_steps.STEPS),
    *own_findings.STEPS,
    *indicators.STEPS,
)
STEPS: Mapping[str, Step[Any]] = {step.name: step for step in _ALL}
