"""What the rules on DNS share: the look-ups that they read."""

from forensic_ids.traffic.store import Store

ASKED = """(FROM dns_seen WHERE protocol = 'dns' AND query <> '' AND src >= 0
    AND NOT regexp_matches(query, '(^|\\.)_(msdcs|tcp|udp|domainkey|dmarc)\\.|\\.arpa$'))"""
"""The look-ups, but for reverse ones and those of services and mail policies."""

PASSED_ON = (
    "(SELECT DISTINCT dst AS src, query FROM dns_seen WHERE dst <> src AND protocol = 'dns')"
)
"""The names that a resolver was itself asked for, and so looked up for another host."""

ALREADY_REPORTED = """(SELECT DISTINCT src, public_domain(query) AS domain
    FROM dns_seen SEMI JOIN member_record USING (said))"""
"""A host's domains that are in an earlier finding, such as a tunnel's."""


def has_lookups(store: Store, least: float) -> bool:
    """Whether any host made so many."""
    most = f"GROUP BY src_ip HAVING count(*) >= {least} LIMIT 1"
    return bool(store.rows(f"SELECT src_ip FROM dns WHERE protocol = 'dns' {most}"))
