"""Keeping passwords and tokens out of what is stored."""

import re
from functools import lru_cache
from urllib.parse import unquote_to_bytes

import pyarrow as pa
import pyarrow.compute as pc

MASK = "[not kept]"

# A secret's name ends in one of `_CLEAR`, or has one of `_SHORT` as its last word, or is nothing
# but a word such as `pin`.
_CLEAR = (
    r"passw(?:or)?[dt]?|passphrase|passcode|(?:login|user|admin)pass?|pwd|secret|token"
    r"|(?:api|access|auth|private|secret)[_-]?key|sess(?:ion)?[_-]?(?:id|key)|credentials?"
    r"|authorization|cookie|saml(?:response|art)|kennwort|senha|contrasena"
)
_SHORT = r"pass|pw|pws|psw|pswd|auth|key|sig|jwt|sid|sess|otp|psk"
_ENDING = r"(?:[_-]?(?:\d|hash|md5|sha\d*|new|old|confirm[a-z]{0,8}))?(?:\]|%5d)?"


def _named(before: str, lone: str = "pin|ticket|code") -> str:
    short = rf"(?:{before}|[_.\[$-]|%5b|%24)(?:{_SHORT})"
    return rf"(?:{_CLEAR}|session|signature|{short}|(?:{before})(?:{lone})){_ENDING}"


# The mask replaces what lies between each pattern's two groups. Patterns with escapes are for a
# URL within a parameter.
_IN_URLS = (
    rf"({_named('^|[?&;#/]')}=)[^&;#][^&]*()",
    rf"({_named('%3f|%26')}%3d)(?:[^&;#%]|%[^2]|%2[^6])+()",
    r"((?:^|[=/])(?:[a-z][a-z0-9+.-]*:)?//[^/?#@:]*:|^[\w.%-]+:)[^/?#\\]+(@)",
    r"(%2f%2f[^%&/]*%3a)(?:[^&/%]|%[^2]|%2[^f])+(%40)",
    r"(://)[\w-]{16,}((?::(?:\[not kept\])?)?@)",  # a key in place of a user
    r"()eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*()",  # a JSON Web Token
)

# Python's own matcher would try each word at each byte, so names are found first and then judged.
_LONGEST_NAME, _MOST_CACHED = 40, 1024  # bytes
_NAME = re.compile(rf"{_named('^', 'pin|ticket')}\Z".encode())
_NAME_IN_A_REPLY = re.compile(rf"(?:{_CLEAR}|^(?:jwt|sid|pass|session)){_ENDING}\Z".encode())
_WORD = rb"(?<![\w.$\[\]%-])([\w.$\[\]%-]++)"
_PARAMETER = re.compile(_WORD + rb"=[^&;#]")
_BACKWARD_PARAMETER = re.compile(rb"=(?<=[^&;#]=)([\w.$\[\]%%-]{1,%d})" % _LONGEST_NAME)
_FIELD = re.compile(_WORD + rb"""\\?["']?\s{,8}+[=:>]\s{,8}+(?![&<]|""|null|\Z)""")
_DATUM = re.compile(rb'"([\w.-]++)"\s*+:\s*+"[^"]|<(?:\w++:)?(\w++)(?: [^<>]*+)?>[^<\s]')
_FORM = re.compile(rb"(?:[\w.%\[\]-]++=\S*+\s*+)++")
_WEB_TOKEN = re.compile(rb"eyJ(?<![\w-]eyJ)[\w-]{8,}+\.[\w-]{8,}+\.")
_USER_AND_PASSWORD = re.compile(rb"(?:^|//)[^/?#@:]*+:[^/?#@]*+@")
_AT_SIGN = ord("@")
_HEADER = re.compile(rb"cookie|authorization|token|api-?key|secret|password")


def masked_urls(urls: pa.Array) -> pa.Array:
    """One search finds the few that hold a secret, and only those go through each pattern."""
    urls = urls.combine_chunks() if isinstance(urls, pa.ChunkedArray) else urls
    holding = pc.match_substring_regex(urls, "(?i)" + "|".join(_IN_URLS))
    masked = urls.filter(holding)
    for pattern in _IN_URLS if len(masked) else ():
        masked = pc.replace_substring_regex(masked, f"(?i){pattern}", rf"\1{MASK}\2")
    return pc.replace_with_mask(urls, holding, masked)


def is_secret_name(name: bytes) -> bool:
    return _fits(_NAME, name[-_LONGEST_NAME:])


def has_secret_field(names: bytes) -> bool:
    """Whether the name of one of these HTTP header fields promises a secret."""
    return (_fits if len(names) <= _MOST_CACHED else _fits.__wrapped__)(_HEADER, names)


def url_has_secret(url: str) -> bool:
    if "=" not in url and "@" not in url and "%" not in url and "eyJ" not in url:
        return False
    plain = unquote_to_bytes(url)
    return bool(
        any(map(_is_secret_backward, _BACKWARD_PARAMETER.findall(plain[::-1])))
        or _WEB_TOKEN.search(plain)
        or (_AT_SIGN in plain and _USER_AND_PASSWORD.search(plain))
    )


def body_has_secret(body: bytes) -> bool:
    """Whether a form, or JSON or XML, has a field that is named like a secret."""
    return any(map(is_secret_name, set(_FIELD.findall(body)))) or bool(_WEB_TOKEN.search(body))


def reply_has_secret(body: bytes, structured: bool) -> bool:
    """This is stricter, since scripts and prose are full of such words and hold no secret.

    `structured` says that the body is JSON or XML.
    """
    if structured:
        names = {key or tag for key, tag in _DATUM.findall(body)}
    else:
        names = set(_PARAMETER.findall(body)) if _FORM.fullmatch(body) else set()
    named = any(_fits(_NAME_IN_A_REPLY, it[-_LONGEST_NAME:]) for it in names)
    return named or bool(_WEB_TOKEN.search(body))


@lru_cache(4096)
def _is_secret_backward(name: bytes) -> bool:
    """Read backward, a URL shows each equals sign before its name, which is faster."""
    return is_secret_name(name[::-1])


@lru_cache(4096)
def _fits(pattern: re.Pattern[bytes], name: bytes) -> bool:
    return bool(pattern.search(name.lower()))
