"""Guessing that the records of logins show."""

from typing import NamedTuple

from forensic_ids.detectors.detector import Scene
from forensic_ids.detectors.episodes import episodes
from forensic_ids.detectors.guessing.accepted import BY_PASSWORD, Accepted, accepted_logins
from forensic_ids.detectors.guessing.settings import AUTHORISED, GUESSING, STALE, GuessingSettings
from forensic_ids.findings.events import Event, at_least, details, limits, noted, strongest
from forensic_ids.findings.records import Technique
from forensic_ids.traffic.store import SECOND
from forensic_ids.wording import counted, listed, span

# Kerberos has the like errors for a service's name, which say nothing of the account.
_UNKNOWN_NAME = "C_PRINCIPAL_UNKNOWN|CLIENT_NOT_FOUND|NO_SUCH_USER"
_WRONG_KEY = f"{_UNKNOWN_NAME}|PREAUTH_FAILED|BAD_INTEGRITY|CLIENT_REVOKED|LOCKED"
_OTHER_FAULT = "EXPIRED|MUST_CHANGE|NO_LOGON_SERVERS|NOT_STARTED|TRUSTED_|RESOURCES|^4[25]\\d$"
REFUSED = f"""{BY_PASSWORD} AND success IS false AND if(protocol = 'kerberos',
    regexp_matches(reason, '{_WRONG_KEY}'),
    NOT regexp_matches(coalesce(reason, ''), '{_OTHER_FAULT}'))"""

_FAMILY = "if(protocol IN ('kerberos', 'ntlm', 'smb'), 'windows', protocol)"
_PER_MINUTE, _PER_MINUTE_IN_BURSTS = 7, 20  # more than a timer's retries give
_ENDED_FACTOR = 0.6  # a run that ends in a success may be short
_REFUSED_SHARE = (0.2, 0.6, 0.8)
_SPRAYING = Technique("T1110.003", "Password Spraying")


class _Run(NamedTuple):
    number: int
    family: str
    protocols: list[str]
    refusals: int
    connections: int
    accounts: list[str]
    unknown: int
    by_proxy: bool
    seconds: float
    busiest_minute: int
    passed: int
    ends_in_success: bool

    @property
    def comes_in_bursts(self) -> bool:
        """Windows and web clients repeat a stored password in bursts, so it takes more there."""
        return self.family in ("windows", "http")


def refused_logins(rule: GuessingSettings, scene: Scene) -> list[Event]:
    store, least = scene.store, min(rule.refusals[0], rule.accounts[0])
    if not store.rows("FROM logins WHERE NOT success LIMIT 1"):
        return []
    episodes(
        store,
        "found",
        f"""SELECT said, id, t, src, dst, sport, dport, protocol, {_FAMILY} AS family, "user",
            reason FROM logins_seen WHERE {REFUSED}""",
        "src, family",
        rule.pause_seconds,
        f"count(*) >= {least}",
    )
    if not store.rows("FROM found LIMIT 1"):
        return []
    accepted = accepted_logins(store, rule.pause_seconds)
    runs = store.rows(f"""
        WITH runs AS (
            SELECT event, src, family, list(DISTINCT protocol ORDER BY protocol) AS protocols,
                count(*) AS refusals, count(DISTINCT (dst, sport)) AS connections,
                coalesce(list(DISTINCT lower("user") ORDER BY lower("user"))
                    FILTER ("user" <> ''), []) AS accounts,
                count(*) FILTER (regexp_matches(reason, '{_UNKNOWN_NAME}')) AS unknown,
                bool_and(reason IS NOT DISTINCT FROM '407') AS by_proxy,
                min(t) AS first, max(t) AS last, max(in_a_minute) AS busiest
            FROM (SELECT *, count(*) OVER (PARTITION BY event ORDER BY t
                RANGE {60 * SECOND - 1} PRECEDING) AS in_a_minute FROM found)
            GROUP BY event, src, family HAVING refusals >= {least}
        ), passed AS (
            SELECT event, count(*) AS passed FROM (
                SELECT src, t, {_FAMILY} AS family FROM logins_seen WHERE success AND {BY_PASSWORD}
            ) l ASOF JOIN runs r ON l.src = r.src AND l.family = r.family AND t >= first
            WHERE t <= last GROUP BY event
        )
        SELECT event, family, protocols, refusals, connections, accounts, unknown, by_proxy,
            (last - first) / {SECOND}, busiest, coalesce(passed, 0),
            coalesce(let_in_at <= last + {round(rule.gap_seconds * SECOND)}, false)
        FROM runs LEFT JOIN passed USING (event)
        LEFT JOIN (
            SELECT event, min(t) AS let_in_at FROM let_in l
            SEMI JOIN found f ON l.event = f.event AND lower(l."user") = lower(f."user")
            GROUP BY event
        ) USING (event) ORDER BY event""")
    store.run("INSERT INTO found BY NAME SELECT event, said, id, t FROM let_in")
    return [_event(rule, run, accepted[run.number]) for run in map(_Run._make, runs)]


def _is_like_retrying(rule: GuessingSettings, run: _Run) -> bool:
    bursts = run.comes_in_bursts
    steady = run.seconds <= rule.gap_seconds * (run.refusals - 1)
    if len(run.accounts) >= rule.accounts[0]:
        return not steady and len(run.accounts) < 2 * rule.accounts[1]
    return run.by_proxy or not (
        run.busiest_minute >= (_PER_MINUTE_IN_BURSTS if bursts else _PER_MINUTE)
        or (steady and run.ends_in_success)
        or (steady and not bursts and run.refusals >= 2 * run.connections)
    )


def _event(rule: GuessingSettings, run: _Run, accepted: Accepted) -> Event:
    low, medium, high = rule.refusals
    if run.ends_in_success and not run.comes_in_bursts:
        medium = max(low, medium * _ENDED_FACTOR)
    count = strongest(
        at_least("Refused logins", run.refusals, "", (low, medium, high)),
        at_least("Accounts refused", len(run.accounts), "", rule.accounts),
    )
    share = run.refusals / (run.refusals + run.passed)
    protocols = listed(it.title() if it == "kerberos" else it.upper() for it in run.protocols)
    refused = counted(run.refusals, f"{protocols} login")
    rest = f", under {len(run.accounts):,} account names" * (len(run.accounts) > 1)
    rest += accepted.clause
    remarks = accepted.remarks or [
        f"Until {span(rule.pause_seconds)} after the last refusal, the records show no login "
        "accepted there for an account that this client had not used before."
    ]
    if run.unknown:
        remarks.append(
            f"In {counted(run.unknown, 'refusal')} the server said that it has no such account. "
            "Such replies tell a client which names exist."
        )
    sprayed = len(run.accounts) >= rule.accounts[0] and run.refusals <= 3 * len(run.accounts)
    return Event(
        run.number,
        lambda who: f"{who.source} tried {refused} that {who.target} refused{rest}.",
        [
            count,
            at_least(
                "Refusals, as a share of these and the client's accepted logins in that time",
                share,
                "share",
                _REFUSED_SHARE,
            ),
            noted("Refusals in the busiest minute", run.busiest_minute),
        ],
        [STALE, "A gateway or shared host that logs in for many users.", AUTHORISED],
        "count",
        _SPRAYING if sprayed and run.unknown < run.refusals else GUESSING,
        limits(
            (
                _is_like_retrying(rule, run),
                "low",
                "Clients that retry a stored password give the same pattern.",
            )
        ),
        [*remarks, "fids keeps no password, so it does not say whether the passwords differed."],
        details=[*accepted.details, *details(("Accounts refused", "users", run.accounts))],
        attempts_only=not accepted.got_in,
        stage="break-in" if accepted.got_in else None,
    )
