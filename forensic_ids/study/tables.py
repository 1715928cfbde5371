"""A validation study as pandas tables."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from forensic_ids.documents import to_plain
from forensic_ids.study.records import FALSE_ALARM_RATES, RECALLS
from forensic_ids.study.result import StudyResult


def tables(result: StudyResult) -> dict[str, pd.DataFrame]:
    """A nested field becomes columns such as `f1_macro_mean` and `f1_macro_deviation`."""
    study = to_plain(result.study)
    performance, run = study["performance"], ("classifier", "task", "scenario")
    curved = [({key: it[key] for key in run}, it["curves"]) for it in performance if it["curves"]]
    return {
        "performance": _flat(performance, "classes", "curves"),
        "classes": _by_class(performance, *run),
        "roc": _flat(
            {**names, "false_alarm_rate": rate, "recall": recall}
            for names, curves in curved
            for rate, recall in zip(FALSE_ALARM_RATES, curves["recall"], strict=True)
        ),
        "precision_recall": _flat(
            {**names, "recall": recall, "precision": precision}
            for names, curves in curved
            for recall, precision in zip(RECALLS, curves["precision"], strict=True)
        ),
        "growth": _flat(study["growth"], "classes"),
        "growth_classes": _by_class(study["growth"], "treatment"),
        "sample_counts": _by_class(study["sample_counts"], "count", "grown_to"),
        "new_attacks": _flat(study["new_attacks"]),
        "by_time": _flat(filter(None, [study["by_time"]])),
        "by_exhibit": _flat(study["by_exhibit"]),
        "importance": _flat(
            {"classifier": it.classifier, "feature": key, "real": real, "synthetic": synthetic}
            for it in result.study.reliance
            for key, real, synthetic in zip(
                result.study.design.features, it.real, it.synthetic, strict=True
            )
        ),
        "shap_agreement": _flat(study["shap_agreement"]),
        "generators": _flat(study["generators"]),
        "fidelity": _flat(to_plain(result.fidelity.features)),
        "privacy": _flat(to_plain(result.privacy.classes)),
    }


def _by_class(records: list[dict[str, Any]], *keys: str) -> pd.DataFrame:
    return _flat(
        {**{key: it[key] for key in keys}, **each} for it in records for each in it["classes"]
    )


def _flat(records: Iterable[dict[str, Any]], *without: str) -> pd.DataFrame:
    kept = [{key: value for key, value in it.items() if key not in without} for it in records]
    frame = pd.json_normalize(kept, sep="_")
    # A nested field that is null in some rows also leaves an empty column under its own name.
    nested = {key for it in kept for key, value in it.items() if isinstance(value, dict)}
    return frame.drop(columns=[name for name in frame.columns if name in nested])
