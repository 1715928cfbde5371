"""ARP spoofing: a machine that keeps telling others that it has an address which is another's."""

from dataclasses import dataclass
from typing import Annotated

from forensic_ids.detectors.detector import Detector, Scene
from forensic_ids.detectors.thresholds import Levels, about
from forensic_ids.findings.events import Event, at_least, details, limits, noted
from forensic_ids.findings.records import FORGING_MAC, Technique
from forensic_ids.traffic.store import SECOND
from forensic_ids.wording import counted, in_quotes, listed

_ANSWER_WITHIN, _SAME_MOMENT = 2 * SECOND, SECOND // 20
_CONTEST = 40 * SECOND  # the slowest of the common tools repeats its claim every 30 seconds
_HURRIED = 12 * SECOND  # no cache of addresses needs refreshing so often
_BURST = 5 * SECOND
_MOST_RACED = 2  # addresses; a proxy or a bridge answers for more
_LONG_RUN, _MANY_BURSTS = 20, 5  # more announcements than a failover makes
# VRRP and CARP, HSRP in both versions, GLBP, and Windows' load balancing
_VIRTUAL = "^(00:00:5e:00:0[12]|00:00:0c:07:ac|00:00:0c:9f:f|00:07:b4|0[23]:bf)"

# An address with two MACs, a MAC with two addresses, or many replies to one host
_ANY_SIGN = """
WITH held AS (
    SELECT src_ip AS ip, mac FROM arp WHERE src_ip <> '0.0.0.0'
    UNION SELECT ip, value FROM sightings WHERE what = 'mac' AND NOT contains(ip, ':'))
SELECT 1 FROM held HAVING count(*) > least(count(DISTINCT ip), count(DISTINCT mac))
    AND EXISTS (FROM arp)
UNION ALL SELECT 1 FROM arp WHERE operation = 'reply' GROUP BY mac, dst_ip HAVING count(*) > 10"""

# `twin`: a bridge repeats a message at once under its own MAC.
# `restores`: a tool that stops gives the true MAC again, from its own.
_CLAIMS = f"""
CREATE OR REPLACE TABLE claim AS
WITH said AS (FROM arp_seen WHERE t IS NOT NULL AND mac IS NOT NULL), timed AS (
    SELECT a.id, a.said, a.t, a.src_ip AS ip, a.dst_ip AS told, a.mac, a.frame_mac,
        a.operation = 'reply' AS is_reply, q.t AS asked_at,
        a.dst_ip IN (a.src_ip, '0.0.0.0', '255.255.255.255') AS to_all,
        is_reply AND coalesce(a.t - q.t <= {_ANSWER_WITHIN}, false) AS was_asked
    FROM said a ASOF LEFT JOIN (FROM said WHERE operation = 'request') q
        ON q.dst_ip = a.src_ip AND q.src_ip = a.dst_ip AND a.t + {_SAME_MOMENT} >= q.t
    WHERE a.src_ip <> '0.0.0.0' AND NOT starts_with(a.src_ip, '169.254.')
)
SELECT *, coalesce(t - lag(t) OVER alike <= {_SAME_MOMENT} AND lag(mac) OVER alike <> mac
        OR lead(t) OVER alike - t <= {_SAME_MOMENT} AND lead(mac) OVER alike <> mac, false) AS twin,
    coalesce(frame_mac <> mac AND (ip, frame_mac) IN (SELECT (ip, mac) FROM timed), false)
        AS restores,
    t - lag(t) OVER (PARTITION BY ip, mac, told, is_reply ORDER BY t, said) AS gap,
    coalesce(lag(mac) OVER same <> mac AND t - lag(t) OVER same <= {_CONTEST}
        AND t - lag(t) OVER (PARTITION BY ip, mac ORDER BY t, said) <= {_CONTEST}, false) AS retakes
FROM timed
WINDOW alike AS (PARTITION BY ip, told, is_reply ORDER BY t, said),
    same AS (PARTITION BY ip ORDER BY t, said)"""

# `raced`: a machine with an address of its own answers the same requests as another, and never asks
# under the address in question, as a bridge or a second network card would.
# Of the MACs that press one address on others, the one that presses most is the suspect.
_PRESSED = f"""
CREATE OR REPLACE TABLE holder AS
SELECT ip, mac, min(by_frames) AS by_frames, max(t) AS last FROM (
    SELECT ip, mac, false AS by_frames, t FROM claim
    UNION ALL SELECT ip, value, how = 'frames', epoch_us(last) FROM sightings
    WHERE what = 'mac' AND how <> 'ARP'
) WHERE NOT contains(ip, ':') GROUP BY ip, mac;

CREATE OR REPLACE TABLE pressed AS
WITH own AS (FROM claim WHERE NOT (restores OR twin OR regexp_matches(mac, '{_VIRTUAL}'))),
crossed AS (
    SELECT DISTINCT a.mac, a.ip FROM (SELECT DISTINCT mac, ip, told FROM own WHERE NOT was_asked) a
    JOIN (SELECT DISTINCT mac, ip, told FROM own WHERE NOT was_asked) b
        ON a.mac = b.mac AND a.ip = b.told AND a.told = b.ip AND a.ip <> a.told
), raced AS (
    SELECT mac, ip, count(*) AS raced FROM (
        SELECT mac, ip, min(mac) OVER answers <> max(mac) OVER answers AS has_rival
        FROM claim WHERE was_asked AND NOT regexp_matches(mac, '{_VIRTUAL}')
        WINDOW answers AS (PARTITION BY ip, told, asked_at)
    ) SEMI JOIN (
        SELECT mac FROM holder WHERE NOT by_frames
        GROUP BY mac HAVING count(*) BETWEEN 2 AND {_MOST_RACED + 1}
    ) USING (mac) ANTI JOIN (FROM claim WHERE NOT is_reply) USING (mac, ip)
    WHERE has_rival GROUP BY ALL HAVING raced >= 3 AND mac IN (
        SELECT mac FROM holder QUALIFY count(*) OVER (PARTITION BY ip) = 1)
), counts AS (
    SELECT mac, ip, min(t) AS first, count(raced) > 0 AS races,
        count(*) FILTER (retakes) AS retaken,
        count(*) FILTER (is_reply AND NOT (was_asked OR to_all)) AS unasked,
        count(*) FILTER (is_reply AND NOT (was_asked OR to_all) AND gap <= {_HURRIED}) AS hurried,
        count(*) FILTER (to_all AND gap <= {_HURRIED}) AS announced,
        count(DISTINCT t // {_BURST}) FILTER (to_all AND gap <= {_CONTEST}) AS bursts,
        count(*) FILTER (NOT (is_reply OR to_all) AND gap <= {_CONTEST}) AS asking
    FROM (FROM own UNION ALL FROM claim SEMI JOIN raced USING (mac, ip) WHERE twin AND was_asked)
    LEFT JOIN raced USING (mac, ip) GROUP BY mac, ip
), rivals AS (
    SELECT *, (mac, ip) IN (SELECT (mac, ip) FROM crossed) AS is_crossed,
        list_filter(macs, lambda it: it <> mac) AS rivals,
        list_filter(latest, lambda it: it[2] <> mac)[1][1] > first + {_BURST} AS rival_stays
    FROM counts JOIN (
        SELECT ip, min(mac, 6) AS macs, max((coalesce(last, 0), mac), 2) AS latest
        FROM holder GROUP BY ip) USING (ip)
), signs AS (
    SELECT *, len(rivals) > 0 AS is_contested,
        is_contested AND NOT regexp_matches(rivals[1], '{_VIRTUAL}') AS may_fight,
        unasked >= 1 AND is_crossed OR unasked >= 2 AND is_contested OR hurried >= 10 AS by_replies,
        may_fight AND (announced >= 3 AND retaken >= 2 OR announced >= {_LONG_RUN}
            OR bursts >= {_MANY_BURSTS} AND rival_stays
            OR asking >= 3 AND (is_crossed OR retaken >= 3))
        OR announced >= {_LONG_RUN} AND NOT is_contested
            AND mac IN (SELECT mac FROM holder WHERE NOT by_frames GROUP BY mac HAVING count(*) > 1)
        OR races AS otherwise
    FROM rivals
)
FROM signs WHERE by_replies OR otherwise
QUALIFY row_number() OVER (
    PARTITION BY ip
    ORDER BY is_crossed DESC, unasked DESC, announced + asking DESC, first DESC, mac
) = 1;

CREATE OR REPLACE TABLE found AS
SELECT event, id, said, t FROM claim
JOIN (SELECT mac, ip, dense_rank() OVER (ORDER BY mac) AS event FROM pressed) USING (mac, ip)"""

_SPOOFERS = """
WITH own AS (
    SELECT mac, min_by(ip, (by_frames, ip), 2) AS own, count(*) FILTER (NOT by_frames) AS stated
    FROM (FROM holder QUALIFY count(*) OVER (PARTITION BY ip) = 1) ANTI JOIN pressed USING (ip)
    GROUP BY mac
), messages AS (
    SELECT mac, count(*) AS messages FROM claim SEMI JOIN pressed USING (mac, ip) GROUP BY mac
)
SELECT dense_rank() OVER (ORDER BY mac) AS event, mac,
    CASE WHEN min(stated) = 1 OR len(min(own)) = 1 THEN min(own)[1] END, list(ip ORDER BY ip),
    list_sort(list_distinct(flatten(list(rivals)))), min(messages), sum(unasked),
    count(*) FILTER (is_contested), bool_or(is_crossed), bool_or(by_replies)
FROM pressed JOIN messages USING (mac) LEFT JOIN own USING (mac) GROUP BY mac ORDER BY mac"""


@dataclass(frozen=True)
class _Spoofer:
    number: int
    mac: str
    own: str | None
    claimed: list[str]
    rivals: list[str]
    messages: int
    unasked: int
    contested: int
    is_crossed: bool  # it told each of two hosts that it is the other
    by_replies: bool


class ArpSpoofing(Detector, frozen=True):
    name, sought = "ARP spoofing", "ARP spoofing"
    stage = "break-in"
    explains = False

    claims: Annotated[Levels, about("ARP messages for others' addresses")] = (2, 3, 10)

    def find(self, scene: Scene) -> list[Event]:
        store = scene.store
        if not store.rows(_ANY_SIGN):
            return []
        store.run(f"{_CLAIMS}; {_PRESSED}")
        return [self._event(_Spoofer(*row)) for row in store.rows(_SPOOFERS)]

    def _event(self, it: _Spoofer) -> Event:
        who = f"the hardware address {in_quotes(it.mac)}"
        who = f"{it.own}, with {who}," if it.own else f"A machine with {who}"
        what = f"{who} claimed {listed(it.claimed, 4)} in {counted(it.messages, 'ARP message')}"
        if it.contested:
            which = "that address" if len(it.claimed) == 1 else f"{it.contested:,} of them"
            what += f", though the evidence shows another hardware address for {which}"
        elif it.unasked:
            what += f", of which {it.unasked:,} answered no request in the evidence"
        stands_apart = it.own or it.is_crossed
        is_one_machine = bool(it.rivals) and all(mac[:14] == it.mac[:14] for mac in it.rivals)
        remarks = {
            "It told each of two hosts that it had the other's address, which would bring their "
            "traffic through it.": it.is_crossed,
            "The evidence does not show which address is the machine's own.": not it.own,
            "A hardware address can be forged too.": True,
        }
        return Event(
            it.number,
            lambda _: f"{what}.",
            [
                at_least("Messages that claim the addresses", it.messages, "", self.claims),
                noted("Replies to a host with no request on record", it.unasked),
                noted("Addresses claimed", len(it.claimed)),
            ],
            [
                "A parental control or a security appliance that draws traffic to itself.",
                "Two machines with the same address, or a cluster that keeps failing over.",
                "A server that spreads its traffic over several network cards.",
            ],
            "count",
            Technique("T1557.002", "Adversary-in-the-Middle: ARP Cache Poisoning"),
            limits(
                (
                    not (it.contested or stands_apart),
                    "low",
                    "Nothing shows that the address is another machine's.",
                ),
                (
                    not (it.by_replies or stands_apart),
                    "low",
                    "The machine shows no other address, so two machines may have been given the "
                    "same one.",
                ),
                (
                    is_one_machine and not stands_apart,
                    "low",
                    "The hardware addresses are so alike that they may be cards of one machine.",
                ),
                (
                    not (it.contested and it.by_replies and stands_apart),
                    "medium",
                    "A fault in the network is not ruled out. That would take replies that nobody "
                    "asked for, another machine with the address, and a sign that this one has an "
                    "address of its own.",
                ),
            ),
            [remark for remark, applies in remarks.items() if applies],
            details=details(
                (FORGING_MAC, "macs", [it.mac]),
                ("Other hardware addresses seen for the claimed addresses", "macs", it.rivals),
            ),
            true_sources=[it.own] if it.own else [],
        )
