"""The connections to services that take logins."""

from forensic_ids.detectors.guessing.logins import REFUSED
from forensic_ids.detectors.guessing.settings import GuessingSettings
from forensic_ids.detectors.sql import PLACED, TCP_HEADERS, among
from forensic_ids.flows.protocols import TCP
from forensic_ids.traffic.store import Store

_SIZE = "(coalesce(fwd_bytes, 0)::DOUBLE + coalesce(bwd_bytes, 0))"
LOGIN_PROTOCOLS = {"ssh": "SSH", "rdp": "RDP", "vnc": "VNC", "rfb": "VNC", "telnet": "Telnet"}
LOGIN_PROTOCOLS |= {"ftp": "FTP"}
_APPLICATIONS = {"imap": "IMAP", "pop3": "POP3", "smtp": "SMTP", "ldap": "LDAP", "tds": "TDS"}
_APPLICATIONS |= {"mysql": "MySQL", "postgresql": "PostgreSQL"}
PROTOCOLS = LOGIN_PROTOCOLS | _APPLICATIONS


def gather_sessions(rule: GuessingSettings, store: Store) -> None:
    """The table `login_session`, without the pairs of hosts whose refusals are on record.

    A port speaks a protocol if any connection to it showed that. A line of an SSH log that has no
    connection counts as one of unknown size.
    """
    store.run(f"""
        CREATE TABLE login_session AS
        WITH shown AS (
            SELECT id, regexp_extract(service, '(?:^|,)({"|".join(PROTOCOLS)})(?:,|$)', 1) AS named
            FROM borne WHERE named <> ''
        ), served AS (
            SELECT dst, dport, min(named) AS service
            FROM (FROM placed UNION ALL FROM loose) JOIN shown USING (id) GROUP BY ALL
        ), sessions AS (
            SELECT id, t, src, dst, dport, lasted, {_SIZE} AS size,
                size - (fwd_packets::DOUBLE + bwd_packets) * {TCP_HEADERS} AS payload
            FROM placed
            WHERE protocol IN ({TCP}, -1) AND probe IS NOT true AND failed IS NOT true
                AND outcome IS DISTINCT FROM 'partial'
            UNION ALL SELECT id, t, src, dst, dport, NULL, NULL, NULL FROM ssh_seen
            WHERE is_loose AND {PLACED}
        )
        SELECT s.*, guessed_failures, guessed_in,
            NOT ({among("dport", rule.login_ports)}
                OR coalesce(service IN {tuple(LOGIN_PROTOCOLS)}, false)) AS application,
            coalesce(size BETWEEN 1 AND {rule.largest_bytes}, true) AND used.id IS NULL
                AS is_attempt
        FROM (
            FROM sessions LEFT JOIN served USING (dst, dport) WHERE service IS NOT NULL
                OR {among("dport", (*rule.login_ports, *rule.application_ports))}
        ) s ANTI JOIN (
            SELECT src, dst, dport FROM logins_seen WHERE {REFUSED}
            GROUP BY ALL HAVING count(*) >= {rule.refusals[0]}
        ) USING (src, dst, dport) LEFT JOIN (
            SELECT id, max(guessed_attempts) FILTER (NOT guessed_success) AS guessed_failures,
                bool_or(guessed_success) AS guessed_in
            FROM ssh_tied GROUP BY id
        ) USING (id) LEFT JOIN (
            SELECT id FROM logins_tied WHERE success UNION SELECT id FROM smb_tied
            UNION SELECT id FROM mail_tied
        ) used USING (id)""")
