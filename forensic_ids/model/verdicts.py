"""A verdict for every flow of the questioned exhibits that are judged together."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from forensic_ids.flows.rows import Flags, Floats, Integers, Rows
from forensic_ids.model import features as matrix
from forensic_ids.model.boosters import Boosters
from forensic_ids.model.false_alarms import FalseAlarms
from forensic_ids.model.familiarity import Familiarity
from forensic_ids.model.records import (
    FLAG_ABOVE,
    MALICIOUS,
    NOT_FLAGGED,
    OUTSIDE_SCOPE,
    SCORE_SCHEMA,
    Agreement,
    Evaluation,
    Excess,
    Judgement,
    Reference,
)
from forensic_ids.model.scope import SAMPLE_FLOWS, Scope, Scored, fit_scopes, fold_of
from forensic_ids.model.settings import VerdictSettings
from forensic_ids.wording import counted

_VERDICTS = pa.array([NOT_FLAGGED, MALICIOUS, OUTSIDE_SCOPE])
_NOT_FLAGGED, _MALICIOUS, _OUTSIDE_SCOPE = range(3)


@dataclass(frozen=True)
class Model:
    detector: Boosters
    reference: Reference
    evaluation: Evaluation
    synthetic: Rows
    familiarity: Familiarity

    @property
    def columns(self) -> list[str]:
        return matrix.columns_of(self.reference.layout.features)

    def score(self, table: pa.Table | pa.RecordBatch, positions: Integers) -> Scored:
        layout = self.reference.layout
        values = matrix.fill(matrix.encode(table, layout), self.reference.medians)
        values = np.ascontiguousarray(values)
        scores = self.detector.scores(values)
        flagged = scores > FLAG_ABOVE
        classes, familiar = np.zeros(len(values), np.int64), np.ones(len(values), bool)
        classes[flagged] = self.detector.attack_classes(values[flagged])
        familiar[~flagged] = self.familiarity.admits(values[~flagged], scores[~flagged])
        rows, low = Rows(values, classes, layout), self.familiarity.is_low(scores)
        return Scored(rows, scores, familiar, low, fold_of(positions))


@dataclass(frozen=True)
class Questioned:
    """Flows marked `learned` taught the model, so they get no score and no verdict."""

    flows: Path
    learned: Flags

    @property
    def scored(self) -> int:
        return int((~self.learned).sum())


def scopes_of(
    exhibits: Sequence[Questioned], model: Model, settings: VerdictSettings, seed: int
) -> list[Scope]:
    random = np.random.default_rng(seed)
    rate = SAMPLE_FLOWS / max(sum(it.scored for it in exhibits), 1)
    samples = [
        np.flatnonzero((random.random(len(it.learned), np.float32) < rate) & ~it.learned)
        for it in exhibits
    ]
    table = pa.concat_tables(
        matrix.gather(it.flows, model.columns, at) for it, at in zip(exhibits, samples, strict=True)
    )
    sample, sizes = model.score(table, np.concatenate(samples)), list(map(len, samples))
    own = model.familiarity.own_foreignness
    return fit_scopes(sample, sizes, model.synthetic, own, settings, seed)


class Verdicts:
    """The verdicts on one exhibit. They are kept, since naming an attack waits for all flags."""

    def __init__(self, exhibit: Questioned, model: Model, scope: Scope) -> None:
        self.exhibit, self._model, self._scope = exhibit, model, scope
        flows = len(exhibit.learned)
        self._scores, self._verdicts = np.empty(flows, np.float32), np.empty(flows, np.int8)
        self._classes = np.empty(flows, np.int32)  # 0 unless the flow is malicious
        self._alike = np.empty(flows, bool)

    def decide(self) -> Iterator[tuple[int, pa.Array, Floats]]:
        """For each batch: its size, and the records and features of its malicious flows."""
        for place, batch in matrix.batches(self.exhibit.flows, ["record", *self._model.columns]):
            scored = self._model.score(batch, np.arange(place.start, place.stop))
            rows, (in_scope, self._alike[place]) = scored.rows, self._scope.check(scored)
            malicious = rows.is_attack & in_scope & ~self.exhibit.learned[place]
            self._scores[place] = scored.scores
            self._verdicts[place] = np.where(in_scope, rows.is_attack, _OUTSIDE_SCOPE)
            self._classes[place] = rows.classes * malicious
            yield len(batch), batch["record"].filter(malicious), rows.values[malicious]

    def flags(self, alike: bool = False) -> Integers:
        """By class: all, or only those that resemble the reference's rows of it."""
        chosen = (self._classes > 0) & (self._alike | (not alike))
        names = self._model.reference.layout.class_names
        return np.bincount(self._classes[chosen], minlength=len(names))

    def tables(self, weighed: "Weighed") -> Iterator[pa.RecordBatch]:
        names = pa.array(weighed.names, pa.string())
        for place, batch in matrix.batches(self.exhibit.flows, ["record"]):
            learned, classes = self.exhibit.learned[place], self._classes[place]
            false_shares = weighed.false_shares[classes].astype(np.float32)
            yield pa.record_batch(
                [
                    batch["record"],
                    pa.array(self._scores[place], mask=learned),
                    _VERDICTS.take(pa.array(self._verdicts[place], mask=learned)),
                    names.take(classes * self._alike[place]),
                    pa.array(learned),
                    pa.array(false_shares, mask=np.isnan(false_shares)),
                ],
                schema=SCORE_SCHEMA,
            )

    def judgement(self, weighed: "Weighed", others: int) -> Judgement:
        """`others` is the number of exhibits that were judged with this one."""
        scored, rates = self.exhibit.scored, weighed.false_alarms.rates
        cleared, malicious, outside = map(
            int, np.bincount(self._verdicts[~self.exhibit.learned], minlength=3)
        )
        named = {name: at for at, name in enumerate(weighed.names) if name}
        alike = self.flags(alike=True)
        types = {name: int(alike[at]) for name, at in named.items() if alike[at]}
        company = (
            "The scope was checked, and the flags were tested against false alarms, together with "
            f"{counted(others, 'other small exhibit')}."
        )
        return Judgement(
            flows=len(self._verdicts),
            learned=len(self._verdicts) - scored,
            malicious=malicious,
            not_flagged=cleared,
            outside_scope=outside,
            scope_notes=[company] * bool(others) + self._scope.notes,
            attack_types=types,
            unnamed=malicious - sum(types.values()),
            agreement=self._agreement(),
            excess=Excess(
                false_alarms=float(rates[0] * scored),
                false_alarms_by_type={it: float(rates[at] * scored) for it, at in named.items()},
                beyond=int(self.flags()[~np.isnan(weighed.false_shares)].sum()),
            ),
        )

    def _agreement(self) -> list[Agreement]:
        counts: Counter[tuple[str, int]] = Counter()
        for place, batch in matrix.batches(self.exhibit.flows, ["label"]):
            table = pa.table({"label": batch["label"], "verdict": self._verdicts[place]})
            grouped = table.filter(~self.exhibit.learned[place]).group_by(["label", "verdict"])
            for row in grouped.aggregate([([], "count_all")]).to_pylist():
                counts[row["label"], row["verdict"]] += row["count_all"]
        return [
            Agreement(it, *(counts[it, n] for n in (_MALICIOUS, _NOT_FLAGGED, _OUTSIDE_SCOPE)))
            for it in sorted({label for label, _ in counts if label})
        ]


@dataclass(frozen=True)
class Weighed:
    """The flags, weighed against the model's false alarms.

    For each class, `names` has its name if that may be given to a flow, and `false_shares` the
    share of its flags that could be false alarms.
    """

    false_alarms: FalseAlarms
    names: list[str | None]
    false_shares: Floats


def weigh(
    verdicts: Sequence[Verdicts], model: Model, settings: VerdictSettings, tests: int
) -> Weighed:
    flows, classes = sum(it.exhibit.scored for it in verdicts), model.reference.layout.class_names
    false_alarms = FalseAlarms.among(flows, model.evaluation, classes, tests)
    shares = false_alarms.shares_of(np.sum([it.flags() for it in verdicts], axis=0))
    alike = np.sum([it.flags(alike=True) for it in verdicts], axis=0)
    may_name = (alike > false_alarms.limits) & ~np.isnan(shares)
    nameable = model.evaluation.nameable(settings)
    names = [
        it if may and it in nameable else None for it, may in zip(classes, may_name, strict=True)
    ]
    return Weighed(false_alarms, names, shares)
