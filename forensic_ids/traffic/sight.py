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
    found: dict[int, Sight] = dict.fromkeys(_without_replies(store, counts), "no replies")
    found |= {n: "one way" for n, (both, _, halves) in counts.items() if halves > both}
    return {store.exhibits[n].evidence: found[n] for n in sorted(found)}


def _without_replies(store: Store, counts: Mapping[int, list[int]]) -> Iterator[int]:
    """The files of one format are judged together, since each may be a small part of a whole."""
    for alike in grouped((store.exhibits[n].summary.description, n) for n in counts).values():
        both, lone, _ = map(sum, zip(*(counts[n] for n in alike), strict=True))
        own = f"FROM whole WHERE exhibit IN {(-1, *alike)}"
        sent = f"SELECT src_ip, dst_ip {own} AND fwd_packets > 0"
        back = f"SELECT dst_ip, src_ip {own} AND fwd_packets > 0"
        if lone and not both and not store.rows(f"({sent} INTERSECT {back}) LIMIT 1"):
            yield from alike
