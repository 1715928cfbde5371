"""SHAP values in words, from a flow's own values."""

import math

import numpy as np

from forensic_ids.flows.catalogue import describe
from forensic_ids.flows.meanings.feature import Feature
from forensic_ids.flows.rows import Floats
from forensic_ids.model.explanation.records import SHAP_UNIT, Contribution, FlowExplanation
from forensic_ids.model.records import BenignRange, Reference

LEADING_FEATURES = 8
_SHORTCUT_SHARE = 0.15
_CODES = ("dst_port", "protocol")  # numbers that name a thing, so that no range applies


def explain_flow(
    values: Floats, shap: Floats, base: float, reference: Reference
) -> FlowExplanation:
    """`values` are the flow's own, NaN where the source gives none."""
    leading = [at for at in np.argsort(-np.abs(shap), kind="stable")[:LEADING_FEATURES] if shap[at]]
    margin = base + float(shap.sum())
    features = [describe(key) for key in reference.layout.features]
    towards = np.maximum(shap * math.copysign(1, margin), 0)
    return FlowExplanation(
        score=1 / (1 + math.exp(-margin)),
        base=base,
        margin=margin,
        contributions=[
            _contribution(features[at], values[at], float(shap[at]), reference, at)
            for at in leading
        ],
        rest=float(shap.sum() - shap[leading].sum()),
        rest_features=len(shap) - len(leading),
        cautions=[
            f"{push / towards.sum():.0%} of the push towards this result comes from a known "
            f"shortcut, the {feature.name}. {feature.shortcut}"
            for feature, push in zip(features, towards, strict=True)
            if feature.shortcut and push > _SHORTCUT_SHARE * towards.sum()
        ],
    )


def quantity(value: float, unit: str) -> str:
    if unit == "microseconds":
        for size, name in ((1e6, "s"), (1e3, "ms"), (1, "µs")):
            if abs(value) >= size or size == 1:
                return f"{_number(value / size)} {name}"
    if value == 1 and unit.isalpha():
        unit = unit.removesuffix("s")
    return f"{_number(value)} {unit}".rstrip()


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def _contribution(
    feature: Feature, value: float, shap: float, reference: Reference, position: int
) -> Contribution:
    usual, known = reference.benign_ranges[position], reference.layout.categories.get(feature.key)
    is_flag = feature.family == "flags" and not feature.unit
    is_code = known is not None or feature.key in _CODES or is_flag

    def written(number: float) -> str:
        if known is not None:
            return (known[int(number)] or "blank") if number < len(known) else "a new value"
        if is_flag and "first_packet" in feature.key:
            return "set" if number else "not set"
        if is_code:
            return f"{number:.0f}"
        return quantity(number, "" if feature.name.startswith("number of") else feature.unit)

    span = ""
    if usual and not is_code:
        low, high = written(usual.low), written(usual.high)
        span = low if low == high else f"{low} to {high}"
    if math.isnan(value):
        text = "not given"
        fact = f"not given, so the model used the median, {written(reference.medians[position])}"
    else:
        text = written(value)
        fact = text + (f", {_against(value, usual)} ({span})" if usual and span else "")
    direction = "towards attack" if shap > 0 else "towards benign"
    return Contribution(
        feature=feature.key,
        name=feature.name,
        value=text,
        benign_range=span,
        shap=shap,
        sentence=f"{feature.name[:1].upper()}{feature.name[1:]}: {fact}. "
        f"This moved the output {abs(shap):.2f} {SHAP_UNIT} {direction}.",
        indicator=feature.indicator if shap > 0 else None,
    )


def _against(value: float, usual: BenignRange) -> str:
    side = "below" if value < usual.low else "above" if value > usual.high else "within"
    return f"{side} the benign range"
