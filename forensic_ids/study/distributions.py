"""One feature's real and synthetic distributions, side by side."""

import numpy as np
from scipy import stats

from forensic_ids.flows.rows import Floats
from forensic_ids.study.fidelity_records import BestFit, FeatureFidelity, MainFeature, Summary
from forensic_ids.synthesis.audit.fidelity import ks_distance

_BINS = 30
_LEVELS = np.arange(1, 100) / 100


def signed_log(values: Floats) -> Floats:
    logged: Floats = np.sign(values) * np.log1p(np.abs(values))
    return logged


def compare_feature(feature: str, real: Floats, made: Floats) -> FeatureFidelity:
    """The two samples are of one size."""
    moved = float(np.abs(np.sort(real) - np.sort(made)).mean())
    scaled = moved / float(real.std()) if np.ptp(real) else None
    return FeatureFidelity(
        feature, summarize(real), summarize(made), ks_distance(real, made), moved, scaled
    )


def summarize(values: Floats) -> Summary:
    q1, median, q3 = np.quantile(values, [0.25, 0.5, 0.75])
    inside = values[(values >= q1 - 1.5 * (q3 - q1)) & (values <= q3 + 1.5 * (q3 - q1))]
    skewness = kurtosis = None
    if np.ptp(values):
        scores = (values - values.mean()) / values.std()
        squares = scores * scores
        skewness, kurtosis = float((squares * scores).mean()), float((squares**2).mean() - 3)
    box = (values.min(), inside.min(), q1, median, q3, inside.max(), values.max())
    minimum, low, q1, median, q3, high, maximum = map(float, box)
    return Summary(
        *(float(values.mean()), float(values.std()), skewness, kurtosis),
        *(minimum, low, q1, median, q3, high, maximum),
        outlier_share=1 - len(inside) / len(values),
    )


def describe_main(feature: str, real: Floats, made: Floats) -> MainFeature:
    edges = np.histogram_bin_edges(signed_log(np.concatenate([real, made])), _BINS)
    real_shares, made_shares = (
        np.histogram(signed_log(values), edges)[0] / len(values) for values in (real, made)
    )
    return MainFeature(
        feature,
        [float(f"{edge:.6g}") for edge in np.sign(edges) * np.expm1(np.abs(edges))],
        real_shares.tolist(),
        made_shares.tolist(),
        np.quantile(real, _LEVELS).tolist(),
        np.quantile(made, _LEVELS).tolist(),
        best_fit(real),
        best_fit(made),
    )


def best_fit(values: Floats) -> BestFit | None:
    """Each family is fitted in closed form, from its moments or those of the logarithms."""
    if not np.ptp(values):
        return None
    low, mean, std = values.min(), values.mean(), values.std()
    origin = 0 if low > 0 else low - 1
    logs = np.log(np.maximum(values - origin, np.finfo(float).tiny))
    above, shifted = mean - low, mean - origin
    weibull_shape = np.pi / (np.sqrt(6) * max(logs.std(), 1e-9))
    families = {
        "normal": (stats.norm, {"loc": mean, "scale": std}),
        "uniform": (stats.uniform, {"loc": low, "scale": np.ptp(values)}),
        "exponential": (stats.expon, {"loc": low, "scale": above}),
        "gamma": (
            stats.gamma,
            {"a": (shifted / std) ** 2, "loc": origin, "scale": std**2 / shifted},
        ),
        "log-normal": (
            stats.lognorm,
            {"s": logs.std(), "loc": origin, "scale": np.exp(logs.mean())},
        ),
        "Weibull": (
            stats.weibull_min,
            {
                "c": weibull_shape,
                "loc": origin,
                "scale": np.exp(logs.mean() + np.euler_gamma / weibull_shape),
            },
        ),
    }
    ordered, steps = np.sort(values), np.arange(len(values) + 1) / len(values)
    fits = []
    for name, (family, parameters) in families.items():
        with np.errstate(all="ignore"):
            expected = family.cdf(ordered, **parameters)
        ks = np.maximum(steps[1:] - expected, expected - steps[:-1]).max()
        if np.isfinite(ks):
            written = {key: float(f"{value:.6g}") for key, value in parameters.items()}
            fits.append(BestFit(name, written, round(float(ks), 6)))
    return min(fits, key=lambda fit: fit.ks)
