"""A client that asks for many paths in vain, sends attack strings, or calls itself a scanner."""

from typing import NamedTuple

from forensic_ids.detectors.citing import cite, first_of
from forensic_ids.detectors.detector import Scene
from forensic_ids.detectors.episodes import episodes
from forensic_ids.detectors.probing import patterns
from forensic_ids.detectors.sql import PLACED, UNEXPLAINED, URI_PATH, distinct_values, matches
from forensic_ids.detectors.thresholds import Levels
from forensic_ids.findings.events import (
    Event,
    Parties,
    at_least,
    details,
    grade,
    limits,
    strongest,
)
from forensic_ids.findings.records import MOST_DETAILED, Technique
from forensic_ids.flows.attack_text import ATTACKS
from forensic_ids.traffic.store import SECOND, Store
from forensic_ids.wording import counted, listed

_MISSING = "status IN (400, 403, 404, 405, 410, 501)"
_LEAST_IN_VAIN = 0.5  # of the paths that a client asks of a server; a crawler mostly finds its own
_LIKE_BYTES = 100  # a page for missing paths may repeat the path
_SOUGHT_KINDS = 3
_OUTBOUND_FACTOR = 3  # links and advertisements carry odd text to named sites
_REACTION = 60 * SECOND


class _Run(NamedTuple):
    number: int
    missing: int
    alike: int
    unanswered: int
    attacks: int
    kinds: list[str] | None
    attacks_answered: int
    attacks_served: int
    by_scanner: int
    agents: list[str] | None
    crawler: bool
    browsing: bool
    sites: list[str] | None
    attacked: list[str] | None
    paths: list[str] | None
    totals: list[int]  # of those two lists, uncut
    reaction: list[int] | None


def probes(scene: Scene, paths: Levels, attacks: Levels, pause: float) -> list[Event]:
    store = scene.store
    if not store.rows("FROM http LIMIT 1") or not _has_signs(store, paths):
        return []
    _mark(store, paths)
    if not store.rows("FROM web_probe LIMIT 1"):
        return []
    rows = "FROM in_context(web_probe) WHERE standing <> 'well known'"
    episodes(store, "found", rows, "src", pause)
    runs = store.rows(f"""
        WITH called AS (
            SELECT event, min([c.t, c.id]) AS reaction
            FROM (
                SELECT id, t, src, dst FROM placed
                WHERE NOT reply AND src IN (SELECT dst FROM found WHERE attack IS NOT NULL)
            ) c ASOF JOIN (
                SELECT min(event) AS event, t, dst AS server, h.host AS named FROM (
                    SELECT event, t, dst, unnest(regexp_extract_all(
                        carried, '\\d{{1,3}}(?:\\.\\d{{1,3}}){{3}}')) AS ip
                    FROM found WHERE attack IS NOT NULL
                ) JOIN host h USING (ip) WHERE named <> dst GROUP BY ALL
            ) a ON c.src = server AND c.dst = named AND c.t >= a.t
            WHERE c.t <= a.t + {_REACTION} GROUP BY event
        )
        SELECT * FROM (
            SELECT event, count(DISTINCT path) FILTER (in_vain AND {_MISSING}),
                count(DISTINCT path) FILTER (in_vain AND NOT {_MISSING}),
                count(DISTINCT path) FILTER (in_vain AND status IS NULL),
                count(attack), {distinct_values("attack")},
                count(attack) FILTER (status IS NOT NULL),
                count(attack) FILTER (status BETWEEN 200 AND 299), count(scanner),
                {distinct_values("scanner")},
                bool_and(crawler), bool_and(way = 'outbound' AND standing <> 'unnamed'),
                {distinct_values("site")},
                min(DISTINCT path, {MOST_DETAILED}) FILTER (attack IS NOT NULL),
                min(DISTINCT path, {MOST_DETAILED}) FILTER (in_vain),
                [count(DISTINCT path) FILTER (attack IS NOT NULL),
                    count(DISTINCT path) FILTER (in_vain)]
            FROM found GROUP BY event
        ) LEFT JOIN called USING (event) ORDER BY event""")
    return [_event(store, run, paths, attacks) for run in map(_Run._make, runs)]


def _has_signs(store: Store, paths: Levels) -> bool:
    """A quick look, which spares most cases the search. It makes the table `attack_text`."""
    store.run(f"""
        CREATE OR REPLACE TABLE attack_text AS
        FROM (
            SELECT text, {patterns.decoded("text")} AS plain FROM (
                SELECT DISTINCT unnest([uri, user_agent, referrer]) AS text FROM http
            ) WHERE text IS NOT NULL
        ) WHERE {matches("plain", "|".join(ATTACKS.values()))}""")
    return bool(
        store.rows(f"""
            SELECT 1 FROM attack_text UNION ALL SELECT 1 FROM http
            WHERE form_holds IS NOT NULL OR {matches("user_agent", patterns.SCANNER)}
            UNION ALL SELECT 1 FROM http WHERE referrer IS NULL
            GROUP BY src_ip, dst_ip HAVING count(*) >= {paths[0]} LIMIT 1""")
    )


def _mark(store: Store, paths: Levels) -> None:
    """Make the table `web_probe`. Paths that differ only in their numbers count as one shape.

    A form counts only at an inside server, since people post code to sites elsewhere.
    """
    store.run(f"""
        CREATE OR REPLACE TABLE web_probe AS
        WITH hostile AS MATERIALIZED (
            SELECT *, {patterns.attack_in("plain")} AS attack FROM attack_text
        ), asked AS MATERIALIZED (
            SELECT said, id, t, src, dst, status, response_bytes, {URI_PATH} AS path,
                coalesce(u.attack, a.attack, r.attack, if(inside, form_holds, NULL)) AS attack,
                coalesce(u.plain, a.plain, r.plain) AS carried,
                nullif(regexp_extract(lower(user_agent), '{patterns.SCANNER}'), '') AS scanner,
                coalesce({matches("user_agent", patterns.CRAWLER)}, false) AS crawler,
                referrer IS NULL AND NOT {matches("path", patterns.FETCHED_UNASKED)}
                    AND coalesce(method, '') NOT IN ('PROPFIND', 'OPTIONS') AS unprompted,
                status >= 300 OR contains(response_type, 'html') AS is_page,
                hash(regexp_replace(path, '[0-9a-f]{{8,}}|\\d+', '0', 'g')) AS shape
            FROM http_seen {UNEXPLAINED}
            LEFT JOIN (SELECT host AS dst, inside FROM host) USING (dst)
            LEFT JOIN hostile u ON u.text = uri LEFT JOIN hostile a ON a.text = user_agent
            LEFT JOIN (FROM hostile WHERE attack IN ('JNDI look-ups', 'Shellshock')) r
                ON r.text = referrer
            WHERE {PLACED}
        ), busy AS (
            SELECT src, dst, count(DISTINCT shape) AS shapes,
                median(response_bytes) AS usual_size, quantile_disc(status, 0.5) AS usual_status
            FROM asked WHERE unprompted GROUP BY ALL HAVING shapes >= {paths[0]}
        ), compared AS (
            SELECT *, status IS NOT DISTINCT FROM usual_status
                AND coalesce(abs(response_bytes - usual_size) <= {_LIKE_BYTES}, true) AS is_usual
            FROM asked JOIN busy USING (src, dst) WHERE unprompted
        ), judged AS (
            SELECT src, dst,
                count(DISTINCT shape) FILTER ({_MISSING})
                    >= greatest({paths[0]}, {_LEAST_IN_VAIN} * shapes) AS misses,
                count(DISTINCT shape) FILTER (is_usual) >= greatest({paths[1]}, 0.8 * shapes)
                    AND (count(DISTINCT nullif(regexp_extract(lower(path), '{patterns.SOUGHT}', 1),
                            '')) >= {_SOUGHT_KINDS}
                        OR count(*) FILTER (is_usual AND is_page AND response_bytes IS NOT NULL
                            AND NOT contains(path[2:-2], '/')) >= 0.8 * count(*)) AS catches_all
            FROM compared GROUP BY src, dst, shapes
        ), fruitless AS (
            SELECT DISTINCT said, true AS in_vain FROM compared JOIN judged USING (src, dst)
            WHERE if({_MISSING}, misses, is_usual AND catches_all)
        )
        SELECT said, id, t, src, dst, status, path, attack, carried, scanner, crawler, in_vain
        FROM asked LEFT JOIN fruitless USING (said)
        WHERE in_vain OR attack IS NOT NULL OR scanner IS NOT NULL""")


def _replies_to_attacks(run: _Run) -> str:
    requests = f"{counted(run.attacks, 'request')} with text typical of an attack"
    if not run.attacks_answered:
        return f"No reply is on record to the {requests}."
    unknown = run.attacks - run.attacks_answered
    return (
        f"Of the {requests}, {run.attacks_served:,} got a status of success"
        + f" and {unknown:,} got no reply that is on record" * bool(unknown)
        + ". A status does not show whether an attack worked."
    )


def _event(store: Store, run: _Run, paths: Levels, attacks: Levels) -> Event:
    factor = _OUTBOUND_FACTOR if run.browsing else 1
    in_vain = at_least("Paths probed", run.totals[1], "", paths, factor)
    hostile = at_least("Requests with text typical of an attack", run.attacks, "", attacks, factor)
    declared = at_least("Requests that name a scanner", run.by_scanner, "", paths)
    asked: list[str] = []
    sent: list[str] = []
    if run.missing:
        asked.append(
            f"{counted(run.missing, 'path that was', 'paths that were')} refused or not found"
        )
    if run.alike:
        asked.append(f"{counted(run.alike, 'path that', 'paths that all')} got much the same reply")
    if run.unanswered:
        asked.append(f"{counted(run.unanswered, 'path')} with no reply on record")
    if run.attacks:
        kinds = listed(run.kinds or ())
        sent.append(f"{counted(run.attacks, 'request')} with text typical of {kinds}")
    if run.by_scanner and not grade([strongest(in_vain, hostile)]):
        sent.append(f"{counted(run.by_scanner, 'request')} in the name of a scanning tool")

    def headline(who: Parties) -> str:
        deeds = [f"asked {who.target} for {listed(asked)}"] * bool(asked)
        deeds += [f"sent {listed(sent)}" + f" to {who.target}" * (not asked)] * bool(sent)
        return f"{who.source} {', and '.join(deeds)}{then}."

    remarks, then = [], ""
    if run.attacks:
        remarks.append(_replies_to_attacks(run))
    if run.reaction:
        t, first = run.reaction
        then = "; the server then contacted an address that such a request named"
        remarks.append(f"The server's connection to that address is {cite(store, first, t)}.")
    return Event(
        run.number,
        headline,
        [strongest(in_vain, hostile, declared)],
        [
            "An authorised vulnerability scan or penetration test.",
            "A crawler or link checker with an outdated list of pages.",
            "A search or a form whose text happens to look like code.",
        ],
        "count",
        Technique("T1190", "Exploit Public-Facing Application")
        if run.attacks
        else Technique("T1595.003", "Wordlist Scanning"),
        limits((run.crawler and not run.attacks, "low", "The client calls itself a crawler.")),
        remarks,
        details=[
            *details(("Sites", "names", run.sites)),
            *first_of(
                run.totals[0],
                "Paths that were sent text typical of an attack",
                "urls",
                run.attacked,
            ),
            *first_of(run.totals[1], "Paths probed", "urls", run.paths),
            *details(("Tools that the client named", "texts", run.agents)),
        ],
        attempts_only=not run.reaction,
        stage="break-in" if run.reaction else None,
    )
