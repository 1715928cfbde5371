"""STIX 2: the patterns of indicators, and observables.

A pattern is read if any one of its comparisons is enough to meet it, or it gives the hash of one
file. As in other lists, a host is sought without its port, and its description says so. To seek a
part of any other pattern could match a host that the pattern does not blame.
"""

import re
from collections.abc import Iterator
from typing import Any

from forensic_ids.readers.indicators.values import (
    OTHER_TYPE,
    Listed,
    Value,
    stated_type,
    value_of,
    with_conditions,
)

_STRING = r"'(?:[^'\\]|\\.)*+'"
_COMPARISON = re.compile(
    rf"(?<![\w-])([\w-]++:(?:[\w.-]|\[(?:\*|\d+)\]|{_STRING})++)\s*+((?:NOT\s+)?(?:[!<>]?=|[<>]|[A-Z]+))"
    rf"\s*+(\((?:{_STRING}|[^')])*+\)|[thb]?{_STRING}|[\w.+-]++)"
)
_END = r"network-traffic:(?:src|dst)_ref"
# MISP says of which type an end is, which its value shows anyway.
_TYPE_OF_AN_END = re.compile(rf"{_END}\.type\s*=\s*'[\w-]+'\s+AND\s+(?={_END}\.value)")
_OF_A_HOST = re.compile(
    r"network-traffic:(?:(?:src|dst)_port|protocols.*)|domain-name:resolves_to_refs.*"
)
_PATHS = {
    r"ipv[46]-addr:value|domain-name:resolves_to_refs\[\*\]\.value": "address",
    rf"domain-name:value|(?:x-[\w-]+-)?hostname:value|{_END}\.value": "domain",
    r"url:value": "url",
    r".*ja3(?![a-z]).*": "ja3",
    r".*ja4(?![a-z]).*": "ja4",
}
_DEEPEST = 3  # brackets around a group of such conditions
_OBSERVABLES = {
    "ipv4-addr": "address",
    "ipv6-addr": "address",
    "domain-name": "domain",
    "hostname": "domain",  # OpenCTI's own
    "url": "url",
}
_NO_INDICATOR = "it is neither an indicator nor an observable that fids seeks"


def objects_in(document: Any) -> list[Any] | None:
    """Those of a bundle, a TAXII envelope, a list or a lone object. None if it is no STIX."""
    if isinstance(document, dict) and (document.get("type") == "bundle" or "objects" in document):
        return objects if isinstance(objects := document.get("objects"), list) else []
    objects = document if isinstance(document, list) else [document]
    is_stix = any(isinstance(it, dict) and "--" in str(it.get("id")) for it in objects[:1])
    return objects if is_stix else None


def stix_entries(objects: list[Any]) -> Iterator[Listed]:
    whole = [it for it in objects if isinstance(it, dict)]
    revoked = {str(it.get("id")) for it in whole if it.get("revoked") is True}
    latest = {
        str(it.get("id")): str(it["modified"])
        for it in sorted(
            (it for it in whole if "modified" in it), key=lambda it: str(it["modified"])
        )
    }
    callers = {str(it["src_ref"]) for it in whole if "src_ref" in it}

    def obstacle(it: dict[str, Any]) -> str | None:
        id, kinds = str(it.get("id")), it.get("indicator_types") or it.get("labels")
        if id in revoked:
            return "it has been revoked"
        if str(it.get("modified")) != latest.get(id, "None"):
            return "the list holds a later version of it"
        if id in callers:
            return "it is the source of observed traffic, which may be the victim"
        return "it is marked as benign" if kinds == ["benign"] else None

    # Platforms export an indicator's observables with it. The indicator says what they mean.
    spoken_for = {
        _unquoted(text).lower()
        for it in (whole if any("value" in it or "hashes" in it for it in whole) else ())
        for text in re.findall(_STRING, str(it.get("pattern", "")))
    }
    for number, it in enumerate(objects, 1):
        if not isinstance(it, dict):
            yield number, _NO_INDICATOR, ""
        elif reason := obstacle(it):
            yield number, reason, ""
        elif it.get("type") == "indicator":
            about = str(it.get("name") or it.get("description") or "")
            pattern = _TYPE_OF_AN_END.sub("", str(it.get("pattern", "")))
            if it.get("pattern_type", "stix") != "stix":
                yield number, "its pattern is in another language, such as YARA or Snort", ""
                continue
            pattern, conditions = _without_conditions(pattern)
            about = with_conditions(conditions, about) if conditions else about
            yield from ((number, value, about) for value in _of_pattern(pattern))
        else:
            for stated, text in _observed(it) or [(None, "")]:
                if stated and text.lower() in spoken_for:
                    yield number, "it is an observable that an indicator's pattern holds", ""
                else:
                    yield number, value_of(text, stated) if stated else _NO_INDICATOR, ""


def _observed(it: dict[str, Any]) -> list[tuple[str | None, str]]:
    if it.get("type") == "file" and isinstance(hashes := it.get("hashes"), dict):
        return [(stated_type(name), str(digest)) for name, digest in hashes.items()]
    stated = _OBSERVABLES.get(str(it.get("type")))
    return [(stated, str(it.get("value")))] if stated else []


def _without_conditions(pattern: str) -> tuple[str, str]:
    """A pattern less the ports, protocols and addresses that it asks of its hosts, and those."""
    if "AND" not in pattern:
        return pattern, ""
    conditions = []

    def set_aside(found: re.Match[str]) -> str:
        if not _OF_A_HOST.fullmatch(found[1]):
            return found[0]
        conditions.append(found[0].partition(":")[2])
        return "\0"

    rest = _COMPARISON.sub(set_aside, pattern)
    for _ in range(_DEEPEST):
        rest = re.sub(r"[(\[]\s*+\0(?:\s*+(?:OR|AND)\s*+\0)*+\s*+[)\]]", "\0", rest)
    rest = re.sub(r"\0\s*+AND\b", "", re.sub(r"\bAND\s*+\0", "", rest))
    return (pattern, "") if "\0" in rest else (rest, ", ".join(conditions))


def _of_pattern(pattern: str) -> Iterator[Value | str]:
    comparisons = _COMPARISON.findall(pattern)
    joints = set(re.findall(r"[^\s\[\]()]+", _COMPARISON.sub(" ", pattern))) - {"OR"}
    hashes = [it for it in comparisons if it[0].startswith("file:hashes.")]
    if hashes and joints == {"AND"} and _is_of_one_file(pattern, comparisons):
        comparisons, joints = hashes, set()
    if joints & {"AND", "FOLLOWEDBY", "WITHIN", "REPEATS", "START"}:
        yield "its pattern needs several conditions at once (AND, FOLLOWEDBY, a time or a count)"
    elif joints or not comparisons:
        yield "its pattern was not understood"
    else:
        for path, operator, values in comparisons:
            if not (stated := _type_at(path)):
                yield OTHER_TYPE
            elif operator not in ("=", "IN", "ISSUBSET") or values[0] not in "('":
                yield "its pattern compares by other means than =, IN or ISSUBSET"
            else:
                for text in map(_unquoted, re.findall(_STRING, values) or ["''"]):
                    is_network = "_ref" in path and "/" in text
                    yield value_of(text, "address" if is_network else stated)


def _is_of_one_file(pattern: str, comparisons: list[tuple[str, str, str]]) -> bool:
    """Then any of its hashes identifies it, whatever its name or size is said to be."""
    is_one = _COMPARISON.sub("", pattern).count("[") == 1
    return is_one and all(path.startswith("file:") and how == "=" for path, how, _ in comparisons)


def _type_at(path: str) -> str | None:
    path = path.replace("'", "").lower()
    if path.startswith("file:hashes."):
        return stated_type(path.removeprefix("file:hashes."))
    return next((type for paths, type in _PATHS.items() if re.fullmatch(paths, path)), None)


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if "\\" in text else text[1:-1]
