"""Keeping passwords and tokens out of what is stored."""

import re

import pyarrow as pa
import pyarrow.compute as pc

MASK = "[not kept]"

# A name that ends in one of the first group, has one of the second as its last word, or is one of
# the rest.
_SECRET_NAME = (
    r"[\w.%\[\]$-]*(?:passw(?:or)?d|passphrase|passcode|pwd|secret|token|api[_-]?key|access[_-]?key"
    r"|sess(?:ion)?[_-]?(?:id|key)?|signature|credentials?|authorization|cookie)"
    r"|(?:[\w.%$-]*(?:[_.\[-]|%5b))?(?:pass|pw|psw|auth|key|sig|jwt|sid|otp)|pin|ticket|code"
)
_NAMED = rf"(?:{_SECRET_NAME})(?:[_-]?(?:\d|hash|md5|sha\d*|new|old|confirm\w*))?(?:\]|%5d)?"
# The second is for a URL that is itself the value of a parameter.
_IN_URLS = (
    rf"(?i)((?:^|[?&;#/]){_NAMED}=)[^&;#]+",
    rf"(?i)(%(?:3f|26){_NAMED}%3d)(?:[^&;#%]|%[^2]|%2[^6])+",
    r"(?i)((?:^|=)(?:[a-z][a-z0-9+.-]*:)?//[^/?#@:]*:)[^/?#]+(@)",
    r"()eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",  # a JSON Web Token
)
_IN_A_BODY = re.compile(rf"(?i)(?:^|[\s&?;{{,<\"']){_NAMED}[\"']?\s*[=:>]".encode())
_IN_A_URL = re.compile("|".join(it.removeprefix("(?i)") for it in _IN_URLS), re.IGNORECASE)


def masked_urls(urls: pa.Array) -> pa.Array:
    for pattern in _IN_URLS:
        end = r"\2" if pattern.endswith("(@)") else ""
        urls = pc.replace_substring_regex(urls, pattern, rf"\1{MASK}{end}")
    return urls


def url_has_secret(url: str) -> bool:
    return bool(_IN_A_URL.search(url))


def body_has_secret(body: bytes) -> bool:
    """Whether a form, or JSON or XML, has a field that is named like a secret."""
    return bool(_IN_A_BODY.search(body))
