"""Network forensics with a record that a third party can check and recompute."""

import importlib
import os
from typing import TYPE_CHECKING

from forensic_ids.errors import (
    FidsError,
    IntegrityError,
    NotPossibleError,
    OutdatedWarning,
    UsageError,
)

# The API loads on first use, so that a command or a reader imports only what it needs.
_HOMES = {
    "Acquisition": "custody.exhibits",
    "Case": "api.case",
    "timestamp": "api.verification",
    "verify": "api.verification",
}

if TYPE_CHECKING:
    from forensic_ids.api.case import Case
    from forensic_ids.api.verification import timestamp, verify
    from forensic_ids.custody.exhibits import Acquisition
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


__all__ = [
    "Acquisition",
    "Case",
    "FidsError",
    "IntegrityError",
    "NotPossibleError",
    "OutdatedWarning",
    "UsageError",
    "timestamp",
    "verify",
]

# XGBoost's idle threads otherwise spin so long that, on a busy machine, it runs many times slower.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")
