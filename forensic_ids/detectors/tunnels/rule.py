"""Tunnels: data that is carried in DNS or in pings."""

from collections.abc import Iterable
from functools import partial
from typing import Annotated

from forensic_ids.detectors.detector import Detector, Search
from forensic_ids.detectors.thresholds import Levels, about
from forensic_ids.detectors.tunnels.dns import in_names
from forensic_ids.detectors.tunnels.icmp import in_pings
from forensic_ids.detectors.tunnels.large_queries import in_large_queries
from forensic_ids.detectors.tunnels.polling import in_polling


class Tunnel(Detector, frozen=True):
    name, sought = "Tunnel", "tunnels"
    stage = "control"
    turn = 5

    names: Annotated[Levels, about("or answers, different and encoded")] = (4, 8, 100)
    data_bytes: Annotated[Levels, about("that those could carry")] = (80, 160, 3_000)
    polls: Annotated[Levels, about("for data, under one little-known domain")] = (30, 40, 1_000)
    large_queries: Annotated[Levels, about("where names are not recorded")] = (30, 100, 1_000)
    pings: Levels = (6, 10, 100)

    def searches(self) -> Iterable[tuple[int, Search]]:
        return [
            (self.turn, partial(in_names, names=self.names, data_bytes=self.data_bytes)),
            (self.turn, partial(in_polling, polls=self.polls)),
            (self.turn, partial(in_large_queries, queries=self.large_queries)),
            (self.turn, partial(in_pings, pings=self.pings)),
        ]
