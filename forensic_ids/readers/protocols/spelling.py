"""Addresses, paths, accounts and arbitrary bytes from a message, as text."""

import re
import struct
from functools import lru_cache
from socket import inet_ntoa

_MAPPED = bytes(10) + b"\xff\xff"
_GROUPS = struct.Struct(">8H").unpack
_ZEROS = re.compile(r":0(?::0)+:").findall
_SEPARATOR = re.compile(r"/|\\(?!x[89a-f][0-9a-f])")  # and not a byte that was spelled out
_ESCAPES = [chr(it) if 32 <= it < 127 and it != 92 else f"\\x{it:02x}" for it in range(256)]


@lru_cache(1 << 13)
def address(data: bytes) -> str:
    """As RFC 5952 says. `inet_ntop` and `ipaddress` differ between systems and versions."""
    if len(data) == 4:
        return inet_ntoa(data)
    groups = ":%x:%x:%x:%x:%x:%x:%x:%x:" % _GROUPS(data)  # noqa: UP031
    if data.startswith(_MAPPED):
        return "::ffff:" + inet_ntoa(data[12:])
    if not (runs := _ZEROS(groups)):
        return groups[1:-1]
    before, _, after = groups.partition(max(runs))
    return f"{before[1:]}::{after[:-1]}"


def escaped(data: bytes) -> str:
    r"""Printable ASCII stands for itself. Any other byte, and the backslash, is written \xNN."""
    return data.decode("latin-1").translate(_ESCAPES)


def base_name(path: str) -> str | None:
    return _SEPARATOR.split(path)[-1] or None


def user_and_domain(account: str, domain: str | None) -> tuple[str | None, str | None]:
    """An account may be written as DOMAIN\\user or as user@domain."""
    if "\\" in account:
        named, _, account = account.partition("\\")
    elif "@" in account:
        account, _, named = account.rpartition("@")
    else:
        named = ""
    return account or None, domain or named or None
