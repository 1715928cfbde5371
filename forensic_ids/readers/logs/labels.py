"""From the label columns of a table to one class for each flow."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from forensic_ids.errors import DeclinedError
from forensic_ids.flows.summary import LabelCount, ReadOptions
from forensic_ids.flows.table import BENIGN
from forensic_ids.readers.logs.label_names import ATTACK, Meaning, meaning_of, same_label

Written = tuple[str, ...]
"""A row's cells in the label columns, the most specific column first."""

MAX_LABELS = 10_000


@dataclass(frozen=True)
class LabelRule:
    """What had to be learnt from the whole file."""

    usable: tuple[bool, ...]  # for each column: does anything in it speak of attack or benign?
    unknown_is_attack: tuple[bool, ...]  # for each column: has it a benign value to differ from?


@dataclass(frozen=True)
class RowLabel:
    as_written: str
    name: str | None
    doubt: str | None = None


def check_variety(seen: Mapping[Written, int], columns: Sequence[str]) -> None:
    if len(seen) > MAX_LABELS:
        raise DeclinedError(
            f"Its label column ({', '.join(columns)}) holds over {MAX_LABELS:,} different values, "
            "which is too many for classes. Name another column with --label-column, or map this "
            'one to "ignore".'
        )


def _meaning(written: str, options: ReadOptions) -> Meaning:
    for text, name in options.label_map.items():
        if same_label(text, written):
            if not name:
                return Meaning("unlabelled", None)
            is_benign = meaning_of(name).kind == "benign"
            return Meaning("benign", BENIGN) if is_benign else Meaning("attack", name)
    if any(same_label(text, written) for text in options.benign_labels):
        return Meaning("benign", BENIGN)
    meaning = meaning_of(written)
    if same_label(written, "0") and any(same_label(t, "1") for t in options.benign_labels):
        return Meaning("attack", ATTACK)
    return meaning


def learn_rule(seen: Sequence[Written], width: int, options: ReadOptions) -> LabelRule:
    usable, contrast = [], []
    for column in range(width):
        meanings = {_meaning(text, options) for text in {written[column] for written in seen}}
        kinds = {meaning.kind for meaning in meanings}
        has_benign = "benign" in kinds or (width == 1 and bool(options.benign_labels))
        # Among other numbers and with no 0, a 1 may as well be the benign class.
        numbered = any((meaning.name or "").startswith("Class ") for meaning in meanings)
        usable.append(has_benign or ("attack" in kinds and not numbered))
        contrast.append(has_benign)
    return LabelRule(tuple(usable), tuple(contrast))


def judge(written: Written, rule: LabelRule, options: ReadOptions) -> RowLabel:
    cells = [(text, _meaning(text, options)) for text in written]
    if stated := [c for c in cells if any(same_label(c[0], t) for t in options.label_map)]:
        return RowLabel(stated[0][0], stated[0][1].name)
    usable = [cell for cell, is_usable in zip(cells, rule.usable, strict=True) if is_usable]
    benign = [text for text, meaning in usable if meaning.kind == "benign"]
    attack = any(meaning.kind == "attack" for _, meaning in usable)
    if benign and attack:
        return RowLabel(" / ".join(written), None, "conflict")
    if benign:
        return RowLabel(benign[0], BENIGN)
    named = [
        (text, meaning)
        for (text, meaning), contrast in zip(cells, rule.unknown_is_attack, strict=True)
        if meaning.name not in (None, BENIGN) and (attack or contrast)
    ]
    if named:
        text, meaning = min(named, key=lambda cell: cell[1].name == ATTACK)
        return RowLabel(text, meaning.name)
    unknown = [text for text, meaning in cells if meaning.name]
    return RowLabel(unknown[0], None, "unknown") if unknown else RowLabel(written[-1], None)


def account(
    seen: Mapping[Written, int], columns: Sequence[str], rule: LabelRule, options: ReadOptions
) -> tuple[str | None, list[LabelCount], list[str]]:
    """The column that names the classes, the map from labels to classes, and notes."""
    counts: Counter[tuple[str, str | None]] = Counter()
    doubts: Counter[str | None] = Counter()
    naming = []
    for written, flows in seen.items():
        label = judge(written, rule, options)
        counts[label.as_written, label.name] += flows
        doubts[label.doubt] += flows
        if label.name:
            naming.append((label.name == BENIGN, written.index(label.as_written)))
    notes = []
    if doubts["conflict"]:
        notes.append(
            f"Flows that one label column calls benign and another an attack "
            f"({doubts['conflict']:,}) count as unlabelled. Choose a column with --label-column."
        )
    if doubts["unknown"]:
        notes.append(
            f"Flows whose label is not a known attack name ({doubts['unknown']:,}) count as "
            "unlabelled, because no label in the file is known to mean benign. State the benign "
            "one with --benign-label; all others then count as attacks."
        )
    if any(name and text.lower().endswith("attempted") for text, name in counts):
        notes.append("Flows labelled as an attempted attack are counted in that attack's class.")
    ordered = sorted(counts.items(), key=lambda item: (-item[1], item[0][0], item[0][1] or ""))
    labels = [LabelCount(text, name, flows) for (text, name), flows in ordered]
    return (columns[min(naming, default=(False, 0))[1]] if columns else None), labels, notes
