"""What a behaviour rule is, and what it is given."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, TypeVar, get_args

import msgspec

from forensic_ids.detectors.thresholds import RISING, Ports, SettingsTable
from forensic_ids.findings.events import Event
from forensic_ids.findings.records import Stage, Strength
from forensic_ids.flows.summary import ReadSummary
from forensic_ids.traffic.store import Store

D = TypeVar("D", bound="Detector")
Need = Literal["times", "ports", "byte counts", "a record of replies"]
Search = Callable[["Scene"], list[Event]]
"""Gives events, and leaves their connections in the table `found(event, id)`.

Where they rest on records, `found` has one row for each record, with its `said` and `t` too."""

LAST_TURN = 100
MAILBOX_PORTS = (110, 143, 993, 995)  # POP and IMAP


class Detector(SettingsTable, frozen=True):
    """A behaviour rule. Its fields are its table in case.toml.

    It can query every view of the store, those of `traffic.records_seen`, and `in_context` of
    `traffic.context`. The view `placed` has the connections between two hosts at a known time, and
    `unexplained` those of them that are in no event of an earlier search that `explains` them.

    `covered_by` names another kind and a strength. An event up to that strength is left out if one
    of that kind, at least as strong, holds all its connections.
    """

    name: ClassVar[str]
    sought: ClassVar[str]  # what could not be sought in an exhibit that lacks one of its `needs`
    needs: ClassVar[tuple[Need, ...]] = ()
    stage: ClassVar[Stage]
    turn: ClassVar[int] = LAST_TURN
    explains: ClassVar[bool] = True
    covered_by: ClassVar[tuple[str, Strength] | None] = None

    def find(self, scene: "Scene") -> list[Event]:
        """The rule's `Search`."""
        raise NotImplementedError

    def searches(self) -> Iterable[tuple[int, Search]]:
        """Each with its turn. Those of the same turn run in the order of the catalogue."""
        return [(self.turn, self.find)]

    def blind_spots(self, source: ReadSummary) -> Iterable[str]:
        """What else it could not look for in an exhibit, in whole sentences."""
        return ()

    def __post_init__(self) -> None:
        for field in msgspec.structs.fields(self):
            levels = getattr(self, field.name)
            if RISING in get_args(field.type) and list(levels) != sorted(levels):
                raise ValueError(f"`{field.name}` must rise from low through medium to high")


class EverydaySettings(SettingsTable, frozen=True):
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


@dataclass(frozen=True)
class Scene:
    """What a search is given."""

    store: Store
    everyday: EverydaySettings
    detectors: Sequence[Detector]

    def detector(self, kind: type[D]) -> D:
        """Another rule, as this case has set it."""
        return next(it for it in self.detectors if isinstance(it, kind))
