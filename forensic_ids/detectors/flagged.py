"""Flows that the model called malicious, grouped into a bounded number of events."""

from pathlib import Path

from forensic_ids.findings.describe import describe_events
from forensic_ids.findings.document import Drafts
from forensic_ids.findings.events import Event, Limit, Parties, at_least, noted
from forensic_ids.findings.records import MODEL
from forensic_ids.model.records import MALICIOUS, SCORE_RECORDS
from forensic_ids.traffic.loading import add_view, load_flows
from forensic_ids.traffic.store import Store
from forensic_ids.wording import counted

MOST_EVENTS = 100
_FEW = 5
_FLOWS = (1, 10, None)
_MEDIAN_SCORE = (None, 0.9, None)


def by_model(store: Store, members: Path) -> Drafts:
    """A flow that the model learned from is never cited as its detection.

    Nor is one that only repeats another flagged flow, or one of a type whose flags could all be
    false alarms.
    """
    add_view(store, SCORE_RECORDS)
    store.run(f"""
        CREATE VIEW malicious AS FROM scores
        WHERE verdict = '{MALICIOUS}' AND NOT learned AND false_share IS NOT NULL;
        CREATE TABLE repeated AS
        SELECT id FROM pieces SEMI JOIN malicious USING (id)
        QUALIFY NOT counted AND bool_or(counted) OVER (PARTITION BY name);
        CREATE VIEW flagged AS
        SELECT id, score::DOUBLE AS score, coalesce(attack_type, '') AS named, false_share
        FROM malicious ANTI JOIN repeated USING (id)""")
    load_flows(store, only="flagged")
    return Drafts(describe_events(store, _events(store), members, "flow"))


def _events(store: Store) -> list[Event]:
    """By type and pair of hosts; by one host if it has many partners; by port if there are none.

    Unnamed flows join the commonest type of their neighbours. Of the flags that were tested
    together, which have the same `false_share`, the smallest groups are left out for as long as
    they could be that share. Past `MOST_EVENTS`, the smallest groups of each type become one.
    """
    store.run(f"""
        CREATE TABLE typed AS
        SELECT id, src, dst, dport, named, score, false_share,
            CASE WHEN src < 0 AND dst < 0 THEN exhibit ELSE -1 END AS file
        FROM examined JOIN flagged USING (id);

        CREATE TABLE cells AS
        WITH counts AS (
            SELECT named, file, src, dst, dport, count(*) AS flows FROM typed GROUP BY ALL)
        SELECT *, CASE WHEN file >= 0 THEN dport ELSE -1 END AS port,
            coalesce(nullif(named, ''), {_commonest("file, src, dst, dport")},
                CASE WHEN file < 0
                    THEN coalesce({_commonest("src, dst")}, {_commonest("src, dport")}) END,
                '') AS type
        FROM counts;

        CREATE TABLE grouped AS
        WITH pairs AS (
            SELECT type, file, src, dst, port, sum(flows) AS total,
                count(*) OVER (PARTITION BY type, file, src) > {_FEW} AS fans_out,
                count(*) OVER (PARTITION BY type, file, dst) > {_FEW} AS fans_in,
                total >= 0.1 * sum(total) OVER (PARTITION BY type, file) AS leads
            FROM cells GROUP BY type, file, src, dst, port
        ), keyed AS (
            SELECT *, CASE WHEN fans_in AND NOT fans_out THEN -2 ELSE src END AS a,
                CASE WHEN fans_out THEN -2 ELSE dst END AS b,
                CASE WHEN fans_out AND NOT leads THEN -2 ELSE port END AS c
            FROM pairs
        )
        SELECT * EXCLUDE (total, fans_out, fans_in, leads)
        FROM cells JOIN keyed USING (type, file, src, dst, port);

        CREATE TABLE placed AS
        WITH beyond AS (
            SELECT type, file, a, b, c
            FROM typed JOIN grouped USING (named, file, src, dst, dport)
            GROUP BY type, file, a, b, c, false_share
            QUALIFY sum(count(*)) OVER (PARTITION BY false_share ORDER BY count(*))
                > least(
                    round(false_share::DOUBLE * sum(count(*)) OVER (PARTITION BY false_share)),
                    sum(count(*)) OVER (PARTITION BY false_share) - 1)
        ), groups AS (
            SELECT type, file, a, b, c,
                row_number() OVER (ORDER BY sum(flows) DESC, type, file, a, b, c) AS place,
                CASE WHEN place <= {MOST_EVENTS} THEN place
                    ELSE -dense_rank() OVER (ORDER BY type) END AS event
            FROM grouped SEMI JOIN beyond USING (type, file, a, b, c) GROUP BY type, file, a, b, c
        )
        SELECT event, named, file, src, dst, dport, flows
        FROM grouped JOIN groups USING (type, file, a, b, c);

        CREATE TABLE member AS
        SELECT event, id, score AS weight
        FROM typed JOIN placed USING (named, file, src, dst, dport)""")
    return [
        _event(*row)
        for row in store.rows("""
            SELECT event, max(named), coalesce(sum(flows) FILTER (named <> ''), 0), sum(flows),
                middle, lowest
            FROM placed JOIN (
                SELECT event, median(weight) AS middle, min(weight) AS lowest
                FROM member GROUP BY event) USING (event)
            GROUP BY event, middle, lowest ORDER BY event""")
    ]


def _commonest(neighbours: str) -> str:
    return f"arg_max(named, (flows, named)) FILTER (named <> '') OVER (PARTITION BY {neighbours})"


def _event(
    number: int,
    name: str,
    bearers: int,
    flows: int,
    median: float,
    lowest: float,
) -> Event:
    attack_type = name if bearers > flows / 2 else None
    remarks = ["The model judges each flow alone. Its score is not a probability of attack."]
    if 0 < bearers < flows:
        remarks.append(
            f"It took {bearers:,} of the {flows:,} flows for “{name}”, and could name no type for "
            "the others."
        )

    def headline(who: Parties) -> str:
        most = "most of them " if bearers < flows else ""
        unnamed = "but could not name a type" + (" for most" if bearers else "")
        named = f"{most}as resembling “{name}”" if attack_type else unnamed
        return f"The model flagged {counted(flows, 'flow')}{who.route}, {named}."

    limits = [Limit("medium", "It rests on the model alone.")]
    if number < 0:
        limits.append(Limit("low", "These are many small groups, listed as one."))
    return Event(
        number,
        headline,
        [
            at_least("Flows flagged", flows, "", _FLOWS),
            at_least("Median score", median, "", _MEDIAN_SCORE),
            noted("Lowest score", lowest),
        ],
        [
            "Ordinary traffic of a kind that the reference lacks, or holds only among its attacks.",
            "A larger burst of false alarms than the model's measured rate allows for.",
        ],
        "count",
        limits=limits,
        remarks=remarks,
        attack_type=attack_type,
        kind=MODEL,
    )
