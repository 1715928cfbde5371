"""Keyed pseudonyms for every address in a report."""

import hmac
import ipaddress
import re
from typing import Any

_IPV4 = re.compile(r"(?<!\d)\d{1,3}(?:\.\d{1,3}){3}(?!\d)")
_IPV6 = re.compile(r"(?<![0-9a-z])[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,}(?:(?:\.\d{1,3}){3})?", re.I)
_IN_FILE_NAME = re.compile(r"(?<!\d)(?<!\d[-_])\d{1,3}([-_])\d{1,3}\1\d{1,3}\1\d{1,3}(?![-_]?\d)")


def pseudonym(address: str, key: bytes) -> str:
    packed = ipaddress.ip_address(address).packed
    return "host-" + hmac.new(key, packed, "sha256").hexdigest()[:10]


def pseudonymised(value: Any, key: bytes) -> Any:
    """A JSON value with each address replaced, in keys and in free text too."""
    if isinstance(value, dict):
        return {pseudonymised(name, key): pseudonymised(item, key) for name, item in value.items()}
    if isinstance(value, list):
        return [pseudonymised(item, key) for item in value]
    if not isinstance(value, str):
        return value

    def swap(match: re.Match[str]) -> str:
        text = match[0]
        # A colon after an IPv6 address may be punctuation, or come before a port.
        for end in (len(text), text.rfind(":")):
            try:
                return pseudonym(re.sub("[-_]", ".", text[:end]), key) + text[end:]
            except ValueError:
                continue
        return text

    for pattern in (_IPV6, _IPV4, _IN_FILE_NAME):
        value = pattern.sub(swap, value)
    return value
