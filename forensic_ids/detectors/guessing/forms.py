"""Guessing at a web form: many requests to one path, with replies that are alike."""

from typing import NamedTuple

from forensic_ids.detectors.citing import cite
from forensic_ids.detectors.detector import Scene
from forensic_ids.detectors.episodes import ALIKE, episodes
from forensic_ids.detectors.guessing.settings import (
    AUTHORISED,
    GUESSING,
    SERVER_LOG,
    STALE,
    GuessingSettings,
)
from forensic_ids.detectors.sql import PLACED, UNEXPLAINED, URI_PATH
from forensic_ids.findings.events import Event, at_least, at_most, details, limits, noted
from forensic_ids.traffic.store import SECOND, Store
from forensic_ids.wording import counted, in_quotes

_LOGIN_PATH = (
    r"(?i)log[_-]?[io]n|sign[_-]?in|xmlrpc\.php|j_\w*security_check|/sessions?/?$"
    r"|/auth(enticate|entication)?(\.\w+|/)?$|/(admin|administrator|phpmyadmin)(/|/index\.php)?$"
)
_PASSWORD_PARAMETER = r"(?i)[?&][\w.-]*(pass(word|wd)?|pwd?)="
_PASSWORD_SPREAD = 64  # bytes by which names and passwords make one form differ in size
_LARGEST_FORM = 2_000
_BARE_FORM, _PAGE = 200, 500  # bytes of a name and a password at most, and of a page at least
_BY_HAND_SECONDS = 2  # nobody types passwords faster
_MOST_SUCCESSES = 0.1


class _Run(NamedTuple):
    number: int
    path: str
    site: str | None
    at_login: bool
    outbound: bool
    requests: int
    sizes: int
    spread: float | None
    posted: bool
    gap: float
    answered: int
    alike: int
    odd: int
    first_odd: list[int] | None


def form_requests(rule: GuessingSettings, scene: Scene) -> list[Event]:
    store, least = scene.store, max(2, rule.refusals[0])
    offers = f"(method = 'POST' OR regexp_matches(uri, '{_PASSWORD_PARAMETER}'))"
    if not store.rows(f"SELECT 1 FROM http WHERE {offers} HAVING count(*) >= {least}"):
        return []
    store.run(f"""
        CREATE OR REPLACE TABLE form_request AS
        SELECT said, id, t, src, dst, dport, {URI_PATH} AS path, host, method, status,
            response_bytes, if(method = 'POST', request_bytes, length(uri)) AS size,
            split_part(location, '?', 1) AS sent_to,
            regexp_matches(path, '{_LOGIN_PATH}') OR regexp_matches(uri, '{_PASSWORD_PARAMETER}')
                AS at_login
        FROM http_seen {UNEXPLAINED}
        WHERE {offers} AND {PLACED} AND (at_login
            OR secret_seen AND contains(request_type, 'form-urlencoded')
                AND request_bytes <= {_LARGEST_FORM}
                AND (status >= 300 OR contains(response_type, 'html'))
            OR status IN (401, 403) AND request_bytes BETWEEN 1 AND {_BARE_FORM}
            OR secret_seen IS NULL AND request_bytes BETWEEN 1 AND {_BARE_FORM}
                AND (status IN (302, 303) OR response_bytes >= {_PAGE}))
        QUALIFY count(*) OVER (PARTITION BY src, dst, dport, path) >= {least}""")
    if not store.rows("FROM form_request LIMIT 1"):
        return []
    rows = "FROM in_context(form_request) WHERE standing <> 'well known'"
    episodes(store, "found", rows, "src, dst, dport, path", rule.pause_seconds)
    runs = store.rows(f"""
        WITH usual AS (
            SELECT event, status AS usual_status, sent_to AS usual_place,
                median(response_bytes) AS usual_size, mad(response_bytes) AS deviation
            FROM found WHERE status IS NOT NULL GROUP BY event, status, sent_to
            QUALIFY row_number() OVER (
                PARTITION BY event ORDER BY count(*) DESC, status, sent_to) = 1
        ), compared AS (
            SELECT *, t - lag(t) OVER (PARTITION BY event ORDER BY t, said) AS gap,
                abs(response_bytes - usual_size) AS off,
                status = usual_status AND coalesce(off <= {ALIKE} * usual_size, true) AS is_alike,
                status BETWEEN 200 AND 399 AND (status <> usual_status OR sent_to <> usual_place
                    OR response_bytes > 0 AND off > {_PASSWORD_SPREAD / 2} + 10 * deviation)
                    AS is_odd
            FROM found LEFT JOIN usual USING (event)
        )
        SELECT event, path, min(host), bool_or(at_login), bool_or(way = 'outbound'), count(*),
            count(DISTINCT size), quantile_disc(size, 0.9) - quantile_disc(size, 0.1),
            bool_and(method = 'POST'), median(gap) / {SECOND}, count(status),
            count(*) FILTER (is_alike), count(*) FILTER (is_odd), min([t, said]) FILTER (is_odd)
        FROM compared WHERE usual_status IS DISTINCT FROM 404
        GROUP BY event, path HAVING count(*) >= {least} ORDER BY event""")
    return [_event(rule, store, run) for run in map(_Run._make, runs) if _may_be_guessing(run)]


def _may_be_guessing(run: _Run) -> bool:
    """A poll repeats one request, and other uses of a form vary more than passwords do."""
    if (run.spread or 0) > _PASSWORD_SPREAD and not run.path.endswith("xmlrpc.php"):
        return False
    hasty = run.gap <= _BY_HAND_SECONDS
    if not run.at_login:
        return hasty and run.sizes >= 4 and not run.outbound
    return hasty or run.sizes > 1 or (not run.outbound and (run.sizes == 0 or not run.posted))


def _event(rule: GuessingSettings, store: Store, run: _Run) -> Event:
    factor = 1 if run.at_login and run.gap <= _BY_HAND_SECONDS else 2
    measurements = [at_least("Requests", run.requests, "", rule.refusals, factor)]
    replies = ""
    if run.answered:
        share = run.alike / run.answered
        measurements.append(at_least("Replies that are alike", share, "share", rule.alike_share))
        replies = f"; {run.alike:,} of the replies had the same status and about the same size"
    measurements += [
        at_most("Median time between them", run.gap, "s", rule.gap_seconds),
        noted("Different sizes of request", run.sizes),
    ]
    remarks = ["fids keeps no content of a form, so it does not say which passwords were sent."]
    stands_out = run.first_odd and run.odd <= max(2, _MOST_SUCCESSES * run.requests)
    if run.first_odd and stands_out:
        t, first = run.first_odd
        remarks.append(
            f"{counted(run.odd, 'reply')} differed from the usual one in status, size or "
            f"redirection, as the reply to a correct password would. The first is in "
            f"{cite(store, first, t)}. {SERVER_LOG}"
        )
    sent = counted(run.requests, "POST request" if run.posted else "request")
    # The length of a password in a URL is not on record, so only a body can show a repeat.
    repeated = run.sizes == 1 and (run.posted or run.outbound or run.gap > _BY_HAND_SECONDS)
    return Event(
        run.number,
        lambda who: f"{who.source} sent {sent} to {in_quotes(run.path)} on {who.target}{replies}.",
        measurements,
        ["A program that logs in anew for each piece of work.", STALE, AUTHORISED],
        "count",
        GUESSING,
        limits(
            (repeated, "low", "The requests are all of one size, as when one is repeated."),
            (not run.at_login, "medium", "The path is not named like a login."),
            (not run.answered, "medium", "The records hold no reply."),
        ),
        remarks,
        details=details(("Site", "names", [run.site]), ("Path", "urls", [run.path])),
        attempts_only=not stands_out,
        stage="break-in" if stands_out else None,
    )
