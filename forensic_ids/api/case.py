"""`Case`: whatever the command line can do to a case."""

from forensic_ids.api.analysis import Analysing
from forensic_ids.api.findings import Findings
from forensic_ids.api.reports import Reporting
from forensic_ids.api.validation import Validating


class Case(Analysing, Findings, Validating, Reporting):
    """A case folder. `Case.create` makes one, and `Case(folder)` opens one."""
