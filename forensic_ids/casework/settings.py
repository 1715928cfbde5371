"""case.toml: every setting, with its default and its bounds."""

import difflib
import hashlib
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from forensic_ids.detectors.catalogue import BehaviourSettings
from forensic_ids.detectors.thresholds import AnomalySettings
from forensic_ids.errors import UsageError
from forensic_ids.identifying import FreeText
from forensic_ids.model.settings import DetectorSettings, ReferenceSettings, VerdictSettings
from forensic_ids.study.settings import StudySettings
from forensic_ids.synthesis.settings import SynthesisSettings
from forensic_ids.traffic.settings import NetworkSettings

Seed = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]


class CaseDetails(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    id: FreeText = ""
    title: FreeText = ""
    organisation: FreeText = ""
    requester: FreeText = ""
    authority: FreeText = ""
    authorised_by: FreeText = ""


class AnalysisSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    seed: Seed = 0
    content: bool | None = None  # unset, it is on unless release 0.1.0 made the case


class ReportSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    paper: Literal["A4", "Letter"] = "A4"
    logo: str = ""
    templates: str = ""
    detailed_findings: Annotated[int, msgspec.Meta(ge=0)] = 12
    listed_findings: Annotated[int, msgspec.Meta(ge=1)] = 150
    attack_rate: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.001
    most_pages: Annotated[int, msgspec.Meta(ge=1)] = 39


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    case: CaseDetails = CaseDetails()
    analysis: AnalysisSettings = AnalysisSettings()
    network: NetworkSettings = NetworkSettings()
    columns: dict[str, dict[str, str]] = {}
    reference: ReferenceSettings = ReferenceSettings()
    synthesis: SynthesisSettings = SynthesisSettings()
    detector: DetectorSettings = DetectorSettings()
    verdicts: VerdictSettings = VerdictSettings()
    behaviour: BehaviourSettings = BehaviourSettings()
    anomalies: AnomalySettings = AnomalySettings()
    validation: StudySettings = StudySettings()
    report: ReportSettings = ReportSettings()


def defaults_digest() -> str:
    """It tells whether an analysis had the same defaults as this release."""
    return hashlib.sha256(msgspec.json.encode(Settings())).hexdigest()[:16]


def load_settings(case: Path, unstated: Settings | None = None) -> Settings:
    """What case.toml leaves out is taken from `unstated`, or else has its default."""
    path = case / "case.toml"
    try:
        written = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UsageError(f"case.toml is not valid TOML in UTF-8: {error}.") from error
    defaults = msgspec.json.decode(msgspec.json.encode(Settings()))
    if unknown := _unknown_keys(written, defaults, ""):
        raise UsageError("case.toml has unknown settings: " + "; ".join(unknown) + ".")
    return _changed(unstated or Settings(), written, "case.toml")


def options_in(settings: Settings) -> dict[str, Any]:
    """The settings that a command's options can outrank."""
    return {"seed": settings.analysis.seed, "synthesizer": settings.synthesis.synthesizer}


def with_options(
    settings: Settings, seed: int | None = None, synthesizer: str | None = None
) -> Settings:
    given = {"analysis": {"seed": seed}, "synthesis": {"synthesizer": synthesizer}}
    return _changed(settings, given, "the command")


def _changed(settings: Settings, changes: dict[str, Any], origin: str) -> Settings:
    """The settings with some keys replaced, and checked. None leaves a key as it is."""
    try:
        return msgspec.convert(_merged(msgspec.to_builtins(settings), changes), Settings)
    except msgspec.ValidationError as error:
        problem = re.sub(r" - at `\$\.(.*)`", r" for \1", str(error))
        raise UsageError(f"A setting in {origin} is wrong: {problem}.") from error


def _merged(base: Any, changes: Any) -> Any:
    if isinstance(base, dict) and isinstance(changes, dict):
        return base | {key: _merged(base.get(key), value) for key, value in changes.items()}
    return base if changes is None else changes


def _unknown_keys(written: Any, known: Any, prefix: str) -> list[str]:
    if not (isinstance(written, dict) and isinstance(known, dict) and known):
        return []
    problems = []
    for key, value in written.items():
        if key in known:
            problems += _unknown_keys(value, known[key], f"{prefix}{key}.")
        else:
            close = difflib.get_close_matches(key.lower(), known, n=1)
            problems.append(prefix + key + (f" (did you mean {close[0]}?)" if close else ""))
    return problems
