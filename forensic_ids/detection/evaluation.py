"""Error rates on real held-out rows."""

import numpy as np

from forensic_ids.detection.detector import Detector
from forensic_ids.detection.records import FLAG_ABOVE, Confusion, Rate, Scores
from forensic_ids.flows.rows import Flags, Rows


def measure(flagged: Flags, test: Rows, training_rows: int) -> Scores:
    cells = np.bincount(2 * test.is_attack + flagged, minlength=4)
    cleared, false_alarms, missed, caught = map(int, cells)
    errors = false_alarms + missed
    f1 = [2 * right / (2 * right + errors) if right else 0.0 for right in (cleared, caught)]
    support = [cleared + false_alarms, missed + caught]
    hits = np.bincount(test.classes[flagged], minlength=len(test.layout.class_names))
    by_class = zip(test.layout.class_names, hits, test.class_counts(), strict=True)
    return Scores(
        training_rows=training_rows,
        accuracy=1 - errors / len(test),
        precision=Rate.of(caught, caught + false_alarms).value,
        recall=Rate.of(caught, support[1]).value,
        f1_macro=sum(f1) / 2,
        f1_weighted=float(np.average(f1, weights=support)),
        confusion=Confusion(cleared, false_alarms, missed, caught),
        false_positive_rate=Rate.of(false_alarms, support[0]),
        false_negative_rate=Rate.of(missed, support[1]),
        recall_by_class={name: Rate.of(hit, rows) for name, hit, rows in list(by_class)[1:]},
    )


def type_precision(detector: Detector, test: Rows) -> dict[str, Rate]:
    """Both stages together: a benign row that is flagged and named counts against that name."""
    flagged = test.take(detector.scores(test.values) > FLAG_ABOVE)
    named = detector.attack_classes(flagged.values)
    return {
        name: Rate.of(np.sum(flagged.classes[named == number] == number), np.sum(named == number))
        for number, name in enumerate(test.layout.class_names)
        if number
    }
