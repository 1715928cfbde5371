"""Every kind of finding. A new behaviour rule is one line in `BehaviourSettings`."""

import json
from collections.abc import Iterator
from typing import Annotated, get_args

import msgspec

from forensic_ids.detectors.alert import SensorAlerts
from forensic_ids.detectors.arp_spoofing import ArpSpoofing
from forensic_ids.detectors.contact.beacon import Beacon
from forensic_ids.detectors.contact.long_session import LongSession
from forensic_ids.detectors.detector import Detector, EverydaySettings
from forensic_ids.detectors.execution.rule import RemoteExecution
from forensic_ids.detectors.floods.rule import Flood
from forensic_ids.detectors.guessing.rule import PasswordGuessing
from forensic_ids.detectors.names.generated_names import GeneratedNames
from forensic_ids.detectors.probing.rule import WebProbing
from forensic_ids.detectors.requests.rule import UnusualRequests
from forensic_ids.detectors.scans.host_sweep import HostSweep
from forensic_ids.detectors.scans.port_scan import PortScan
from forensic_ids.detectors.thresholds import SettingsTable
from forensic_ids.detectors.transfers.bulk_upload import BulkUpload
from forensic_ids.detectors.transfers.data_out import DataOut
from forensic_ids.detectors.transfers.executable_download import ExecutableDownload
from forensic_ids.detectors.tunnels.rule import Tunnel
from forensic_ids.findings.records import ANOMALY, EXAMINER, INDICATOR, MODEL, OF_THE_RULES, Stage


class BehaviourSettings(SettingsTable, frozen=True):
    """Each rule stands under its kind. Of equally strong findings, an earlier kind comes first."""

    remote_execution: RemoteExecution = RemoteExecution()
    executable_download: ExecutableDownload = ExecutableDownload()
    tunnel: Tunnel = Tunnel()
    generated_names: GeneratedNames = GeneratedNames()
    unusual_requests: UnusualRequests = UnusualRequests()
    beacon: Beacon = Beacon()
    data_out: DataOut = DataOut()
    bulk_upload: BulkUpload = BulkUpload()
    long_session: LongSession = LongSession()
    brute_force: PasswordGuessing = PasswordGuessing()
    arp_spoofing: ArpSpoofing = ArpSpoofing()
    web_probing: WebProbing = WebProbing()
    flood: Flood = Flood()
    alert: SensorAlerts = SensorAlerts()
    port_scan: PortScan = PortScan()
    host_sweep: HostSweep = HostSweep()

    everyday: EverydaySettings = EverydaySettings()
    most_of_a_kind: Annotated[int, msgspec.Meta(ge=1, le=100_000)] = 10_000
    same_flow_seconds: Annotated[float, msgspec.Meta(ge=0, le=3_600)] = 5
    days_apart: Annotated[float, msgspec.Meta(gt=0, le=36_500)] = 7

    @property
    def detectors(self) -> dict[str, Detector]:
        fields = msgspec.structs.asdict(self)
        return {kind: rule for kind, rule in fields.items() if isinstance(rule, Detector)}


KIND_NAMES = {
    EXAMINER: "Examiner's finding",
    INDICATOR: "Listed indicator",
    **{kind: rule.name for kind, rule in BehaviourSettings().detectors.items()},
    MODEL: "Flagged by the model",
    ANOMALY: "Unusual connection",
}
STAGES: dict[str, Stage] = {
    EXAMINER: "examiner",
    INDICATOR: "indicator",
    **{kind: rule.stage for kind, rule in BehaviourSettings().detectors.items()},
}


def caveat(kind: str) -> str:
    """What to say beside any finding of this kind."""
    return {
        MODEL: "The model's error rates were measured on other flows than these.",
        ANOMALY: "The ranking of unusual connections has no measured error rate.",
        INDICATOR: "A match is only as reliable, and as current, as the list that it comes from.",
        EXAMINER: "The examiner chose the records and the strength. fids computed only the facts.",
    }.get(kind, OF_THE_RULES)


def default_tables() -> Iterator[str]:
    """The lines of case.toml that state each rule's defaults."""
    for kind, rule in BehaviourSettings().detectors.items():
        yield f"[behaviour.{kind}]"
        for field in msgspec.structs.fields(rule):
            remarks = filter(None, (getattr(it, "description", "") for it in get_args(field.type)))
            stated = f"{field.name} = {json.dumps(field.default)}"
            yield "  # ".join([stated.ljust(32), *remarks]).rstrip()
        yield ""
