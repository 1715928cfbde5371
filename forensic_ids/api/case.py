"""`Case`: whatever the command line can do to a case."""

from forensic_ids.api.analysis import Analysing
from forensic_ids.api.findings import Findings
from forensic_ids.api.reports import Reporting


class Case(Analysing, Findings, Reporting):
    """A case folder. `Case.create` makes one, and `Case(folder)` opens one."""
