"""An idle channel in DNS: a host keeps asking one little-known domain for anything new."""

from forensic_ids.detectors.citing import first_of
from forensic_ids.detectors.detector import Scene
from forensic_ids.detectors.names.lookups import ALREADY_REPORTED, ASKED, PASSED_ON, has_lookups
from forensic_ids.detectors.thresholds import Levels
from forensic_ids.detectors.tunnels.dns import APPENDED, INNOCENT, POLICY, TECHNIQUE
from forensic_ids.findings.events import Event, at_least, at_most, details, limits, noted
from forensic_ids.traffic.store import SECOND
from forensic_ids.wording import counted, in_quotes

_LONGEST_GAP = 120  # seconds; checks of a version or of one's own address are rarer
_IDENTIFIER = r"^([a-z]+\.)?[0-9a-f]{0,6}\d[0-9a-f]{0,6}\d[0-9a-f]{0,6}\.[^.]+\."
_OF_AN_ADDRESS = r"^(\d{1,3}\.){3}|^([0-9a-f]\.){8}|[0-9a-f]{32}"  # or of a file, by its hash
_POLLS = f"""(FROM {ASKED} WHERE type IN ('TXT', 'NULL') AND rcode IS DISTINCT FROM 'NXDOMAIN'
    OR type = 'A' AND len(answers) = 1 AND regexp_matches(query, '{_IDENTIFIER}')
        AND regexp_matches(query, '(^|\\.)[0-9a-f]{{4,8}}\\.'))"""

# An address is a signal if nothing connects to it. A blocker gives one address for many domains.
_FOUND = f"""
CREATE OR REPLACE TABLE found AS
WITH polls AS (
    SELECT said, id, t, src, query, type, answers[1] AS answer, public_domain(query) AS domain
    FROM {_POLLS} ANTI JOIN {PASSED_ON} USING (src, query)
    WHERE t IS NOT NULL AND NOT regexp_matches(query, '{_OF_AN_ADDRESS}')
        AND NOT regexp_matches(lower(coalesce(array_to_string(answers, ' '), '')),
            '{POLICY.removeprefix("^")}')
), ordinary_address AS (
    SELECT ip AS answer FROM host SEMI JOIN (FROM examined UNION ALL FROM loose) ON dst = host
    UNION SELECT answers[1] FROM dns WHERE type = 'A'
    GROUP BY ALL HAVING count(DISTINCT public_domain(query)) > 1
)
SELECT dense_rank() OVER (ORDER BY src, domain) AS event, * FROM (
    FROM polls ANTI JOIN {ALREADY_REPORTED} USING (src, domain)
    WHERE repute(domain) <> 'well known' AND NOT is_operated(query)
        AND NOT regexp_matches(query[:length(query) - length(domain) - 1], '{APPENDED}')
        AND (type <> 'A' OR answer NOT IN (FROM ordinary_address WHERE answer IS NOT NULL)
            AND (answer = '0.0.0.0' OR src IN (SELECT src FROM examined WHERE dport <> 53)))
    QUALIFY count(*) OVER (PARTITION BY src, domain) >= {{least}})"""


def in_polling(scene: Scene, polls: Levels) -> list[Event]:
    store = scene.store
    if not has_lookups(store, polls[0]) or not store.rows(
        f"SELECT src FROM {_POLLS} GROUP BY src HAVING count(*) >= {polls[0]} LIMIT 1"
    ):
        return []
    store.run(_FOUND.replace("{least}", str(polls[0])))
    rows = store.rows(f"""
        SELECT event, domain, count(*), count(*) FILTER (type = 'A'), count(DISTINCT query),
            min(DISTINCT query, 3), coalesce(median(gap), 0) / {SECOND}
        FROM (SELECT *, t - lag(t) OVER (PARTITION BY event ORDER BY t, said) AS gap FROM found)
        GROUP BY event, domain ORDER BY event""")
    return [_event(polls, *row) for row in rows]


def _event(
    polls: Levels,
    number: int,
    domain: str,
    count: int,
    for_addresses: int,
    names: int,
    examples: list[str],
    gap: float,
) -> Event:
    kinds = ["for text or raw data"] * (for_addresses < count)
    kinds += ["for an address to which the records show no connection"] * bool(for_addresses)
    what = f"{counted(count, 'look-up')} under {in_quotes(domain)}, asking {' or '.join(kinds)}"
    return Event(
        number,
        lambda who: f"{who.source} made {what}.",
        [
            at_least("Look-ups", count, "", polls),
            at_most("Median time between them", gap, "s", _LONGEST_GAP),
            noted("Different names", names),
        ],
        [*INNOCENT, "A device that fetches its settings or its own address through DNS."],
        "count",
        TECHNIQUE,
        limits((True, "medium", "Repeated look-ups alone do not show that data was carried.")),
        details=[
            *details(("Domain", "names", [domain])),
            *first_of(names, "Names", "texts", examples),
        ],
        relayed=True,
    )
