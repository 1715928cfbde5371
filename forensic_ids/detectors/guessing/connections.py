"""Guessing by connections: a login service that has the same short conversation again and again."""

from functools import partial
from typing import NamedTuple

from forensic_ids.detectors.citing import cite
from forensic_ids.detectors.detector import Scene
from forensic_ids.detectors.episodes import ALIKE, NO_TIMES, episodes
from forensic_ids.detectors.guessing.accepted import Accepted, accepted_logins
from forensic_ids.detectors.guessing.sessions import LOGIN_PROTOCOLS, PROTOCOLS, gather_sessions
from forensic_ids.detectors.guessing.settings import (
    AUTHORISED,
    GUESSING,
    SERVER_LOG,
    STALE,
    GuessingSettings,
)
from forensic_ids.detectors.sql import UNEXPLAINED
from forensic_ids.findings.events import Event, Parties, at_least, at_most, limits, noted, strongest
from forensic_ids.flows.protocols import TCP
from forensic_ids.traffic.store import SECOND, Store
from forensic_ids.wording import counted

_SSH_KEY_EXCHANGE = 1_000  # bytes, below which no password can have been sent
_REFUSAL_SECONDS = 2  # by which an SSH server delays each refusal
_PATIENCE = 4  # times the gap, where each connection seems to hold refusals
_ONLY_A_LOGIN, _HASTY_SECONDS = 400, 1  # bytes of payload; a health check is slower
_LARGER, _LARGER_BYTES = 4, 8_000  # times the median, and at least; resent packets count too
_LONGER, _LONGER_SECONDS = 10, 180  # servers wait two minutes for a login


class _Run(NamedTuple):
    number: int
    port: int
    service: str | None
    connections: int
    alike: float | None
    size: float | None
    median_gap: float | None
    mean_gap: float | None
    seconds: float | None
    payload: float | None
    well_known: bool
    guessed_failures: int
    guessed_ordinary: bool
    tiny: int  # connections too small for an SSH login
    larger: int | None
    first_larger: list[int] | None
    guessed_in: int | None
    first_guessed_in: list[int] | None

    @property
    def is_ssh(self) -> bool:
        return self.service == "ssh" or (self.port == 22 and not self.service)

    @property
    def tries(self) -> float:
        """The refusals that each SSH connection seems to hold, by a sensor or by its length."""
        waited = (self.seconds or 0) if self.is_ssh and (self.seconds or 0) < _LONGER_SECONDS else 0
        return max(waited / _REFUSAL_SECONDS, self.guessed_failures / self.connections)

    @property
    def is_only_logins(self) -> bool:
        is_hasty = self.mean_gap is not None and self.mean_gap <= _HASTY_SECONDS
        return is_hasty and self.payload is not None and self.payload <= _ONLY_A_LOGIN


def alike_connections(rule: GuessingSettings, hosts: str, scene: Scene) -> list[Event]:
    """`hosts` are those that an event has only one of. The search of pairs must run first."""
    store, paired = scene.store, hosts == "src, dst"
    if paired:
        gather_sessions(rule, store)
    enough = f"""count(*) >= {max(2, rule.connections[0])}
        OR sum(guessed_failures) >= {rule.refusals[0]} AND {paired}"""
    attempts = f"""FROM login_session {UNEXPLAINED}
        WHERE is_attempt AND ({paired} OR NOT application)"""
    if not store.rows(f"SELECT 1 {attempts} GROUP BY {hosts}, dport HAVING {enough} LIMIT 1"):
        return []
    episodes(store, "found", attempts, f"{hosts}, dport", rule.pause_seconds, enough)
    accepted = accepted_logins(store, rule.pause_seconds)
    runs = store.rows(f"""
        WITH spaced AS (
            SELECT *, median(size) OVER (PARTITION BY event) AS usual,
                median(lasted) OVER (PARTITION BY event) AS usual_time,
                t - lag(t) OVER (PARTITION BY event ORDER BY t, id) AS gap
            FROM in_context(found)
        ), pairs AS (
            SELECT event, src, dst, dport, usual, usual_time, min(t) AS first, max(t) AS last
            FROM spaced GROUP BY ALL
        ), later AS (
            SELECT event, id, t, guessed_in, guessed_failures IS NULL AND (
                size > {rule.largest_bytes}
                OR size >= greatest({_LARGER} * usual, {_LARGER_BYTES})
                OR size > {1 + ALIKE} * usual
                    AND lasted >= greatest({_LONGER} * usual_time, {_LONGER_SECONDS * SECOND})
            ) AS is_larger
            FROM login_session s ASOF JOIN pairs p
                ON s.src = p.src AND s.dst = p.dst AND s.dport = p.dport AND s.t >= p.first
            WHERE s.t <= p.last + {round(rule.pause_seconds * SECOND)}
        )
        FROM (
            SELECT event, dport, min(service), count(*),
                count_if(abs(size - usual) <= {ALIKE} * usual) / nullif(count(size), 0),
                usual, median(gap) / {SECOND}, sum(gap) / count(gap) / {SECOND},
                median(lasted) / {SECOND}, median(payload),
                bool_and(standing = 'well known'), coalesce(sum(guessed_failures), 0),
                count(*) FILTER (guessed_in) > count(*) / 2,
                count(*) FILTER (size < {_SSH_KEY_EXCHANGE})
            FROM spaced GROUP BY event, dport, usual HAVING {enough}
        ) LEFT JOIN (
            SELECT event, count(*) FILTER (is_larger), min([t, id]) FILTER (is_larger),
                count(*) FILTER (guessed_in), min([t, id]) FILTER (guessed_in)
            FROM later GROUP BY event
        ) USING (event) ORDER BY event""")
    empty = _add_empty(rule, store) if paired else {}
    return [
        _event(rule, scene, hosts, run, accepted[run.number], empty.get(run.number, 0))
        for run in map(_Run._make, runs)
    ]


def _add_empty(rule: GuessingSettings, store: Store) -> dict[int, int]:
    """A busy server turns some attempts away. They belong to the event, and are counted here."""
    margin = round(rule.gap_seconds * SECOND)
    store.run(f"""
        CREATE OR REPLACE TABLE turned_away AS
        SELECT event, id FROM (FROM unexplained WHERE probe AND protocol IN ({TCP}, -1)) c
        ASOF JOIN (
            SELECT event, src, dst, dport, min(t) - {margin} AS first, max(t) + {margin} AS last
            FROM found GROUP BY ALL
        ) p ON c.src = p.src AND c.dst = p.dst AND c.dport = p.dport AND c.t >= first
        WHERE c.t <= last;
        INSERT INTO found BY NAME FROM turned_away""")
    return dict(store.rows("SELECT event, count(*) FROM turned_away GROUP BY event"))


def _event(
    rule: GuessingSettings, scene: Scene, hosts: str, run: _Run, accepted: Accepted, empty: int
) -> Event:
    store = scene.store
    application = run.port not in rule.login_ports and run.service not in LOGIN_PROTOCOLS
    factor = scene.everyday.factor if application or hosts != "src, dst" else 1
    if application and run.is_only_logins:
        factor = max(1, factor / 3)
    low, medium, high = rule.connections
    levels = low, low if run.tries >= 3 else medium, high
    measurements = [
        strongest(
            at_least("Connections", run.connections, "", levels, factor),
            at_least(
                "Failed logins, as the sensor guessed",
                run.guessed_failures,
                "",
                rule.refusals,
                factor,
            ),
        )
    ]
    if run.alike is not None and run.size is not None:
        name = f"Connections within {ALIKE:.0%} of the median size"
        measurements += [
            at_least(name, run.alike, "share", rule.alike_share),
            noted("Median size, both ways", run.size, "bytes"),
        ]
    # Programs connect in bursts all day, which a median would take for haste.
    gap, average = (run.mean_gap, "Mean") if application else (run.median_gap, "Median")
    if store.timed and gap is not None and run.connections > 1:
        seconds = max(rule.gap_seconds * (_PATIENCE if run.tries >= 1 else 1), store.resolution)
        measurements.append(at_most(f"{average} time between them", gap, "s", seconds))
    if run.is_ssh and run.seconds is not None:
        measurements.append(noted("Median duration", run.seconds, "s"))
    got_in = bool(accepted.got_in or run.guessed_in or run.larger)
    too_small = run.is_ssh and run.size is not None and run.size < _SSH_KEY_EXCHANGE
    unknown = run.size is None and not run.guessed_failures
    return Event(
        run.number,
        partial(_headline, run, accepted, empty),
        measurements,
        [
            "A script, backup job or monitoring check that connects again and again.",
            STALE,
            AUTHORISED,
        ],
        "count",
        GUESSING,
        limits(
            (
                application,
                "medium",
                "Ordinary programs open many small connections to such services.",
            ),
            (application and not store.timed, "low", NO_TIMES),
            (not application and not store.timed, "medium", NO_TIMES),
            (hosts == "src", "medium", "No single server was tried often."),
            (
                hosts == "dst",
                "low",
                "No single client tried often, and any busy server has many clients.",
            ),
            (run.well_known, "low", "The destination is well known."),
            (too_small, "low", "Most of the connections were too small to hold an SSH login."),
            (run.guessed_ordinary, "low", "The sensor guessed that most logins succeeded."),
            (unknown, "medium", "The records give neither sizes nor outcomes."),
        ),
        [*_remarks(store, run), *accepted.remarks],
        details=accepted.details,
        attempts_only=not got_in,
        stage="break-in" if got_in else None,
    )


def _headline(run: _Run, accepted: Accepted, empty: int, who: Parties) -> str:
    protocol = f"{PROTOCOLS[run.service]} " if run.service else ""
    made = counted(run.connections, f"{'small ' * (run.size is not None)}{protocol}connection")
    is_alike = run.connections > 1 and (run.alike or 0) > 0.5
    text = f"{who.source} made {made}{' of mostly similar size' * is_alike}"
    text += f" to {who.service}" + ", a port that usually takes logins" * (not run.service)
    text += f", and {empty:,} more that carried little or nothing" * bool(empty)
    if accepted.logins:
        text += accepted.clause
    elif run.guessed_in:
        text += f"; the sensor guessed that {counted(run.guessed_in, 'login')} succeeded"
    elif run.larger:
        text += f"; it also had {counted(run.larger, 'much larger or longer session')} there"
    return f"{text}."


def _remarks(store: Store, run: _Run) -> list[str]:
    remarks = [
        "This finding counts connections. A connection by itself does not show whether a login "
        "was tried, or whether it succeeded."
    ]
    if run.is_ssh and run.tiny:
        remarks.append(
            f"Of the {counted(run.connections, 'connection')} counted, {run.tiny:,} carried too "
            "little to hold an SSH login."
        )
    if run.guessed_failures:
        remarks.append(
            f"From the sizes of encrypted packets, the sensor guessed at "
            f"{counted(run.guessed_failures, 'failed login')}. fids cannot check that."
        )
    if run.first_guessed_in:
        t, first = run.first_guessed_in
        remarks.append(
            f"The sensor guessed that a login succeeded in {counted(run.guessed_in, 'connection')}"
            f", first in {cite(store, first, t)}. {SERVER_LOG}"
        )
    if run.first_larger:
        t, first = run.first_larger
        remarks.append(
            f"The same hosts had {counted(run.larger, 'much larger or longer connection')} on "
            f"this port, during or soon after these. The first is {cite(store, first, t)}. "
            f"{SERVER_LOG}"
        )
    return remarks
