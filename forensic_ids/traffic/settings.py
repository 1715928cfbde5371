"""What the examiner states about the network. Every command loads this, so it imports little."""

import ipaddress
import re

import msgspec


class NetworkSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    inside: tuple[str, ...] = ()
    well_known: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for network in self.inside:
            ipaddress.ip_network(network, strict=False)
        for domain in self.well_known:
            if not re.fullmatch(r"(\*?\.)?[\w-]+(\.[\w-]+)+\.?", domain.strip()):
                raise ValueError(f"{domain!r} is not a domain name, such as example.com")

    @property
    def networks(self) -> list[str]:
        return [str(ipaddress.ip_network(it, strict=False)) for it in self.inside]

    @property
    def domains(self) -> frozenset[str]:
        return frozenset(it.strip().strip("*.").lower() for it in self.well_known)


NOTHING_STATED = NetworkSettings()
