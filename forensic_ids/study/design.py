"""Which parts of the study a reference allows."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from forensic_ids.flows.rows import Flags, Rows
from forensic_ids.study import shifts
from forensic_ids.study.records import UNDER_SAMPLING, Design, Omission, StudiedClass, Treatment
from forensic_ids.study.settings import StudySettings
from forensic_ids.study.splits import first_copies, testable

_NEW_ATTACK, _BY_EXHIBIT = "leaving an attack class out", "leaving an exhibit out"


def design_study(
    rows: Rows,
    sample: Rows,
    origins: pa.Table,
    one_clock: bool,
    rare_share: float,
    most_left_out: int,
    seed: int,
) -> Design:
    """`one_clock` says that the times of all the exhibits can be compared."""
    names, tested = rows.layout.class_names, sample.take(testable(sample)).class_counts()
    distinct, studied = (it.take(first_copies(it)).class_counts() for it in (rows, sample))
    attacks = [int(at) + 1 for at in np.argsort(-distinct[1:], kind="stable") if studied[at + 1]]
    omitted = []

    def allowed(among: Rows, tests: Iterable[tuple[str, Flags]]) -> Iterator[str]:
        for subject, is_test in tests:
            if reason := shifts.obstacle(among, is_test):
                omitted.append(Omission(f"leaving {subject} out of training", reason))
            else:
                yield subject

    def largest(part: str, count: int) -> slice:
        if count > most_left_out:
            rest = f"{part}, for the smallest {count - most_left_out} of {count}"
            omitted.append(Omission(rest, f"the setting most_left_out is {most_left_out}"))
        return slice(most_left_out)

    if repeated := int(studied.sum() - tested.sum()):
        part = f"testing {repeated:,} of the distinct rows in the folds"
        omitted.append(Omission(part, "a row that dominates its class always stays in training"))

    rare = sorted(at for at in attacks if tested[at] and distinct[at] < rare_share * distinct.sum())
    if not rare:
        reason = f"no attack class that can be tested has under {rare_share * 100:g}% of the rows"
        omitted.append(Omission("growing rare classes", reason))

    left_out = []
    if len(attacks) < 2:
        part = f"the multi-class task, and {_NEW_ATTACK}"
        omitted.append(Omission(part, "the reference has only one attack class"))
    else:
        chosen = sorted(attacks[largest(_NEW_ATTACK, len(attacks))])
        tests = ((names[at], shifts.of_class(sample, at, seed)) for at in chosen)
        left_out = [names.index(name) for name in allowed(sample, tests)]

    exhibits = []
    known, sizes = np.unique(origins["evidence"].to_numpy().astype(str), return_counts=True)
    if len(known) < 2:
        omitted.append(Omission(_BY_EXHIBIT, "all the distinct rows come from one exhibit"))
    else:
        held = np.sort(known[np.argsort(-sizes, kind="stable")][largest(_BY_EXHIBIT, len(known))])
        tests = ((it, shifts.of_exhibit(origins, it)) for it in held.tolist())
        exhibits = list(allowed(rows, tests))

    if timeless := _timeless(rows, origins, one_clock):
        omitted.append(Omission("the split by time", timeless))
    classes = list(map(StudiedClass, names, distinct.tolist(), studied.tolist()))
    return Design(rows.layout.features, classes, rare, left_out, exhibits, not timeless, omitted)


def _timeless(rows: Rows, origins: pa.Table, one_clock: bool) -> str | None:
    if origins["clock"].null_count == len(rows):
        return "the reference has no times"
    if not one_clock:
        return "the exhibits' times are not all known in UTC, so they cannot be put in one order"
    return shifts.obstacle(*shifts.latest(rows, origins))


def treatments_of(size: StudySettings, generator: str) -> list[Treatment]:
    """None; the case's generator at every ratio; the baselines at the largest; all to the count."""
    ratios, treatments = sorted(set(size.ratios)), [Treatment()]
    for method in dict.fromkeys((generator, *size.baselines)):
        if method == UNDER_SAMPLING:
            treatments.append(Treatment(method))
        else:
            own = ratios if method == generator else ratios[-1:]
            treatments += [Treatment(method, percent=percent) for percent in own]
            treatments.append(Treatment(method, count=size.grow_to))
    return treatments
