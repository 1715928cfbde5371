"""The formats that fids knows by their columns."""

from functools import lru_cache

from forensic_ids.readers.logs.dialects.argus import ARGUS, BOT_IOT, UNSW_NB15
from forensic_ids.readers.logs.dialects.aws import VPC
from forensic_ids.readers.logs.dialects.azure import AZURE
from forensic_ids.readers.logs.dialects.cicflowmeter import BUILDS, CICFLOWMETER, stated_build
from forensic_ids.readers.logs.dialects.dialect import Dialect
from forensic_ids.readers.logs.dialects.ecs import ECS
from forensic_ids.readers.logs.dialects.fids_export import FIDS_EXPORT
from forensic_ids.readers.logs.dialects.fortigate import FORTIGATE
from forensic_ids.readers.logs.dialects.gcp import GCP
from forensic_ids.readers.logs.dialects.generic import GENERIC
from forensic_ids.readers.logs.dialects.iptables import IPTABLES
from forensic_ids.readers.logs.dialects.kdd import KDD
from forensic_ids.readers.logs.dialects.kitsune import KITSUNE
from forensic_ids.readers.logs.dialects.native import NATIVE
from forensic_ids.readers.logs.dialects.nfdump import NFDUMP
from forensic_ids.readers.logs.dialects.nprobe import NPROBE
from forensic_ids.readers.logs.dialects.palo_alto import PALO_ALTO
from forensic_ids.readers.logs.dialects.pfsense import PFSENSE
from forensic_ids.readers.logs.dialects.suricata import SURICATA
from forensic_ids.readers.logs.dialects.windows_firewall import WINDOWS_FIREWALL
from forensic_ids.readers.logs.dialects.zeek import ZEEK

_RECOGNISED = (
    *(ZEEK, NATIVE, FIDS_EXPORT, CICFLOWMETER, UNSW_NB15, BOT_IOT, ARGUS),
    *(ECS, NPROBE, VPC, NFDUMP, SURICATA, KITSUNE, KDD),
    *(PALO_ALTO, FORTIGATE, WINDOWS_FIREWALL, PFSENSE, IPTABLES, AZURE, GCP),
)

DIALECTS = {d.key: d for d in (*_RECOGNISED, *map(stated_build, BUILDS), GENERIC)}
"""Those that an examiner can name."""

LINE_FORMATS = {dialect.key: dialect.lines for dialect in _RECOGNISED if dialect.lines}


def recognise(names: list[str]) -> Dialect | None:
    return _recognise(tuple(names))


@lru_cache(16)
def _recognise(names: tuple[str, ...]) -> Dialect | None:
    return next((dialect for dialect in _RECOGNISED if dialect.fits(names)), None)


def headerless_names(cells: list[str]) -> tuple[str, ...] | None:
    """The column names, if this is a record of a format that is handed out without a header."""
    tests = (dialect.headerless for dialect in _RECOGNISED if dialect.headerless)
    return next((names for test in tests if (names := test(cells))), None)
