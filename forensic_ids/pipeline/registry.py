"""Every step that a ledger may name, for replay."""

from collections.abc import Mapping
from typing import Any

from forensic_ids.custody.steps import Step
from forensic_ids.pipeline import (
    findings,
    labels,
    modelling,
    packages,
    planning,
    reading,
    scoring,
    validation_steps,
)

_ALL: tuple[Step[Any], ...] = (
    reading.READ,
    *labels.STEPS,
    packages.UNPACK,
    planning.PLAN,
    *modelling.STEPS,
    *scoring.STEPS,
    *findings.STEPS,
    *validation_steps.STEPS,
)
STEPS: Mapping[str, Step[Any]] = {step.name: step for step in _ALL}
