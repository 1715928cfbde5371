"""The types of indicator, and an indicator as a report or an export shows it."""

from dataclasses import dataclass
from typing import Literal

from forensic_ids.identifying import Digest, HostName, Url

IndicatorType = Literal[
    "address", "network", "domain", "url", "md5", "sha1", "sha256", "ja3", "ja4", "md5 or ja3"
]
TYPE_NAMES: dict[IndicatorType, str] = {
    "address": "IP address",
    "network": "network",
    "domain": "domain",
    "url": "URL",
    "md5": "MD5 hash",
    "sha1": "SHA-1 hash",
    "sha256": "SHA-256 hash",
    "ja3": "JA3 fingerprint",
    "ja4": "JA4 fingerprint",
    "md5 or ja3": "MD5 hash or JA3 fingerprint",
}


@dataclass(frozen=True)
class Indicator:
    """One of the fields holds the value, so that a pseudonymised report knows what it is."""

    type: IndicatorType
    address: str | None = None  # or a network
    name: HostName | None = None
    url: Url | None = None
    digest: Digest | None = None

    @property
    def value(self) -> str:
        return self.address or self.name or self.url or self.digest or ""

    @property
    def type_name(self) -> str:
        return TYPE_NAMES[self.type]


def indicator(type: IndicatorType, value: str) -> Indicator:
    holders = {"address": "address", "network": "address", "domain": "name", "url": "url"}
    return Indicator(type, **{holders.get(type, "digest"): value})
