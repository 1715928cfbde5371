"""Deciding what each column of a table is, and how its times and labels are to be read."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from forensic_ids.errors import DeclinedError, UsageError
from forensic_ids.flows.catalogue import is_known, unknown_key
from forensic_ids.flows.summary import ByteBasis, LeftOut, ReadOptions, SourceFeature
from forensic_ids.grouping import grouped
from forensic_ids.readers.arrays import Categories
from forensic_ids.readers.logs.dialects import DIALECTS, recognise
from forensic_ids.readers.logs.dialects import dialect as d
from forensic_ids.readers.logs.dialects.dialect import Dialect, Role
from forensic_ids.readers.logs.dialects.generic import (
    GENERIC,
    LABEL_NAMES,
    WEAK_LABEL_NAMES,
    date_and_time,
    guess_role,
    protocol_role,
)
from forensic_ids.readers.logs.dialects.zeek import ZEEK
from forensic_ids.readers.logs.dialects.zeek_logs import has_connections, logs_in
from forensic_ids.readers.logs.label_names import meaning_of
from forensic_ids.readers.logs.labels import LabelRule, Written, learn_rule
from forensic_ids.readers.logs.source import Chunk, Source, Storage, fold
from forensic_ids.readers.logs.times import Convention, check_statements, settle

IGNORED = d.unread("the examiner's column map leaves it out")

_TARGETS = {
    "ignore": IGNORED,
    "start": d.START,
    "date": d.DATE,
    "time_of_day": d.TIME_OF_DAY,
    "end": d.END,
    "src_ip": d.SRC_IP,
    "src_port": d.SRC_PORT,
    "dst_ip": d.DST_IP,
    "dst_port": d.DST_PORT,
    "protocol": d.PROTOCOL,
    "duration": d.number("duration", d.SECONDS),
    "duration_ms": d.number("duration", d.MILLISECONDS),
    "duration_us": d.number("duration"),
    "fwd_bytes": Role("number", "fwd_bytes", unknown_key("fwd_bytes")),
    "bwd_bytes": Role("number", "bwd_bytes", unknown_key("bwd_bytes")),
    "alerts": d.ALERTS,
    "label": d.LABEL,
}
_STORAGE: dict[str, Storage] = {
    "number": "number",
    "size": "number",
    "port": "number",
    "time": "text",
    "text": "text",
}
_BASES: tuple[ByteBasis, ...] = ("ip", "payload", "frame")


@dataclass(frozen=True)
class Plan:
    """Two passes over a file under equal plans give the same table."""

    dialect: Dialect
    roles: dict[str, Role]  # by the file's column name, in its order
    label_columns: tuple[str, ...]
    label_rule: LabelRule
    convention: Convention
    decimal_mark: str | None

    @cached_property
    def wanted(self) -> dict[str, Storage]:
        read = {name: role for name, role in self.roles.items() if role.kind != "unread"}
        return {name: _STORAGE.get(role.kind, "category") for name, role in read.items()}

    @cached_property
    def features(self) -> list[SourceFeature]:
        copied = [
            SourceFeature(key, name, role.scale, role.kind == "category" or key == "protocol_name")
            for name, role in self.roles.items()
            if (key := role.feature)
        ]
        held = {feature.key for feature in copied}
        derived = [key for key in self.dialect.derived_features if key not in held]
        return copied + [SourceFeature(key, key) for key in derived]

    @property
    def byte_basis(self) -> ByteBasis | None:
        if not self.dialect.byte_basis and self.feeds("fwd_bytes"):
            return None  # that column gives the counts, whatever other columns there are
        return next((b for b in (self.dialect.byte_basis, *_BASES) if self.bytes_key(b)), None)

    def key_for(self, base: str) -> str | None:
        """The first feature that is this one, with or without a tool's departure from it."""
        return self._keys.get(base)

    @cached_property
    def _keys(self) -> dict[str, str]:
        keys = (feature.key for feature in reversed(self.features))
        return {key.partition(".")[0]: key for key in keys if "repeated" not in key}

    def bytes_key(self, basis: ByteBasis | None, side: str = "fwd") -> str | None:
        return self.key_for(f"{side}_{basis}_bytes")

    def feeds(self, core: str) -> list[str]:
        return [name for name, role in self.roles.items() if role.core == core]

    def left_out(self, label_column: str | None, filled: set[str]) -> list[LeftOut]:
        found = {}
        for name, role in self.roles.items():
            exists = role.kind == "unread" or name in filled
            if exists and not role.feature and name != label_column:
                parent, dot, _ = name.partition(".")
                found[f"{parent}.*" if dot and role is d.UNUSED else name] = role.reason
        return [LeftOut(name, reason) for name, reason in found.items()]


def check_options(options: ReadOptions) -> None:
    """Refuse options that are wrong whatever the file."""
    check_statements(options)
    if options.dialect and options.dialect not in DIALECTS:
        raise UsageError(
            f"{options.dialect!r} is not a known dialect. Choose from {', '.join(DIALECTS)}."
        )
    if options.sampling_rate < 1:
        raise UsageError("The sampling rate is the N of “1 in N”, so it is at least 1.")
    if not abs(options.clock_offset) < 4e9:
        raise UsageError("The clock offset must be a number of seconds, below 4,000,000,000.")
    for column, target in options.columns.items():
        if target not in _TARGETS and not is_known(target):
            raise UsageError(
                f"The column map sends {column!r} to {target!r}, which is neither a feature of "
                f"the catalogue nor one of {', '.join(_TARGETS)}."
            )


def family_of(names: list[str], options: ReadOptions) -> Dialect:
    """No statement makes flows of a log of content, whose fields can hold passwords."""
    found = recognise(names)
    has_content = found is ZEEK and (logs_in(names) or not has_connections(names))
    return DIALECTS[options.dialect] if options.dialect and not has_content else found or GENERIC


def make_plan(
    source: Source,
    sample: Chunk,
    options: ReadOptions,
    clues: frozenset[str],
    labels: Mapping[Written, int],
) -> Plan:
    dialect = family_of(source.names, options)
    if dialect.refine:
        dialect = dialect.refine(source.names, clues)
    if dialect.ties and options.content:
        columns, details = {**dialect.columns, **dialect.ties.columns}, dialect.ties.details
        dialect = replace(dialect, columns=columns, details=(*dialect.details, *details))
    stated = {fold(name) or name: target for name, target in options.columns.items()}
    label_columns = _label_columns(source.names, sample, dialect, stated, options)
    roles: dict[str, Role] = {}
    holders: dict[str, str] = {}
    for name in sorted(source.names, key=lambda name: (fold(name) or name) not in stated):
        if name in label_columns:
            role = d.LABEL
        elif target := stated.get(fold(name) or name):
            role = _TARGETS.get(target) or d.number(target)
        elif listed := dialect.columns.get(dialect.canonical(name)):
            is_guess = dialect is GENERIC and listed is d.PROTOCOL_NAME
            role = protocol_role(name, sample.columns.get(name)) if is_guess else listed
        elif _is_label_name(name, sample):
            role = d.SECOND_LABEL
        else:
            role = dialect.others or guess_role(name, sample.columns.get(name), source.decimal_mark)
        roles[name] = _unless_repeated(name, role, holders)
    if dialect is GENERIC:
        roles |= date_and_time(roles, sample.columns)
    return Plan(
        dialect,
        {name: roles[name] for name in source.names},
        label_columns,
        learn_rule(
            [row for row in labels if len(row) == len(label_columns)], len(label_columns), options
        ),
        settle(clues, options, dialect.twelve_hour_clock)[0],
        source.decimal_mark or dialect.decimal_mark,
    )


def _unless_repeated(name: str, role: Role, holders: dict[str, str]) -> Role:
    """Only addresses may come from two columns: one for IPv4 and one for IPv6."""
    place = role.core or role.feature
    if not place or role.kind == "address" or holders.setdefault(place, name) == name:
        return role
    if place.startswith(unknown_key("")):
        return _unless_repeated(name, replace(role, feature=f"{place} again"), holders)
    return d.unread(f"it repeats the column {holders[place]}")


def _is_label_name(name: str, sample: Chunk) -> bool:
    if fold(name) not in WEAK_LABEL_NAMES or name not in sample.columns:
        return fold(name) in LABEL_NAMES
    if fold(name) in ("type", "category") and not _has_words(name, sample):
        return False
    values = [value or "" for value in Categories.of(sample.columns[name]).values[:200]]
    return any(meaning_of(value).kind in ("benign", "attack") for value in values)


def _label_columns(
    names: list[str], sample: Chunk, dialect: Dialect, stated: dict[str, str], options: ReadOptions
) -> tuple[str, ...]:
    if chosen := options.label_column:
        found = [name for name in names if name == chosen.strip()]
        found = found or [name for name in names if fold(name) == fold(chosen)]
        if not found and dialect.others is None:
            raise DeclinedError(
                f"It has no column {chosen!r}, which --label-column names. "
                f"Its columns are {_some(names)}."
            )
        return tuple(found[:1])
    if mapped := [name for name in names if stated.get(fold(name)) == "label"]:
        return tuple(mapped)
    free = [name for name in names if fold(name) not in stated]
    listed = [name for name in free if dialect.columns.get(dialect.canonical(name)) == d.LABEL]
    free = [name for name in free if dialect.canonical(name) not in dialect.columns]
    named = [name for name in free if _is_label_name(name, sample)]
    # A 0 in a column that is merely called "type" or "class" does not outvote the label column.
    if any(fold(name) not in WEAK_LABEL_NAMES for name in named):
        named = [n for n in named if fold(n) not in WEAK_LABEL_NAMES or _has_words(n, sample)]
    return (*sorted(named, key=lambda name: LABEL_NAMES.index(fold(name))), *listed)


def _has_words(name: str, sample: Chunk) -> bool:
    values = Categories.of(sample.columns[name]).values if name in sample.columns else []
    return any(value and value[0].isalpha() for value in values)


def _some(names: list[str]) -> str:
    shown = [name[:30] for name in (names if len(names) <= 12 else [*names[:8], "…", *names[-3:]])]
    return ", ".join(shown)


def match_header(cells: list[str], plan: Plan) -> list[str] | None:
    """The plan's names for the columns of a header that was found in mid-file."""
    known = grouped((plan.dialect.canonical(name), name) for name in plan.roles)
    found = recognise(cells)
    if not found and 2 * sum(plan.dialect.canonical(cell) in known for cell in cells) <= len(cells):
        return None
    if found is not recognise(list(plan.roles)):
        return []
    return [(known.get(plan.dialect.canonical(cell)) or [cell]).pop(0) for cell in cells]
