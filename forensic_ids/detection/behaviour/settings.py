"""The thresholds of the rules, and what each strength takes. docs/findings.md explains each."""

from typing import Annotated

import msgspec

Positive = Annotated[float, msgspec.Meta(gt=0, le=1e15)]
Seconds = Annotated[float, msgspec.Meta(ge=1, le=1e9)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Ports = tuple[Annotated[int, msgspec.Meta(ge=0, le=65535)], ...]

Levels = tuple[Positive, Positive, Positive]
"""The least value for low, medium and high. Below the first there is no finding."""
Shares = tuple[Share, Share, Share]


class _Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class _Graded(_Settings, frozen=True):
    def __post_init__(self) -> None:
        for field in msgspec.structs.fields(self):
            levels = getattr(self, field.name)
            if field.type in (Levels, Shares) and list(levels) != sorted(levels):
                raise ValueError(f"`{field.name}` must rise from low through medium to high")


class PortScanSettings(_Graded, frozen=True):
    ports: Levels = (10, 25, 100)
    failed_share: Shares = (0.3, 0.5, 0.7)
    pause_seconds: Seconds = 14_400


class HostSweepSettings(_Graded, frozen=True):
    hosts: Levels = (5, 20, 100)
    probed_share: Shares = (0.4, 0.6, 0.8)
    attempts_per_host: Positive = 4
    pause_seconds: Seconds = 3_600


class GuessingSettings(_Graded, frozen=True):
    connections: Levels = (6, 10, 50)
    alike_share: Shares = (0.6, 0.7, 0.8)
    largest_bytes: Positive = 20_000
    gap_seconds: Positive = 30
    pause_seconds: Seconds = 3_600
    login_ports: Ports = (21, 22, 23, 512, 513, 2222, 2323, 3389, 5900, 5901)
    application_ports: Ports = (
        *(25, 110, 139, 143, 389, 445, 465, 587, 636, 993, 995),
        *(1433, 1521, 3306, 5432, 5985, 5986, 6379, 27017),
    )


class FloodSettings(_Graded, frozen=True):
    flows: Levels = (300, 1_000, 3_000)
    flows_per_minute: Levels = (60, 120, 240)
    packets: Levels = (5_000, 10_000, 100_000)
    packets_per_second: Levels = (200, 500, 5_000)
    unserved_share: Share = 0.5
    surge: Positive = 10
    pause_seconds: Seconds = 300


class BeaconSettings(_Graded, frozen=True):
    check_ins: Levels = (10, 25, 100)
    steady_share: Shares = (0.45, 0.55, 0.6)
    steady_seconds: Levels = (120, 600, 3_600)
    alike_share: Shares = (0, 0.5, 0.5)
    jitter: Annotated[float, msgspec.Meta(gt=0, lt=0.5)] = 0.35
    popular_sources: Positive = 10


class UploadSettings(_Graded, frozen=True):
    megabytes: Levels = (5, 50, 500)
    sent_share: Shares = (0.8, 0.9, 0.9)
    pause_seconds: Seconds = 3_600


class EverydaySettings(_Settings, frozen=True):
    """Traffic that looks like an attack by its nature, and how much more it takes there."""

    factor: Annotated[float, msgspec.Meta(ge=1, le=1e6)] = 10
    web_ports: Ports = (80, 443, 3128, 8080, 8443)
    housekeeping_udp_ports: Ports = (
        *(53, 67, 68, 88, 123, 137, 138, 161, 389, 546, 547),
        *(1900, 3702, 5351, 5353, 5355),
    )
    one_way_udp_ports: Ports = (162, 514, 2055, 4739, 4789, 5004, 6081, 6343, 8125, 9995, 9996)
    keep_alive_ports: Ports = (
        *(500, 853, 1194, 1883, 3478, 3544, 4500, 5060, 5061),
        *(5222, 5223, 5228, 5938, 8883, 19302, 51820),
    )


class BehaviourSettings(_Settings, frozen=True):
    port_scan: PortScanSettings = PortScanSettings()
    host_sweep: HostSweepSettings = HostSweepSettings()
    brute_force: GuessingSettings = GuessingSettings()
    flood: FloodSettings = FloodSettings()
    beacon: BeaconSettings = BeaconSettings()
    bulk_upload: UploadSettings = UploadSettings()
    everyday: EverydaySettings = EverydaySettings()
    most_of_a_kind: Annotated[int, msgspec.Meta(ge=1, le=100_000)] = 10_000
    same_flow_seconds: Annotated[float, msgspec.Meta(ge=0, le=3_600)] = 5
    days_apart: Annotated[float, msgspec.Meta(gt=0, le=36_500)] = 7


class AnomalySettings(_Settings, frozen=True):
    leads_per_exhibit: Annotated[int, msgspec.Meta(ge=0, le=100)] = 3
    leads: Annotated[int, msgspec.Meta(ge=0, le=1_000)] = 10
    least_score: Share = 0.65
    least_flows: Annotated[int, msgspec.Meta(ge=10)] = 100
