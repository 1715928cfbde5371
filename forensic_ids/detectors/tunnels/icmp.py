"""Data in pings. A ping repeats its filling, and its reply gives the same bytes back."""

from forensic_ids.detectors.detector import Scene
from forensic_ids.detectors.sql import payload
from forensic_ids.detectors.thresholds import Levels
from forensic_ids.findings.events import Event, at_least, limits, noted
from forensic_ids.findings.records import Technique
from forensic_ids.flows.protocols import ANY_ICMP, ICMP, TIMESTAMP_ONLY
from forensic_ids.traffic.store import SECOND
from forensic_ids.wording import counted, size

_LEAST_PAYLOADS = 6  # several programs may ping one host, each with a filling of its own
_LEAST_DIFFERENCE = 100  # bytes
_UNFRAGMENTED = 700  # pings that are cut into fragments are larger than this on average
_FLOOD_RATE = 200  # pings a second; if unanswered or nearly empty, they are left to that rule
_REPLIES = "(0, 129)"

# `surplus`: bytes that came back beyond those sent, which neither loss nor repeats explain.
# `shortfall`: bytes that did not come back, though every request was answered.
_ECHOES = f"""
CREATE OR REPLACE TABLE echo AS
WITH shown AS (
    SELECT coalesce(connection, id) AS id, min(icmp_type) AS kind,
        bit_or(fwd_echoes) AS sent_payloads, bit_or(bwd_echoes) AS back_payloads
    FROM flows LEFT JOIN pieces USING (id)
    WHERE protocol = {ICMP} AND coalesce(icmp_type, 8) IN (0, 8)
        OR protocol IN {ANY_ICMP} AND icmp_type IN (128, 129)
    GROUP BY ALL
)
SELECT id, src, dst, coalesce(kind IN {_REPLIES}, false) AS is_reply, sent_payloads, back_payloads,
    kind IS NOT NULL AS is_echo,
    fwd_packets AS requests, coalesce(bwd_packets, 0) AS replies, {payload("fwd")} AS sent,
    {payload("bwd")} AS back,
    if(back > sent AND back * requests > 1.02 * sent * replies, back - sent, 0) AS surplus,
    if(replies >= requests AND back < 0.98 * sent, sent - back, 0) AS shortfall
FROM placed JOIN shown USING (id) JOIN host ON host = src
WHERE fwd_packets > 0 AND fwd_bytes IS NOT NULL AND (bwd_bytes IS NOT NULL OR replies = 0)
    AND NOT (requests > {_FLOOD_RATE} * greatest(coalesce(lasted / {SECOND}, 1e9), 5)
        AND (2 * replies < requests OR sent + back < 80 * requests))"""

# Some servers cut every reply to one length, so a shortfall counts only if the replies vary.
_PAIRS = f"""
CREATE OR REPLACE TABLE pinging AS
WITH pairs AS (
    SELECT src, dst, bool_and(is_reply) AS only_replies, sum(requests) AS requests,
        sum(replies) AS replies, sum(sent) AS sent, sum(back) AS back,
        coalesce(bit_or(sent_payloads), 0) | coalesce(bit_or(back_payloads), 0) AS digests,
        bit_count(digests) AS payloads, bool_and(is_echo) AS are_echoes,
        coalesce(bool_or(back % nullif(replies, 0) > 0)
            OR min(back // nullif(replies, 0)) < max(back // nullif(replies, 0)), false) AS varied,
        sum(surplus) AS surplus, sum(shortfall) AS shortfall
    FROM echo GROUP BY src, dst
), judged AS (
    SELECT *, surplus + if(varied OR back < 8 * replies, shortfall, 0) AS difference,
        difference >= greatest({_LEAST_DIFFERENCE}, 0.01 * sent) AS differs,
        payloads >= {_LEAST_PAYLOADS} -- a counter or a clock now and then reads as text
            AND NOT (digests & {TIMESTAMP_ONLY} > 0 AND sent + back <= 24 * (requests + replies))
            AS changes,
        varied AND replies >= greatest(0.8 * requests, {{many}})
            AND back / replies BETWEEN 80 AND {_UNFRAGMENTED} AS is_uneven,
        is_uneven AND back * requests > 1.005 * sent * replies AS grows
    FROM pairs WHERE requests + replies >= {{least}}
), suspect AS (
    FROM judged WHERE differs OR changes OR is_uneven AND NOT payloads
)
SELECT row_number() OVER (ORDER BY src, dst) AS event, * FROM suspect s
WHERE NOT only_replies OR (dst, src) NOT IN (SELECT (src, dst) FROM suspect WHERE NOT only_replies)
"""


def in_pings(scene: Scene, pings: Levels) -> list[Event]:
    store = scene.store
    if not store.rows(f"""
        SELECT src FROM placed WHERE protocol IN {ANY_ICMP} GROUP BY src, dst
        HAVING sum(fwd_packets) + coalesce(sum(bwd_packets), 0) >= {pings[0]} LIMIT 1"""):
        return []
    store.run(f"""
        {_ECHOES}; {_PAIRS.format(least=pings[0], many=pings[2])};
        CREATE OR REPLACE TABLE found AS
        SELECT event, id FROM echo JOIN pinging USING (src, dst)""")

    def event(
        number: int,
        are_echoes: bool,
        only_replies: bool,
        requests: int,
        replies: int,
        sent: int,
        back: int,
        payloads: int,
        difference: int,
        differs: bool,
        changes: bool,
        grows: bool,
        is_landmark: bool,
    ) -> Event:
        measurements = [at_least("Packets both ways", requests + replies, "", pings)]
        if payloads:
            measurements.append(noted("Different payloads, at least", payloads))
        if differs:
            measurements.append(
                noted("Difference between the data in requests and replies", difference, "bytes")
            )
        unit = "ICMP packet" if not are_echoes else "ping reply" if only_replies else "ping"
        what = f"{counted(requests, unit)} holding {size(sent)} of data"
        got = f", and got {size(back)} back" * bool(replies)
        signs = ["their content kept changing"] * changes
        signs += ["the replies did not match the requests in size"] * differs
        larger = ", and on average were larger than the requests" * grows
        why = " and ".join(signs) or f"the replies varied in size{larger}"
        return Event(
            number,
            lambda who: f"{who.source} sent {what} to {who.target}{got}; {why}.",
            measurements,
            [
                "A monitor or a game that fills its pings with random bytes or with measurements.",
                "A test of the path with many sizes, or a sensor that lost packets.",
            ],
            "bytes",
            Technique("T1095", "Non-Application Layer Protocol"),
            limits(
                (
                    not (signs or grows),
                    "low",
                    "Only the sizes vary, as in a test of the network path.",
                ),
                (
                    not (changes and differs),
                    "medium",
                    "Only one sign suggests that the pings carried data.",
                ),
                (
                    is_landmark and not differs,
                    "low",
                    "The destination is well known or a resolver, which devices ping as a test.",
                ),
            ),
            ["The records do not show the payloads, only their sizes."] * (not payloads),
            attempts_only=not replies,
        )

    if not store.rows("FROM pinging LIMIT 1"):
        return []
    store.run("CREATE OR REPLACE VIEW pinged AS SELECT -1 AS id, * FROM pinging")
    return [
        event(*row)
        for row in store.rows("""
            SELECT event, are_echoes, only_replies, requests, replies, sent, back, payloads,
                difference, differs, changes, grows, standing = 'well known'
                    OR dst IN (SELECT dst FROM placed WHERE dport = 53 AND NOT failed)
            FROM in_context(pinged) ORDER BY event""")
    ]
