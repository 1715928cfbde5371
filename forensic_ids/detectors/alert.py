"""A sensor's own alerts and notices, grouped, and credited to the sensor."""

from typing import Annotated, NamedTuple

import msgspec

from forensic_ids.detectors.detector import Detector, Scene
from forensic_ids.detectors.thresholds import about
from forensic_ids.findings.events import Event, at_least, details, limits, noted
from forensic_ids.findings.indicators import ATTACK_SIGNATURES
from forensic_ids.findings.records import MOST_DETAILED
from forensic_ids.grouping import grouped
from forensic_ids.wording import counted, in_quotes

# The rule sets of Emerging Threats and Snort, and Zeek's notices, begin a name with its class.
_SET = "^(ET|ETPRO|GPL) "
_HOUSEKEEPING = (
    "^SURICATA |^(CaptureLoss|PacketFilter|Weird|Software|Conn|ProtocolDetector|Traceroute)::"
    "|^SSL::(Invalid|Certificate|Old|Weak)"
)
_INFORMATION = (
    f"{_SET}(INFO|POLICY|HUNTING|GAMES|CHAT|P2P|JA3|ADWARE_PUP|USER_AGENTS|DYN_DNS|FILE_SHARING"
    "|REMOTE_ACCESS|ICMP|ICMP_INFO|DELETED|INAPPROPRIATE|TA_ABUSED_SERVICES) "
    "|^(POLICY|APP-DETECT|PUA|FILE-IDENTIFY|PROTOCOL-ICMP)[ -]"
)
_MILD = "(?i)not suspicious|privacy violation|policy|protocol command decode|unwanted program"
_LISTED = f"{_SET}(DROP|CINS|COMPROMISED|TOR|3CORESec|DSHIELD|RBN) |(?i:poor reputation)"
_SUCCEEDED = f"{_SET}ATTACK_RESPONSE |^INDICATOR-COMPROMISE|Login_By_Password_Guesser|_Success$"
_MALWARE = (
    f"{_SET}(MALWARE|TROJAN|CNC|MOBILE_MALWARE|EXPLOIT_KIT|CURRENT_EVENTS|COINMINER|WORM) "
    "|^(MALWARE|EXPLOIT-KIT)[ -]|^(Intel|TeamCymruMalwareHashRegistry|ATTACK)::"
)
_MALWARE_CATEGORY = "(?i)trojan|command.and.control|c2|exploit.kit|targeted|mining"
_ATTACK = (
    f"{_SET}(SCAN|EXPLOIT|WEB_SERVER|WEB_SPECIFIC_APPS|DOS|SQL|PHISHING) |^Scan::"
    "|::.*(Password_Guessing|Bruteforc|Injection|Attack|Exploit)|^CVE_?\\d|^Signatures::Sensitive"
)
_TIER = f"""CASE WHEN regexp_matches(name, '{_HOUSEKEEPING}') THEN 'housekeeping'
    WHEN regexp_matches(name, '{_LISTED}') THEN 'listed'
    WHEN regexp_matches(name, '{_INFORMATION}') OR severity > 2 THEN 'minor'
    WHEN regexp_matches(name, '{_SUCCEEDED}') OR category ILIKE 'successful%' THEN 'success'
    WHEN regexp_matches(name, '{_MALWARE}') OR regexp_matches(category, '{_MALWARE_CATEGORY}')
        THEN 'malware'
    WHEN regexp_matches(category, '{_MILD}') THEN 'minor'
    WHEN severity = 1 OR regexp_matches(name, '{_ATTACK}') THEN 'attack' ELSE 'minor' END"""
# An alert can follow the packet, so that a server's reply seems to come in.
_SEEMS_A_REPLY = "(sport IN (53, 80, 443, 8080, 8443) AND dport >= 1024)"

_LOW = {
    "housekeeping": "These concern the sensor's own work or the form of the traffic.",
    "minor": (
        "These are informational, concern policy, have a low severity, or are of no class that "
        "fids knows as an attack or as malware."
    ),
    "listed": "These say only that an address is on a list.",
}


class _Signature(NamedTuple):
    name: str
    alerts: int
    severity: int | None
    category: str | None
    blocked: int


class _Group(NamedTuple):
    number: int
    sensor: str
    tier: str
    inbound: bool


class SensorAlerts(Detector, frozen=True):
    name, sought = "Sensor's alert", "a sensor's alerts"
    stage = "alert"
    explains = False

    signatures_apart: Annotated[
        int, msgspec.Meta(ge=0, le=1_000), about("for each host; the others are one finding")
    ] = 4

    def find(self, scene: Scene) -> list[Event]:
        store = scene.store
        if not store.rows("FROM alerts LIMIT 1"):
            return []
        # A notice of a scan may name no target.
        has_inside = bool(store.rows("FROM host WHERE inside LIMIT 1"))
        store.run(f"""
            CREATE OR REPLACE TABLE found AS
            WITH tiers AS (
                SELECT *, {_TIER} AS tier FROM (
                    SELECT DISTINCT signature, category, severity, coalesce(regexp_replace(
                        signature, '(?i) group \\d+$', ''), signature_id, 'unnamed') AS name,
                        signature_id
                    FROM alerts)
            ), placed_alerts AS (
                SELECT said, id, t, sensor, name, a.category, a.severity, action,
                    (NOT s.inside AND coalesce(d.inside, {has_inside})) IS true AS comes_in,
                    comes_in AND tier <> 'success'
                        AND NOT (tier = 'malware' AND {_SEEMS_A_REPLY}) AS inbound,
                    if(inbound AND tier = 'malware', 'attack', tier) AS tier,
                    if(comes_in OR src < 0, dst, src) AS concerned
                FROM alerts_seen a JOIN tiers
                    ON (a.signature, a.signature_id, a.category, a.severity)
                    IS NOT DISTINCT FROM
                        (tiers.signature, tiers.signature_id, tiers.category, tiers.severity)
                LEFT JOIN host s ON s.host = src LEFT JOIN host d ON d.host = dst
                WHERE src >= 0 OR dst >= 0 OR tiers.tier <> 'housekeeping'
            ), ranked AS (
                SELECT sensor, concerned, name, row_number() OVER (PARTITION BY sensor, concerned
                    ORDER BY min(severity), bool_and(tier = 'attack'), min(t), name) AS place
                FROM placed_alerts WHERE NOT inbound AND tier NOT IN {tuple(_LOW)} GROUP BY 1, 2, 3
            )
            SELECT dense_rank() OVER (ORDER BY sensor, concerned, tier, inbound,
                inbound AND tier = 'attack' AND severity IS NOT DISTINCT FROM 1,
                if(place <= {self.signatures_apart}, place, 0)) AS event, *
            FROM placed_alerts LEFT JOIN ranked USING (sensor, concerned, name)""")
        signatures: dict[int, list[_Signature]] = grouped(
            (number, _Signature(*row))
            for number, *row in store.rows("""
                SELECT event, name, count(*), min(severity), min(category),
                    count(*) FILTER (action = 'blocked')
                FROM found GROUP BY event, name ORDER BY event, min(severity), count(*) DESC, name
            """)
        )
        groups = store.rows("""
            SELECT DISTINCT event, sensor, tier, inbound FROM found ORDER BY event""")
        return [_event(it, signatures[it.number]) for it in map(_Group._make, groups)]


def _event(group: _Group, signatures: list[_Signature]) -> Event:
    chief, total = signatures[0], sum(it.alerts for it in signatures)
    noun = "notice" if group.sensor == "Zeek" else "alert"
    named = f"under the name {in_quotes(chief.name)}"
    if len(signatures) > 1:
        named += f" and {counted(len(signatures) - 1, 'other name')}"
    measurements = [at_least(f"{noun.title()}s", total, "", (1, 1, 1))]
    if chief.severity is not None:
        measurements.append(noted("The sensor's severity, of which 1 is highest", chief.severity))
    remarks = [
        f"This is {group.sensor}'s claim. fids has not checked it, and does not vouch for it."
    ]
    if len(signatures) > 1:
        remarks += [
            f"{group.sensor} raised {counted(it.alerts, noun)} under the name {in_quotes(it.name)}."
            for it in signatures[:MOST_DETAILED]
        ]
    if blocked := sum(it.blocked for it in signatures):
        remarks.append(f"The sensor says that it blocked the traffic of {counted(blocked, noun)}.")
    # In phishing, the client is the one attacked.
    is_attack = group.tier == "attack" and not any("PHISHING" in it.name for it in signatures)
    label = ATTACK_SIGNATURES if is_attack else "Signatures"
    compromise = group.tier in ("malware", "success")
    return Event(
        group.number,
        lambda who: f"{group.sensor} raised {counted(total, noun)} on traffic{who.route}, {named}.",
        measurements,
        [
            "A signature that also matches harmless traffic.",
            "An authorised scan, or a test of the sensor.",
        ],
        "count",
        None,
        limits(
            (group.tier in _LOW, "low", _LOW.get(group.tier, "")),
            (
                group.inbound and group.tier == "attack" and chief.severity != 1,
                "low",
                "These are attempts from outside, and the sensor did not give them its highest "
                "severity.",
            ),
            (
                group.tier not in _LOW and not (compromise and chief.severity == 1),
                "medium",
                "A high strength takes an alert of malware or of a successful attack, to which the "
                "sensor also gave its highest severity.",
            ),
        ),
        remarks,
        details=details(
            (label, "texts", (it.name for it in signatures)),
            ("The sensor's categories", "texts", (it.category for it in signatures)),
        ),
        attempts_only=not compromise and (group.inbound or group.tier == "attack"),
    )
