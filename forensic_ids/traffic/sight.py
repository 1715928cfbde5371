"""Whether a sensor saw both directions. Where it did not, a missing reply shows nothing."""

from collections.abc import Iterator, Mapping

from forensic_ids.flows.protocols import ACK, FIN, PSH, SYN, TCP
from forensic_ids.grouping import grouped
from forensic_ids.traffic.records import Sight
from forensic_ids.traffic.store import Store

_SEEN = "greatest(fwd_packets, bwd_packets)"
_LONE = "(fwd_packets = 0) <> (bwd_packets = 0)"
_FLAGS = "(fwd_flags | bwd_flags)"
# TCP cannot open a connection and go on with it, or keep sending data, unless it is answered.
_OPENED = f"""{_FLAGS} & {SYN | ACK} = {SYN | ACK} AND {_FLAGS} & {PSH | FIN} > 0 AND {_SEEN} > 2"""
_STREAMED = f"{_SEEN} > 7 AND greatest(fwd_bytes, bwd_bytes) / {_SEEN} > 100"
_HALF = f"protocol = {TCP} AND outcome = 'partial' AND {_LONE}"
_LONGEST_ATTEMPT = 10


def one_sided(sights: Mapping[int, Sight]) -> str:
    """SQL that is true for a connection whose other direction the sensor may have missed."""

    def within(*kinds: Sight) -> str:
        return f"exhibit IN {(-1, -2, *(n for n, it in sights.items() if it in kinds))}"

    return f"""coalesce({_LONE} AND outcome IS DISTINCT FROM 'rejected'
        AND (protocol <> {TCP} OR outcome = 'partial')
        AND (protocol = {TCP} AND {_OPENED} OR {within("one way")}
            OR {within("no replies")} AND {_SEEN} > {_LONGEST_ATTEMPT}), false)"""


def sight(store: Store) -> dict[str, Sight]:
    """What is known against each exhibit. One that saw both directions is left out."""
    counts = {
        exhibit: rest
        for exhibit, *rest in store.rows(f"""
            SELECT exhibit, count(*) FILTER (fwd_packets > 0 AND bwd_packets > 0),
                count(*) FILTER ({_LONE}), count(*) FILTER ({_HALF} AND ({_OPENED} OR {_STREAMED}))
            FROM whole GROUP BY exhibit""")
    }
    found: dict[int, Sight] = {n: "one way" for n, it in counts.items() if it[2] > it[0]}
    others = {n: it for n, it in counts.items() if n not in found}
    found |= dict.fromkeys(_without_replies(store, others), "no replies")
    return {store.exhibits[n].evidence: found[n] for n in sorted(found)}


def _without_replies(store: Store, counts: Mapping[int, list[int]]) -> Iterator[int]:
    """A file may be a small part of a whole. So it has seen replies if one of its hosts has an
    exchange both ways in any file of that format.
    """
    for alike in grouped((store.exhibits[n].summary.description, n) for n in counts).values():
        if silent := [n for n in alike if counts[n][1] and not counts[n][0]]:
            vouched = store.rows(f"""
                WITH own AS (FROM whole WHERE exhibit IN {(-1, *alike)}), exchanging AS (
                    SELECT unnest([src_ip, dst_ip]) AS ip FROM (
                        (SELECT src_ip, dst_ip FROM own WHERE fwd_packets > 0
                        INTERSECT SELECT dst_ip, src_ip FROM own WHERE fwd_packets > 0)
                        UNION SELECT src_ip, dst_ip FROM own
                        WHERE fwd_packets > 0 AND bwd_packets > 0))
                SELECT DISTINCT exhibit FROM own WHERE exhibit IN {(-1, *silent)}
                    AND (src_ip IN (FROM exchanging) OR dst_ip IN (FROM exchanging))""")
            yield from set(silent).difference(n for (n,) in vouched)
