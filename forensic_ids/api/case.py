"""`Case`: whatever the command line can do to a case."""

from forensic_ids.api.record import CaseRecord


class Case(CaseRecord):
    """A case folder. `Case.create` makes one, and `Case(folder)` opens one."""
