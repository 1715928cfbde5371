"""Network forensics with a record that a third party can check and recompute."""

import os

from forensic_ids.api import keys
from forensic_ids.api.case import Case
from forensic_ids.api.verification import timestamp, verify
from forensic_ids.custody.exhibits import Acquisition
from forensic_ids.errors import FidsError, IntegrityError, NotPossibleError, UsageError

__all__ = [
    "Acquisition",
    "Case",
    "FidsError",
    "IntegrityError",
    "NotPossibleError",
    "UsageError",
    "keys",
    "timestamp",
    "verify",
]

# XGBoost's idle threads otherwise spin so long that, on a busy machine, it runs many times slower.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")
