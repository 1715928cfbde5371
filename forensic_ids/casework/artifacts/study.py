"""The artifacts of a study. Each of its steps writes `result.json`."""

from forensic_ids.custody.artifacts import Artifact, Opaque, one_each, single
from forensic_ids.study.fidelity_records import FidelityStudy
from forensic_ids.study.records import (
    Canaries,
    Design,
    GeneratorTrial,
    Reliance,
    ShapAgreement,
    Shift,
    Study,
)
from forensic_ids.study.runs import CountRun, GrowthRun, Run

RESULT = "result.json"

DESIGN = single("design.json", Design)
STUDY_ROWS = single("rows.parquet", Opaque)
STUDY = single("study.json", Study)

FOLD_RUNS = one_each("fold", RESULT, list[Run])
GROWTH_RUNS = one_each("growth", RESULT, list[GrowthRun])
COUNT_RUNS = one_each("counts", RESULT, list[CountRun])
CLASS_SHIFT = one_each("class", RESULT, Shift)
EXHIBIT_SHIFT = one_each("by-exhibit", RESULT, Shift)
TIME_SHIFT = one_each("time", RESULT, Shift).of("latest")
GENERATOR_TRIAL = one_each("generator", RESULT, GeneratorTrial)
RELIANCE = one_each("reliance", RESULT, list[Reliance]).of("all")
SHAP_AGREEMENT = one_each("shap", RESULT, list[ShapAgreement]).of("all")
FULL_FIDELITY = Artifact(RESULT, FidelityStudy, "fidelity-study.json")
CANARIES = Artifact(RESULT, Canaries, "canaries.json")
