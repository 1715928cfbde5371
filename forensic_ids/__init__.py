"""Network forensics with a record that a third party can check and recompute."""

from forensic_ids.api.case import Case
from forensic_ids.api.verification import verify
from forensic_ids.errors import FidsError, IntegrityError, NotPossibleError, UsageError

__all__ = ["Case", "FidsError", "IntegrityError", "NotPossibleError", "UsageError", "verify"]
