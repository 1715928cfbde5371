"""A verdict for every flow of one questioned exhibit."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from forensic_ids.flows.rows import Flags, Floats, Rows
from forensic_ids.model import features as matrix
from forensic_ids.model.boosters import Boosters
from forensic_ids.model.records import (
    FLAG_ABOVE,
    MALICIOUS,
    NOT_FLAGGED,
    OUTSIDE_SCOPE,
    SCORE_SCHEMA,
    Agreement,
    Evaluation,
    Judgement,
    Reference,
)
from forensic_ids.model.scope import SAMPLE_FLOWS, fit_scope, fold_of
from forensic_ids.model.settings import VerdictSettings

_VERDICTS = pa.array([NOT_FLAGGED, MALICIOUS, OUTSIDE_SCOPE])


@dataclass(frozen=True)
class Model:
    detector: Boosters
    reference: Reference
    evaluation: Evaluation
    synthetic: Rows

    def predict(self, table: pa.Table | pa.RecordBatch) -> tuple[Floats, Rows]:
        """Each flow's score, and its features under the class that the model gives it."""
        layout = self.reference.layout
        values = matrix.fill(matrix.encode(table, layout), self.reference.medians)
        values = np.ascontiguousarray(values)
        scores = self.detector.scores(values)
        classes = np.zeros(len(values), np.int64)
        flagged = scores > FLAG_ABOVE
        classes[flagged] = self.detector.attack_classes(values[flagged])
        return scores, Rows(values, classes, layout)


@dataclass(frozen=True)
class Judged:
    """One batch: its rows of the scores table, and the features of its malicious flows."""

    scores: pa.RecordBatch
    malicious_records: pa.Array
    malicious_values: Floats


class Judge:
    """Flows marked `learned` taught the model, so they get no score and no verdict."""

    def __init__(
        self, flows: Path, learned: Flags, model: Model, settings: VerdictSettings, seed: int
    ) -> None:
        self._flows, self._learned, self._model = flows, learned, model
        self._columns = matrix.columns_of(model.reference.layout.features)
        rate = SAMPLE_FLOWS / max(len(learned) - learned.sum(), 1)
        drawn = np.random.default_rng(seed).random(len(learned), np.float32) < rate
        sample = np.flatnonzero(drawn & ~learned)
        _, predicted = model.predict(matrix.gather(flows, self._columns, sample))
        self._scope = fit_scope(predicted, fold_of(sample), model.synthetic, settings, seed)
        nameable = model.evaluation.nameable(settings)
        names = model.reference.layout.class_names
        self._names = pa.array([name if name in nameable else None for name in names], pa.string())
        self._counts: Counter[tuple[str | None, str | None, str | None]] = Counter()

    def batches(self) -> Iterator[Judged]:
        for place, batch in matrix.batches(self._flows, ["record", "label", *self._columns]):
            scores, predicted = self._model.predict(batch)
            learned = self._learned[place]
            folds = fold_of(np.arange(place.start, place.stop))
            in_scope, alike = self._scope.check(predicted, folds)
            malicious = predicted.is_attack & in_scope & ~learned
            verdict = pa.array(np.where(in_scope, predicted.is_attack, 2), mask=learned)
            table = pa.record_batch(
                [
                    batch["record"],
                    pa.array(scores.astype(np.float32), mask=learned),
                    _VERDICTS.take(verdict),
                    self._names.take(pa.array(predicted.classes, mask=~(malicious & alike))),
                    pa.array(learned),
                ],
                schema=SCORE_SCHEMA,
            )
            self._count(pa.table(table).append_column("label", batch["label"]))
            yield Judged(table, batch["record"].filter(malicious), predicted.values[malicious])

    def _count(self, table: pa.Table) -> None:
        keys = ["verdict", "attack_type", "label"]
        for row in table.group_by(keys).aggregate([([], "count_all")]).to_pylist():
            self._counts[row["verdict"], row["attack_type"], row["label"]] += row["count_all"]

    def judgement(self) -> Judgement:
        """The totals, once `batches` is exhausted."""
        verdicts: Counter[str | None] = Counter()
        types: Counter[str] = Counter()
        by_label: dict[str, Counter[str]] = {}
        for (verdict, name, label), count in self._counts.items():
            verdicts[verdict] += count
            if name:
                types[name] += count
            if label and verdict:
                by_label.setdefault(label, Counter())[verdict] += count
        return Judgement(
            flows=len(self._learned),
            learned=verdicts[None],
            malicious=verdicts[MALICIOUS],
            not_flagged=verdicts[NOT_FLAGGED],
            outside_scope=verdicts[OUTSIDE_SCOPE],
            scope_notes=self._scope.notes,
            attack_types=dict(sorted(types.items())),
            unnamed=verdicts[MALICIOUS] - types.total(),
            agreement=[
                Agreement(label, counts[MALICIOUS], counts[NOT_FLAGGED], counts[OUTSIDE_SCOPE])
                for label, counts in sorted(by_label.items())
            ],
        )
