"""SQL functions on IP addresses in their standard form."""

import ipaddress
import re
import socket
from functools import lru_cache

from forensic_ids.database import Database, add_text_function
from forensic_ids.errors import UsageError

FUNCTIONS = f"""
CREATE MACRO hex_of_ipv4(ip) AS printf('%02x%02x%02x%02x',
    {", ".join(f"try_cast(split_part(ip, '.', {n}) AS UTINYINT)" for n in range(1, 5))});
CREATE MACRO hex_of_groups(groups) AS
    regexp_replace(':000' || replace(groups, ':', ':000'), ':0*(\\w{{4}})\\b', '\\1', 'g');
CREATE MACRO hex_of_address(ip) AS CASE
    WHEN NOT contains(ip, ':') THEN hex_of_ipv4(ip)
    WHEN contains(ip, '.') THEN '{"ffff":0>24}' || hex_of_ipv4(ip[8:])
    WHEN NOT contains(ip, '::') THEN hex_of_groups(ip)
    ELSE rpad(hex_of_groups('0' || split_part(ip, '::', 1)),
            32 - 4 * len(string_split(split_part(ip, '::', 2), ':'))::INTEGER, '0')
        || hex_of_groups('0' || split_part(ip, '::', 2)) END
"""

_OCTET = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_USAGE = "in_network takes an address, and then a network such as 10.0.0.0/8"
_NUMBER_OF_IPV4 = " + ".join(
    f"split_part(ip, '.', {n})::BIGINT * {256 ** (4 - n)}" for n in range(1, 5)
)
# A network is nearly always a constant, and DuckDB then works its bounds out once.
_IN_NETWORK = rf"""
CREATE MACRO in_network(ip, network) AS CASE
    WHEN bounds_of(network) IS NULL THEN NULL
    WHEN contains(ip, ':') OR contains(ip, '/') THEN CASE WHEN contains(network, ':')
        THEN digits_of_ipv6(ip) BETWEEN bounds_of(network)[:32] AND bounds_of(network)[33:]
        WHEN digits_of_ipv6(ip) IS NOT NULL THEN false END
    WHEN regexp_full_match(ip, '({_OCTET}\.){{3}}{_OCTET}') THEN CASE
        WHEN contains(network, ':') THEN false
        ELSE {_NUMBER_OF_IPV4} BETWEEN try_cast('0x' || bounds_of(network)[:8] AS BIGINT)
            AND try_cast('0x' || bounds_of(network)[9:] AS BIGINT) END
    END"""


def add_in_network(db: Database) -> None:
    """Make `in_network(ip, network)`. It is null for text that is no address."""
    add_text_function(db, "bounds_of", _bounds)
    add_text_function(db, "digits_of_ipv6", _digits_of_ipv6)
    db.execute(_IN_NETWORK)


@lru_cache(1 << 16)
def _bounds(written: str) -> str:
    """The network's first address and then its last, in hexadecimal."""
    address, slash, mask = (part.strip("[] \t") for part in written.partition("/"))
    if slash and ":" not in address:
        address += ".0" * (3 - address.count("."))  # as in 192.168/16
    try:
        network = ipaddress.ip_network(address + slash + mask, strict=False)
    except ValueError:
        raise UsageError(f"{_USAGE}. This is not a network: {written}") from None
    return (network[0].packed + network[-1].packed).hex()


def _digits_of_ipv6(ip: str) -> str | None:
    try:
        return socket.inet_pton(socket.AF_INET6, ip).hex()
    except (OSError, ValueError):
        if re.fullmatch(r"[\da-fA-F]*[.:][\da-fA-F.:]+/\d+", ip):  # or nothing would ever match
            raise UsageError(f"{_USAGE}. This is not an address: {ip}") from None
        return None
