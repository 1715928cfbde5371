"""Version 1 of the Community ID, with the seed 0, as an SQL function."""

from forensic_ids.flows.protocols import ANY_ICMP, ICMP_PAIRS, TCP, UDP
from forensic_ids.traffic import addresses

_SCTP = 132


def _by_type(value_of: dict[tuple[int, int], int]) -> str:
    cases = (f"WHEN {protocol * 256 + kind} THEN {it}" for (protocol, kind), it in value_of.items())
    return f"CASE protocol::INTEGER * 256 + kind {' '.join(cases)} END"


_PAIRS = [(protocol, *pair) for protocol, pairs in ICMP_PAIRS.items() for pair in pairs]
_COUNTERPARTS = {(it, a): b for it, *pair in _PAIRS for a, b in (pair, pair[::-1])}
_REQUESTS = {(it, kind): pair[0] for it, *pair in _PAIRS for kind in pair}

# An ID is put together in hexadecimal, in which text sorts as the bytes do.
FUNCTIONS = f"""{addresses.FUNCTIONS};
CREATE MACRO icmp_counterpart(protocol, kind) AS {_by_type(_COUNTERPARTS)};
CREATE MACRO icmp_request(protocol, kind) AS {_by_type(_REQUESTS)};

CREATE MACRO community_text(ends, protocol) AS
    '1:' || to_base64(unhex(sha1(try(unhex(
        '0000' || ends[1][1] || ends[2][1] || printf('%02x00', protocol) || ends[1][2] || ends[2][2]
    )))));
CREATE MACRO community_ends(src_ip, src_port, dst_ip, dst_port, protocol, kind, code) AS [
    [hex_of_address(src_ip), CASE WHEN protocol IN {ANY_ICMP} THEN printf('%04x', kind)
        WHEN protocol IN {(TCP, UDP, _SCTP)} THEN printf('%04x', src_port) ELSE '' END],
    [hex_of_address(dst_ip), CASE WHEN protocol IN {ANY_ICMP}
            THEN printf('%04x', coalesce(icmp_counterpart(protocol, kind), code))
        WHEN protocol IN {(TCP, UDP, _SCTP)} THEN printf('%04x', dst_port) ELSE '' END]]
"""


def with_community_id(rows: str) -> str:
    """A query that adds `community_id`. It is null where the source lacks a part of it."""
    return f"""
        SELECT * EXCLUDE (ends, ordered), community_text(ordered, protocol) AS community_id FROM (
            SELECT *, if(ends[1] <= ends[2] OR protocol IN {ANY_ICMP}
                AND icmp_counterpart(protocol, icmp_type) IS NULL,
                ends, list_reverse(ends)) AS ordered
            FROM (SELECT *, community_ends(
                src_ip, src_port, dst_ip, dst_port, protocol, icmp_type, icmp_code) AS ends
                FROM {rows}))"""
