"""One indicator, from however it was written to its one spelling."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from ipaddress import ip_address, ip_network, summarize_address_range
from socket import AF_INET, AF_INET6, inet_ntoa, inet_pton

from forensic_ids.flows.indicators import IndicatorType
from forensic_ids.flows.suffixes import registry_suffixes, top_level_domains

Value = tuple[IndicatorType, str]
Listed = tuple[int, Value | str, str]
"""An entry of a list: its line or object, its value or why it is skipped, and its description."""

NOT_UNDERSTOOD = "it is not an address, network, domain, URL, file hash, JA3 or JA4"
OTHER_TYPE = "its type is not one that fids seeks"
LISTED_WITH = "Listed with "  # begins the description of a value whose entry has further conditions
_WRONG_TYPE = "its value is not of the type that the list gives it"

_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_IPV4 = rf"(?:{_OCTET}\.){{3}}{_OCTET}"
_DOMAIN = r"(?:[a-z0-9_-]{1,63}+\.)++(?P<top>[a-z][a-z0-9-]{1,62}+)"
_PLAIN = re.compile(
    rf"(?P<address>{_IPV4})(?::[1-5]?\d{{1,4}})?|(?P<hash>[0-9a-f]{{32,64}}+)|(?P<domain>{_DOMAIN})"
    rf"|(?P<network>{_IPV4}/(?:3[01]|[12]\d|[1-9]))"
    r"|(?P<ja4>[tqd][0-9sd]{2}[di]\d{4}\w\w_[0-9a-f]{12}_[0-9a-f]{12})",
    re.ASCII,
)
_DEFANGED = re.compile(
    r"(?i) ?[\[({] ?(\.|dot|:|://|:/|/|@|at) ?[\])}] ?"
    r"|\\(\.)|(?<=\w)\[(\.)(?=\w)|(?<=\w)(\.)\](?=\w)|(?:(?<=\bh)|(?<=ttp))\[(tt|xx|s)\]"
)
_MAY_BE_DEFANGED = re.compile(r"[\[\]({\\]")
_AROUND = "\"'<>`+“”‘’«» \t\xa0"  # quotes, and the marks of Markdown and AsciiDoc
_URL = re.compile(
    r"(?:([a-z]{2,10})://(?:[^/?#@\s]*@)?)?(\[[^\]]+\]|[^/?#:@\s]+)(?::(\d{1,5}))?"
    r"([/?][^#\s]*)?(?:#\S*)?",
    re.IGNORECASE,
)
_PORT = re.compile(r"\]?:(\d{1,5})(?![\w:]|\.\w)")
_SCHEMES = {"hxxp": "http", "hxxps": "https", "meow": "http", "meows": "https", "fxp": "ftp"}
_DEFAULT_PORTS = {"http": "80", "https": "443", "ftp": "21"}
_HASHES: dict[int, IndicatorType] = {32: "md5 or ja3", 40: "sha1", 64: "sha256"}
_UNOFFICIAL_TOPS = "local lan home corp internal test example invalid onion bit bazar"

# Names of types and columns, in lower case and with only their letters and digits
_NAMED = {
    "address": r"(dst|dest|destination|c2|remote|malicious)?(ip|ipv4|ipv6)(addr|address)?(es|s)?"
    r"|ip(src|dst)?(port)?|addr|address|cidr|subnet|net|netblock|iprange",
    "any": r"(c2|cc|cnc|commandandcontrol)(server|address)?s?|network",
    "domain": r"(c2)?(domain|host|fqdn)(name)?s?",
    "url": r"(c2|malware|phish|phishing)?(url|uri)s?",
    "hash": r"(file)?hash(es)?|filehashvalue",
    **{it: rf"(file)?(hash)?{it}(hash|sum)?" for it in ("md5", "sha1", "sha256")},
    "ja3": r"ja3(fingerprint)?(md5|hash)?",
    "ja4": r"ja4(fingerprint)?",
}
_FITTING = {
    "address": ("address", "network"),
    "any": ("address", "network", "domain", "url"),
    "domain": ("domain", "address", "url"),
    "url": ("url", "domain", "address"),
    "hash": ("md5", "sha1", "sha256"),
}


def plain_name(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", re.sub(r"^intel::|(?<=\w) \(.*\)", "", name.lower()))


@cache
def stated_type(name: str) -> str | None:
    """What a type or a column of this name holds, as `value_of` takes it."""
    plain = plain_name(name)
    return next((it for it, names in _NAMED.items() if re.fullmatch(names, plain)), None)


def refanged(text: str, mark: str = "") -> str:
    """Reports write 192.0.2[.]1, so that nobody follows it. `mark` is left at each such place."""

    def plain(found: re.Match[str]) -> str:
        written = found[found.lastindex or 0].lower()
        return mark + {"dot": ".", "at": "@"}.get(written, written)

    return _DEFANGED.sub(plain, text) if _MAY_BE_DEFANGED.search(text) else text


def value_of(text: str, stated: str | None = None) -> Value | str:
    """The indicator that is the whole text, or why there is none. An address loses its port."""
    if "\ufffd" in text:
        return "it holds bytes that are not UTF-8, so save the list in that encoding"
    value = _plain(text, stated) or _spelled_otherwise(text, stated)
    if not value:
        return _WRONG_TYPE if stated else NOT_UNDERSTOOD
    type, spelled = value
    if reason := _too_common().get(spelled):
        return reason
    if not stated or stated == type:
        return value
    if type == "md5 or ja3":
        type = "ja3" if stated == "ja3" else "md5"
    return (type, spelled) if type in _FITTING.get(stated, (stated,)) else _WRONG_TYPE


def typed(type: str, text: str) -> list[Value | str]:
    """A value under the name of its type. MISP joins two of each with a bar, as in domain|ip."""
    if "|" not in type and (stated := stated_type(type)):
        return values_in(text, stated)
    type = "filename|md5" if type == "malware-sample" else type
    pairs = [(type, text)]
    if "|" in type and "|" in text:
        pairs = list(zip(type.split("|", 1), text.rsplit("|", 1), strict=True))
    known = [(stated, part) for name, part in pairs if (stated := stated_type(name))]
    return [it for stated, part in known for it in values_in(part, stated)] or [OTHER_TYPE]


def values_in(cell: str, stated: str | None) -> list[Value | str]:
    """A cell may hold several, if it holds nothing else."""
    whole = value_of(cell, stated)
    if isinstance(whole, str) or "%20" in whole[1]:
        parts = [value_of(it, stated) for it in re.findall(r"[^\s,;]+", refanged(cell))]
        if parts and all(isinstance(it, tuple) for it in parts):
            return parts
    return [whole]


def with_port(value: Value | str, written: str, about: str, port: str = "") -> str:
    """A description that keeps the port which follows a host where it is written, or `port`."""
    if not (port or ":" in written) or value[0] not in ("address", "domain"):
        return about
    if follows := _PORT.match(refanged(written).lower().partition(value[1])[2]):
        port = follows[1]
    return with_conditions(f"port {port}", about) if port else about


def with_conditions(conditions: str, about: str) -> str:
    return f"{LISTED_WITH}{conditions}, which fids did not compare. {about}".rstrip()


def site_of(url: str) -> tuple[str, int | None, str]:
    """The host, the stated port, and the path with its query, of a URL as `value_of` gives it."""
    parts = _URL.fullmatch(url)
    assert parts
    return parts[2].strip("[]"), int(parts[3]) if parts[3] else None, parts[4]


def networks_of(value: Value) -> list[str]:
    """The address or the networks that an indicator names, as a URL may name its host."""
    type, text = value
    if type == "url":
        return networks_of(_host(site_of(text)[0], "domain") or ("domain", ""))
    if type == "network" and "-" in text:
        first, last = map(ip_address, text.split("-"))
        return list(map(str, summarize_address_range(first, last)))
    return [text] if type in ("address", "network") else []


def bounds_of(network: str) -> tuple[str, str]:
    """The first and last address of a network or a range, in hexadecimal."""
    family = AF_INET6 if ":" in network else AF_INET
    first, is_range, last = network.partition("-")
    if is_range:
        return inet_pton(family, first).hex(), inet_pton(family, last).hex()
    first, _, length = network.partition("/")
    low = inet_pton(family, first)
    high = int.from_bytes(low) | (1 << 8 * len(low) - int(length)) - 1
    return low.hex(), high.to_bytes(len(low)).hex()


@cache
def _too_common() -> dict[str, str]:
    """Values that would match unrelated traffic, each with the reason to skip it."""
    reasons: dict[str, Iterable[str]] = {
        "it is the hash of an empty file": (
            hashlib.new(it).hexdigest() for it in ("md5", "sha1", "sha256")
        ),
        "it stands for every host, or for the local one": (
            *("0.0.0.0", "::", "127.0.0.1", "::1", "0.0.0.0/0", "::/0"),
            # A hosts file begins with these.
            *("127.0.1.1", "255.255.255.255", "fe00::", "fe80::1", "ff00::"),
            *("ff02::1", "ff02::2", "ff02::3"),
        ),
        "it is a public suffix, under which anybody can register a domain": registry_suffixes(),
    }
    return {value: reason for reason, values in reasons.items() for value in values}


@cache
def _tops() -> frozenset[str]:
    return top_level_domains() | frozenset(_UNOFFICIAL_TOPS.split())


def _plain(text: str, stated: str | None) -> Value | None:
    if not (found := _PLAIN.fullmatch(text)):
        return None
    match found.lastgroup:
        case "address":
            return "address", found["address"]
        case "domain":  # a file's name looks like one
            return ("domain", text) if stated == "domain" or found["top"] in _tops() else None
        case "hash":
            return (_HASHES[len(text)], text) if len(text) in _HASHES else None
        case "network":
            address, _, length = text.partition("/")
            first = int.from_bytes(inet_pton(AF_INET, address)) & -(1 << 32 - int(length))
            return "network", f"{inet_ntoa(first.to_bytes(4))}/{length}"
    return "ja4", text


def _spelled_otherwise(text: str, stated: str | None) -> Value | None:
    text = refanged(text).strip().strip(_AROUND).replace("h**p", "http", 1)
    if text.startswith("**"):
        text = text.strip("*")
    if stated == "url":
        text = text.replace(" ", "%20")
    if "://" not in text:
        if value := _host(text, stated) or _addresses(text):
            return value
        if re.fullmatch(r"[\d.]+/[\d.]+", text) and stated != "url":  # a mistyped network
            return None
    parts = _URL.fullmatch(text)
    if not parts or not (host := _host(parts[2].strip("[]"), "domain" if parts[1] else stated)):
        return None
    if host[0] not in ("address", "domain") or int(parts[3] or 0) > 65535:
        return None
    scheme = (parts[1] or "http").lower()
    scheme = _SCHEMES.get(scheme, scheme)
    if not parts[4] and (not parts[1] or scheme not in _DEFAULT_PORTS):  # as in tcp://host:4444
        return host
    port = f":{parts[3]}" if parts[3] and parts[3] != _DEFAULT_PORTS.get(scheme) else ""
    site = f"[{host[1]}]" if ":" in host[1] else host[1]
    return "url", f"{scheme}://{site}{port}/{(parts[4] or '').removeprefix('/')}"


def _host(text: str, stated: str | None) -> Value | None:
    """Or a hash in capitals."""
    if value := _plain(text, stated):
        return value
    name = text.lower().removeprefix("*").strip(".")
    try:
        if name.count(":") > 1:
            address = ip_address(name)
            return "address", str(getattr(address, "ipv4_mapped", None) or address).split("%")[0]
        if re.fullmatch(r"(\d{1,3}\.){3}\d{1,3}", name):  # some lists pad with zeros
            name = ".".join(str(int(it)) for it in name.split("."))
        return _plain(name if name.isascii() else name.encode("idna").decode(), stated)
    except ValueError:
        return None


def _addresses(text: str) -> Value | None:
    """A network, or a range such as 192.0.2.5-192.0.2.9 or 192.0.2.5-9."""
    if not re.fullmatch(r"[\da-fA-F.:]+ ?[-/] ?[\da-fA-F.:]+", text):
        return None
    first, is_range, last = text.replace(" ", "").partition("-")
    try:
        if not is_range:
            network = ip_network(first, strict=False)
            is_one = network.num_addresses == 1
            return ("address", str(network[0])) if is_one else ("network", str(network))
        last = f"{first.rpartition('.')[0]}.{last}" if last.isdecimal() else last
        low, high = ip_address(first), ip_address(last)
    except ValueError:
        return None
    return (
        ("network", f"{low}-{high}")
        if low.version == high.version and int(low) <= int(high)
        else None
    )
