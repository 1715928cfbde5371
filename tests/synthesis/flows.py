"""Rows worked out from made-up packets, so that their arithmetic is true by construction."""

from functools import cache

import numpy as np

from forensic_ids.flows.rows import Layout, Rows

CLASSES = ["benign", "scan", "upload"]
SERVICES = ["dns", "http", "ssh", "tls"]


def _series(name, values):
    values = np.asarray(values, float) if len(values) else np.zeros(1)
    return {
        f"{name}_min": values.min(),
        f"{name}_max": values.max(),
        f"{name}_mean": values.mean(),
        f"{name}_std": values.std(ddof=1) if len(values) > 1 else 0,
    }


def _flow(kind, random):
    sent = random.integers(*[(1, 12), (1, 4), (8, 30)][kind])
    answered = random.integers(*[(1, 12), (1, 3), (1, 4)][kind])
    out = random.integers(*[(30, 700), (0, 60), (400, 1460)][kind], size=sent)
    back = random.integers(0, [1460, 40, 80][kind], size=answered)
    gaps = np.ceil(random.lognormal([9, 5, 8][kind], 1.5, sent + answered - 1))
    return {
        "service": random.choice([0, 3] if kind == 0 else [1, 3]),
        "duration": gaps.sum(),
        "fwd_packets": sent,
        "bwd_packets": answered,
        "fwd_payload_bytes": out.sum(),
        "bwd_payload_bytes": back.sum(),
        "payload_bytes_per_s": (out.sum() + back.sum()) / gaps.sum() * 1e6,
        **_series("fwd_payload", out),
        **_series("bwd_payload", back),
        **_series("gap", gaps),
    }


@cache
def flows(counts=(1500, 700, 300), seed=0):
    random = np.random.default_rng(seed)
    classes = np.repeat(np.arange(len(counts)), counts)
    records = [_flow(kind, random) for kind in classes]
    values = np.array([list(record.values()) for record in records], float)
    return Rows(values, classes, Layout(list(records[0]), CLASSES, {"service": SERVICES}))


def table(classes=None, **columns):
    values = np.column_stack(list(columns.values())).astype(float)
    classes = np.arange(len(values)) % 2 if classes is None else np.asarray(classes)
    return Rows(values, classes, Layout(list(columns), CLASSES[: classes.max() + 1], {}))


def named(rows):
    return dict(zip(rows.layout.features, rows.values.T, strict=True))
