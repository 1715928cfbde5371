"""`Case`: whatever the command line can do to a case."""

from forensic_ids.api.analysis import Analysing


class Case(Analysing):
    """A case folder. `Case.create` makes one, and `Case(folder)` opens one."""
