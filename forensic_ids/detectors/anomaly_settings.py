"""The settings of `detectors.anomaly`, apart from it because Numba is slow to import."""

from typing import Annotated

import msgspec

from forensic_ids.detectors.detector import SettingsTable, Share


class AnomalySettings(SettingsTable, frozen=True):
    leads_per_exhibit: Annotated[int, msgspec.Meta(ge=0, le=100)] = 3
    leads: Annotated[int, msgspec.Meta(ge=0, le=1_000)] = 10
    least_score: Share = 0.65
    least_flows: Annotated[int, msgspec.Meta(ge=10)] = 100
