"""Data in DNS: in the names and answers under one domain, or failing those, in queries' sizes."""

import re
from base64 import b32decode
from dataclasses import dataclass
from itertools import takewhile

from forensic_ids.detectors.citing import first_of
from forensic_ids.detectors.detector import Scene
from forensic_ids.detectors.names.lookups import ASKED, PASSED_ON, has_lookups
from forensic_ids.detectors.sql import is_address
from forensic_ids.detectors.thresholds import Levels
from forensic_ids.findings.events import Event, Limit, at_least, details, limits, noted
from forensic_ids.findings.records import Technique
from forensic_ids.wording import counted, in_quotes, size

TECHNIQUE = Technique("T1071.004", "Application Layer Protocol: DNS")
INNOCENT = (
    "An anti-virus or web filter that asks for the reputation of files and sites through DNS.",
    "Telemetry or a network measurement that gives each look-up a name of its own.",
    "A permitted test, or a user's way round a captive portal.",
)
_SAMPLE = 20
_LONG_DATA = 56  # characters; a hash or an identifier is shorter, but for SHA-256
_SHORT_DATA = 12
_HASH_LENGTHS = (32, 40, 64)
_ADDRESS_TYPES = "('A', 'AAAA', 'HTTPS', 'SVCB')"

_UUID = "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_RUN = r"[^.-]{12,}|\b[0-9a-f]{8,}\b"
_ENCODED = r"[0-9][a-z]+[0-9]|[0-9a-f]{12}|^[0-9a-f]+$|[#+/=]|[^.-]{28}|[^aeiouy]{6}.{10}"
# A whole name, before a search suffix or a blocklist's domain
APPENDED = r"\.(com|net|org|info|biz|ru|cn|xyz|top|pw)(\.[a-z-]+)*$"
POLICY = "^(v=(spf|dkim|dmarc|sts|tlsrpt)|k=rsa|ms=ms|[a-z0-9_-]+verif[a-z0-9_-]*[=:])"

# With no public domain, the zone is the last two labels, as far as they are not data themselves.
# `data` is the encoded runs of a name, and `told` the encoded texts of its answers.
_NAMES = f"""
CREATE OR REPLACE TABLE carrier AS
WITH names AS (
    SELECT src, query, min(t) AS t,
        coalesce(bool_or(type NOT IN {_ADDRESS_TYPES}), false) AS wants_data,
        list_distinct(flatten(list(answers) FILTER (type IN {_ADDRESS_TYPES}))) AS addresses,
        list_distinct(flatten(list(answers) FILTER (type IN ('TXT', 'NULL')))) AS texts
    FROM {ASKED} ANTI JOIN {PASSED_ON} USING (src, query)
    WHERE type IN ('TXT', 'NULL') OR regexp_matches(query, '{_RUN}')
    GROUP BY src, query
), zoned AS (
    SELECT *, public_domain(query) AS domain, CASE
        WHEN NOT (wants_data AND regexp_matches(domain, '^[^.-]{{32}}')) AND domain <> ''
            THEN domain
        WHEN regexp_matches(query, '(^|\\.)([0-9a-f]+|[^.]{{16,}})$') THEN ''
        WHEN regexp_matches(query, '(^|\\.)([0-9a-f]{{8,}}|[^.-]{{16,}})\\.[^.]+$')
            THEN regexp_extract(query, '[^.]*$')
        ELSE regexp_extract(query, '([^.]+\\.)?[^.]*$') END AS zone,
        rtrim(regexp_replace(regexp_replace(query[:length(query) - length(zone)],
            '\\\\x..', '#', 'g'), '{_UUID}', '', 'g'), '.') AS front
    FROM names
), read AS (
    SELECT *, list_filter(regexp_extract_all(front, '{_RUN}'),
            lambda it: regexp_matches(it, '{_ENCODED}')) AS runs,
        array_to_string(runs, '') AS data, regexp_replace(front, '{_RUN}', '', 'g') AS rest,
        list_sort(list_filter(addresses, lambda it: {is_address("it")})) AS ips,
        if(len(list_filter(texts, lambda it: regexp_matches(lower(it), '{POLICY}'))) > 0, [],
            list_filter(texts, lambda it: regexp_matches(it, '[^ .]{{32}}'))) AS told
    FROM zoned WHERE NOT regexp_matches(front || '.' || split_part(zone, '.', 1), '{APPENDED}')
)
SELECT src, zone, zone IS NOT DISTINCT FROM domain AS is_public, query, t, runs, data, rest,
    wants_data, ips, told
FROM read WHERE (data <> '' OR len(told) > 0)
    AND NOT coalesce(len(ips) BETWEEN 1 AND len(addresses) - 1, false) -- an alias of a real host
WINDOW own AS (PARTITION BY src, zone)
QUALIFY greatest(count(DISTINCT data) OVER own, sum(len(told)) OVER own)"""

_ZONES = f"""
WITH sent AS (
    SELECT src, zone, count(*) AS names, sum(length(data)) AS characters,
        sum(length(data) * CASE WHEN regexp_full_match(data, '[0-9a-f]*') THEN 4
            WHEN regexp_full_match(data, '[a-z0-9]*') THEN 5 ELSE 6 END) // 8 AS up
    FROM (SELECT DISTINCT src, zone, data FROM carrier WHERE data <> '') GROUP BY ALL
), got AS (
    SELECT src, zone, count(*) AS texts,
        sum(length(regexp_replace(text, '\\\\x..', '#', 'g'))) AS down
    FROM (SELECT DISTINCT src, zone, unnest(told) AS text FROM carrier) GROUP BY ALL
), visits AS (
    SELECT src, zone, sum(visits) AS visits
    FROM (SELECT DISTINCT src, zone, unnest(ips) AS ip FROM carrier) JOIN host USING (ip) JOIN (
        SELECT src, dst AS host, count(*) AS visits FROM (FROM examined UNION ALL FROM loose)
        WHERE dport <> 53 GROUP BY ALL) USING (src, host)
    GROUP BY ALL
), zones AS (
    SELECT src, zone, bool_or(is_public) AS is_public, count(*) AS asked,
        count(*) FILTER (data <> '') AS encoded,
        count(*) FILTER (wants_data) AS wanting,
        count(*) FILTER (regexp_matches(ips[1], '^127\\.') AND ips[1] <> '127.0.0.1') AS listed,
        count(*) FILTER (NOT regexp_matches(ips[1], '^(127|0)\\.|^::1?$')) AS resolved,
        count(DISTINCT rest) AS forms, min(reverse(query)) AS least, max(reverse(query)) AS most,
        min_by(query, (t, query), 3) AS examples, min_by(runs, (t, query), {_SAMPLE}) AS runs
    FROM carrier GROUP BY src, zone
)
SELECT dense_rank() OVER (ORDER BY src, zone) AS event, zone, is_public,
    if(is_public, repute(zone), 'obscure'), is_operated(examples[1]),
    src IN (SELECT src FROM examined WHERE dport <> 53), asked, encoded, wanting, listed,
    resolved, forms, [least, most], examples, runs, coalesce(names, 0),
    coalesce(characters, 0), coalesce(up, 0), coalesce(texts, 0), coalesce(down, 0),
    coalesce(visits, 0)
FROM zones LEFT JOIN sent USING (src, zone) LEFT JOIN got USING (src, zone)
LEFT JOIN visits USING (src, zone) ORDER BY event"""


@dataclass(frozen=True)
class _Zone:
    """One host's names under one domain that hold encoded text, or were answered with it."""

    number: int
    zone: str
    is_public: bool
    repute: str
    is_operated: bool
    connections_seen: bool
    asked: int
    encoded: int
    wanting: int  # asked for something other than an address
    listed: int  # answered as a blocklist does
    resolved: int
    forms: int  # of what is left of the names without their data
    extremes: list[str]  # the first and last of the names, each written backwards
    examples: list[str]
    runs: list[list[str]]
    names: int
    characters: int
    up: int
    texts: int
    down: int
    visits: int  # connections to the addresses in the answers

    @property
    def ending(self) -> str:
        """A domain that is not public is as much of the last two labels as the names share."""
        if self.is_public:
            return self.zone
        labels = zip(*(it.split(".")[:2] for it in self.extremes), strict=False)
        return ".".join(one for one, _ in takewhile(lambda it: it[0] == it[1], labels))[::-1]

    @property
    def is_text(self) -> bool:
        return sum(any(map(_decodes_to_text, it)) for it in self.runs) > len(self.runs) / 2

    @property
    def is_heavy(self) -> bool:
        return self.characters > _LONG_DATA * self.names or self.texts > self.asked / 2

    @property
    def is_ordinary(self) -> bool:
        """The names are those of hosts that were then visited, or of a known service."""
        if self.is_operated or (self.repute == "well known" and not self.is_heavy):
            return not self.is_text
        return self.visits >= self.asked / 4 and not (self.is_text or self.wanting)

    @property
    def doubts(self) -> list[Limit]:
        if self.is_text:
            return []
        shapes = {tuple(map(len, it)) for it in self.runs}
        are_alike = len(shapes) == 1 and self.forms <= 2
        are_hashes = are_alike and shapes <= {(it,) for it in _HASH_LENGTHS}
        are_hosts = self.resolved > self.asked / 2 and not self.is_heavy and not self.wanting
        is_reserved = self.zone.startswith("example.")
        return limits(
            (self.repute == "well known" and not is_reserved, "low", "The domain is well known."),
            (
                self.characters <= _SHORT_DATA * self.names and not self.wanting,
                "low",
                "The encoded parts are as short as the names that virtual machines and containers "
                "are given.",
            ),
            (
                not (self.is_public or self.wanting or self.resolved)
                and self.characters < _HASH_LENGTHS[0] * self.names,
                "low",
                "The names are short, lie under no public domain, and did not resolve.",
            ),
            (self.listed, "low", "Some answers are the codes that a blocklist gives."),
            (
                are_hashes and self.down < 100 * self.asked,
                "low",
                "Each name holds one value of the length of a hash.",
            ),
            (
                are_hosts
                and (
                    self.repute == "shared hosting"
                    or self.characters < 20 * self.names
                    or (are_alike and not self.connections_seen)
                ),
                "low",
                "The names resolve, and could be the identifiers of hosts or of sessions.",
            ),
        )


def in_names(scene: Scene, names: Levels, data_bytes: Levels) -> list[Event]:
    store = scene.store
    if not has_lookups(store, names[0]):
        return []
    store.run(f"{_NAMES} >= {names[0]}")
    if not store.rows("FROM carrier LIMIT 1"):
        return []
    store.run(f"""
        CREATE OR REPLACE TABLE found AS
        SELECT event, id, said, t FROM {ASKED} JOIN (
            SELECT src, query, dense_rank() OVER (ORDER BY src, zone) AS event FROM carrier
        ) USING (src, query)""")
    # A server that was asked about nothing else, while another was, is the far end itself.
    direct = store.rows(f"""
        WITH servers AS (
            SELECT src, dst, count(*) AS total, count(event) AS own, min(event) AS event
            FROM {ASKED} LEFT JOIN (SELECT said, event FROM found) USING (said) GROUP BY src, dst)
        SELECT event FROM servers QUALIFY own >= 0.9 * total
            AND count(*) FILTER (own = 0) OVER (PARTITION BY src) > 0""")
    zones = (_Zone(*row) for row in store.rows(_ZONES))
    numbers = {number for (number,) in direct}
    return [
        _event(it, it.number in numbers, names, data_bytes) for it in zones if not it.is_ordinary
    ]


def _event(zone: _Zone, is_direct: bool, names: Levels, data_bytes: Levels) -> Event:
    factor, count = 0.5 if zone.is_text else 1, max(zone.names, zone.texts)
    measurements = [
        at_least(
            "Data that the names and answers could carry",
            zone.up + zone.down,
            "bytes",
            data_bytes,
            factor,
        ),
        at_least("Different encoded names or answers", count, "", names, factor),
        noted("Of that, in the names", zone.up, "bytes"),
        noted("Of that, in answers of the types TXT and NULL", zone.down, "bytes"),
    ]
    under = f" under {in_quotes(zone.ending)}" * bool(zone.ending)
    up, down = f"about {size(zone.up)}", f"{size(zone.down)} of encoded-looking data"
    if zone.up:
        what = f"{counted(zone.encoded, 'encoded-looking name')}{under}, which could carry {up}"
        what += f", and was sent {down} in answers" * bool(zone.down)
    else:
        what = f"{counted(zone.asked, 'name')}{under}, and was sent {down} in the answers"
    plain = zone.asked - zone.encoded
    remarks = {
        "The amount in the names is an estimate. It allows 4 bits for a character of hexadecimal, "
        "5 for other letters and digits, and 6 otherwise. It includes any headers and "
        "counters.": zone.up,
        f"The answers counted include those to {counted(plain, 'further name')} under the domain, "
        "too short or plain to look encoded.": zone.up and plain,
        "Most of the first names decode, as hexadecimal or Base32, to plain text.": zone.is_text,
        "The names end in no public domain, so only a server that was set up for them could "
        "answer.": not zone.is_public,
        "The host asked this server about little else, and used another as well.": is_direct,
    }
    return Event(
        zone.number,
        lambda who: f"{who.source} looked up {what}.",
        measurements,
        INNOCENT,
        "count",
        TECHNIQUE,
        zone.doubts,
        [remark for remark, applies in remarks.items() if applies],
        details=[
            *details(("Domain", "names", [zone.ending])),
            *first_of(zone.asked, "Names", "texts", zone.examples),
        ],
        relayed=zone.is_public and not is_direct,
    )


def _decodes_to_text(run: str) -> bool:
    if re.fullmatch("([0-9a-f]{2}){6,}", run):
        data = bytes.fromhex(run)
    elif re.fullmatch("[a-z2-7]{16,}", run):
        data = b32decode(run[: len(run) // 8 * 8], casefold=True)
    else:
        return False
    return bool(re.fullmatch(rb"[\t\n\r -~]+", data))
