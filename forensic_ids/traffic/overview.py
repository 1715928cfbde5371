"""The traffic as a whole: its span, hosts, services, and who talked to whom."""

from forensic_ids.flows.protocols import TCP, UDP
from forensic_ids.grouping import grouped
from forensic_ids.traffic.records import Conversation, HostTraffic, ServiceTraffic, Traffic
from forensic_ids.traffic.store import END_FLOWS, SECOND, Store

_BUSIEST = 15
_EITHER = {53: "DNS", 88: "Kerberos", 389: "LDAP", 3389: "RDP", 5060: "SIP"}
_USUALLY = {
    TCP: _EITHER
    | {20: "FTP data", 21: "FTP", 22: "SSH", 23: "Telnet", 25: "SMTP", 80: "HTTP", 110: "POP3"}
    | {135: "Windows RPC", 139: "NetBIOS", 143: "IMAP", 443: "HTTPS", 445: "SMB", 465: "SMTP"}
    | {587: "SMTP", 636: "LDAP", 993: "IMAP", 995: "POP3", 1433: "SQL Server", 1883: "MQTT"}
    | {3306: "MySQL", 5432: "PostgreSQL", 5900: "VNC", 6667: "IRC", 8080: "HTTP", 8883: "MQTT"},
    UDP: _EITHER
    | {67: "DHCP", 68: "DHCP", 69: "TFTP", 123: "NTP", 137: "NetBIOS", 138: "NetBIOS", 161: "SNMP"}
    | {443: "QUIC", 500: "IKE", 514: "syslog", 547: "DHCPv6", 1900: "SSDP", 3478: "STUN"}
    | {5353: "mDNS", 5355: "LLMNR"},
}


_STEPS = (0.001, 0.01, 0.1, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 10_800, 21_600, 86_400)


def bar_width(microseconds: int, resolution: float, bars: int = 60) -> int:
    """A round width in microseconds, no finer than the clock, that covers the span in `bars`."""
    least = max(microseconds / SECOND / bars, resolution)
    return round(next((s for s in _STEPS if s >= least), -(-least // 86_400) * 86_400) * SECOND)


def traffic(store: Store, role: str) -> list[Traffic]:
    """One part for each way of counting bytes."""
    bases = grouped((it.summary.byte_basis, it.evidence) for it in store.with_flows)
    summed = (_part(store, role, basis, evidence) for basis, evidence in bases.items())
    return [part for part in summed if part.flows]


def _summed(unit: str) -> str:
    return f"coalesce(sum(fwd_{unit}) + sum(bwd_{unit}), sum(fwd_{unit}), sum(bwd_{unit}))"


def _part(store: Store, role: str, basis: str | None, evidence: list[str]) -> Traffic:
    store.run(f"""
        CREATE OR REPLACE VIEW part AS FROM examined WHERE basis = '{basis or ""}';
        CREATE OR REPLACE TABLE talk AS
        SELECT src, dst, count(*) AS flows, sum(fwd_bytes) AS sent, sum(bwd_bytes) AS back
        FROM part GROUP BY ALL""")
    [(first, last, connections, flows, packets, volume)] = store.rows(f"""
        SELECT min(t), max(t), count(*), sum(parts), {_summed("packets")}, {_summed("bytes")}
        FROM part""")
    hosts = store.rows(f"""
        WITH ends AS (
            SELECT src AS host, flows AS opened, 0 AS received, sent, back FROM talk
            UNION ALL SELECT dst, 0, flows, back, sent FROM talk
        ), totals AS (
            SELECT host, sum(opened) AS a, sum(received) AS b, sum(sent) AS c, sum(back) AS d
            FROM ends WHERE host >= 0 GROUP BY host
        )
        SELECT (SELECT count(*) FROM totals), ip, a, b, c, d
        FROM (FROM totals ORDER BY a + b DESC, host LIMIT {_BUSIEST}) JOIN host USING (host)
        ORDER BY a + b DESC, host""")
    services = store.rows(f"""
        SELECT nullif(protocol, -1), nullif(dport, -1), count(*), {_summed("bytes")} FROM part
        WHERE protocol >= 0 OR dport >= 0 GROUP BY protocol, dport
        ORDER BY count(*) DESC, protocol, dport LIMIT {_BUSIEST}""")
    conversations = store.rows(f"""
        SELECT s.ip, d.ip, flows, sent, back
        FROM (FROM talk WHERE least(src, dst) >= 0 ORDER BY flows DESC, src, dst LIMIT {_BUSIEST})
        JOIN host s ON s.host = src JOIN host d ON d.host = dst ORDER BY flows DESC, src, dst""")
    step, activity = None, []
    if store.moment(first):
        width = bar_width(last - first, store.resolution, bars=120)
        bars = dict(store.rows(f"SELECT (t - ({first})) // {width}, count(*) FROM part GROUP BY 1"))
        step = width / SECOND
        activity = [bars.get(bar, 0) for bar in range((last - first) // width + 1)]
    store.run("DROP TABLE talk")
    ends = (None, None)
    if store.times == "as-written":
        [ends] = store.rows(f"SELECT {END_FLOWS} FROM part")
    written = store.written(ends)
    return Traffic(
        evidence=evidence,
        role=role,
        times=store.times,
        byte_basis=basis,
        first=store.moment(first),
        last=store.moment(last),
        flows=flows,
        connections=connections,
        packets=packets,
        bytes=volume,
        host_count=hosts[0][0] if hosts else 0,
        hosts=[HostTraffic(*row[1:]) for row in hosts],
        services=[
            ServiceTraffic(protocol, port, _USUALLY.get(protocol, {}).get(port), *counts)
            for protocol, port, *counts in services
        ],
        conversations=[Conversation(*row) for row in conversations],
        activity_step=step,
        activity=activity,
        first_written=written.get(ends[0]),
        last_written=written.get(ends[1]),
    )


def connection_marks(store: Store) -> dict[str, list[int]]:
    """A sketch of each exhibit's TCP connections. It shows shared traffic on any clock."""
    return {
        store.exhibits[exhibit].evidence: marks
        for exhibit, marks in store.rows(f"""
            SELECT exhibit, min(mark, 48) FROM (
                SELECT DISTINCT exhibit, hash(s.ip, d.ip, sport, dport) >> 11 AS mark
                FROM examined JOIN host s ON s.host = src JOIN host d ON d.host = dst
                WHERE protocol = {TCP} AND sport > 0
            ) GROUP BY exhibit ORDER BY exhibit""")
    }
