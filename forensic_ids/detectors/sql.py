"""Pieces of SQL that several rules use."""

from collections.abc import Iterable

PLACED = "t IS NOT NULL AND src >= 0 AND dst >= 0"
"""A condition: the row has a time and both hosts."""
INSIDE_HOSTS = "(SELECT host FROM host WHERE inside)"
UNEXPLAINED = "ANTI JOIN (FROM member WHERE explains) USING (id)"
"""A join that leaves out the connections which an earlier rule has explained."""
TCP_HEADERS = "CASE basis WHEN 'payload' THEN 0 WHEN 'frame' THEN 66 ELSE 52 END"
"""The bytes counted for each packet beyond its payload, with TCP's timestamps."""
URI_PATH = r"regexp_extract(uri, '^(?:[a-zA-Z]+://[^/]*)?([^?#;]*)', 1)"


def among(column: str, numbers: Iterable[int]) -> str:
    """No column holds -2, which is there because SQL has no empty list."""
    return f"{column} IN ({', '.join(map(str, [-2, *numbers]))})"


def matches(text: str, pattern: str) -> str:
    """Whether the pattern is found anywhere in the text, in either case."""
    return f"regexp_matches({text}, $pattern$(?i){pattern}$pattern$)"


def is_address(name: str) -> str:
    """Whether a host's name is only an IP address."""
    return rf"regexp_full_match({name}, '(?i)[0-9.]+|\[?[0-9a-f]*:[0-9a-f:.]*\]?')"


def distinct_values(column: str) -> str:
    """An aggregate: the column's values in order, or null if it has none."""
    return f"list(DISTINCT {column} ORDER BY {column}) FILTER ({column} NOTNULL)"


def payload(side: str) -> str:
    """One side's bytes over UDP or ICMP, without headers. It needs either end's `ip`."""
    over_ip = "if(contains(ip, ':'), 48, 28)"
    headers = f"if(basis = 'payload', 0, {over_ip} + if(basis = 'frame', 14, 0))"
    return f"greatest({side}_bytes - {side}_packets::HUGEINT * {headers}, 0)"
