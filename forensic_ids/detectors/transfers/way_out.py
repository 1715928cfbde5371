"""What a way for data to leave is, and what all ways share."""

from dataclasses import dataclass, replace

from forensic_ids.detectors.clients import (
    AFTER_ADDRESS_LOOKUP,
    speaks_of_secrets,
)
from forensic_ids.detectors.detector import LAST_TURN
from forensic_ids.detectors.signs import Sign
from forensic_ids.findings.records import Technique


@dataclass(frozen=True)
class WayOut:
    """Its `rows` have the columns of `told`, beside what the signs read.

    A headline has `act` if every row `is_confirmed`, or else `attempt`.
    """

    noun: str
    act: str
    shown_by: tuple[str, ...]  # it has no rows unless one of these has
    rows: str
    signs: tuple[Sign, ...]
    innocent: tuple[str, ...]
    technique: Technique
    attempt: str = ""
    labels: str = ""
    on_records: bool = True
    turn: int = LAST_TURN


def told(**own: str) -> str:
    """The columns from which a finding is told, where they are not the rows' own."""
    texts = dict.fromkeys(("basis", "label", "url", "account"), "NULL::VARCHAR")
    columns = {"sent": "NULL::BIGINT", "is_confirmed": "true", "is_proxied": "false"} | texts | own
    return ", ".join(f"{it} AS {name}" for name, it in columns.items() if it != name)


MAIL_PORTS = (25, 465, 587, 2525)
LEAST_MESSAGE = 1_000  # bytes
OF_CONNECTIONS = f"NULL::BIGINT AS said, {told(sent='fwd_bytes', basis='basis')}"
PAYLOAD = "fwd_bytes - if(basis = 'payload', 0, 54 * coalesce(fwd_packets, 0)::DOUBLE)"

UNENCRYPTED = Technique("T1048.003", "Exfiltration Over Unencrypted Non-C2 Protocol")
ALTERNATIVE = Technique("T1048", "Exfiltration Over Alternative Protocol")
OWN_NAME = Sign(
    4,
    "the name of the machine or its user in a file name or subject",
    "names_itself(label, own_names)",
)
SECRETS = Sign(
    3, "a word such as passwords or keylog in a file name or subject", speaks_of_secrets("label")
)
AFTER_LOOKUP = replace(AFTER_ADDRESS_LOOKUP, points=3)
