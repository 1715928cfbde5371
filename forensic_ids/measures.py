"""The statistics that the model, the study and the privacy audit have in common."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[Any]


def places_among(scores: Numbers, others: Numbers) -> Numbers:
    """For each score, how many of the others lie below it. An equal one counts as a half."""
    others = np.sort(others)
    return (np.searchsorted(others, scores, "left") + np.searchsorted(others, scores, "right")) / 2


def auc(scores: Numbers, others: Numbers) -> float | None:
    """The chance that one of the scores exceeds one of the others."""
    pairs = len(scores) * len(others)
    return float(places_among(scores, others).sum()) / pairs if pairs else None


def cosine(first: Numbers, second: Numbers) -> float | None:
    lengths = np.sqrt((first**2).sum() * (second**2).sum())
    return float((first * second).sum() / lengths) if lengths else None


def spearman(first: Numbers, second: Numbers) -> float | None:
    return cosine(*(places_among(each, each) - len(each) / 2 for each in (first, second)))


def f1(right: int, rows: int, named: int) -> float | None:
    """Of a class with so many `rows`, when so many rows were `named` as it."""
    return 2 * right / (rows + named) if rows + named else None
