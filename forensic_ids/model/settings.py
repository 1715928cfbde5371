"""The model's settings, as they stand in case.toml."""

from typing import Annotated

import msgspec

Share = Annotated[float, msgspec.Meta(gt=0, lt=1)]
Count = Annotated[int, msgspec.Meta(ge=1)]


class ReferenceSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    test_share: Annotated[float, msgspec.Meta(ge=0.05, le=0.5)] = 0.2
    max_rows: Annotated[int, msgspec.Meta(ge=1000)] = 200_000
    leave_out: tuple[str, ...] = ()
    text_columns: tuple[str, ...] = ()


class DetectorSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    trees: Annotated[int, msgspec.Meta(ge=1, le=2000)] = 100
    depth: Annotated[int, msgspec.Meta(ge=1, le=6)] = 6  # a tree's splits fit one 64-bit word
    learning_rate: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.1


class VerdictSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    max_error_rate: Share = 0.10
    min_held_out: Count = 10
    min_type_precision: Share = 0.80
    scope_threshold: Share = 0.98
    scope_min_flows: Annotated[int, msgspec.Meta(ge=30)] = 50
    scope_max_rejected: Share = 0.75
