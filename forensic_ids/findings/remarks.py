"""What a reader must know about the records behind a finding, from the tables of `describe`."""

from collections.abc import Iterator

from forensic_ids.findings.events import Unit
from forensic_ids.grouping import grouped
from forensic_ids.traffic.store import COARSE_SECONDS, Store
from forensic_ids.wording import counted, listed, span

_TUNNELS_NAMED = 3


def of_the_evidence(store: Store, unit: Unit) -> dict[int, list[str]]:
    """Whole sentences, by event."""
    return grouped([*_on_joining(store), *_on_counts(store, unit), *_on_sources(store)])


def _on_joining(store: Store) -> Iterator[tuple[int, str]]:
    for event, joined, flows, repeats in store.rows("""
        SELECT event, count_if(parts > 1), sum(parts) FILTER (parts > 1), sum(repeats)
        FROM cited GROUP BY event"""):
        if joined:
            made = counted(joined, "connection was", "connections were")
            yield event, f"{made} put together from {flows:,} flows."
        if repeats:
            more = counted(repeats, "further flow, which is", "further flows, which are")
            yield (
                event,
                f"The same traffic is recorded, in whole or in part, by {more} not counted.",
            )


def _on_counts(store: Store, unit: Unit) -> Iterator[tuple[int, str]]:
    leeway = span(store.resolution / 2)
    for event, empty, one_sided in store.rows("""
        SELECT event, if(count(fwd_packets) > 0, count(*) FILTER (
                coalesce(fwd_packets, 0) = 0 AND coalesce(bwd_packets, 0) = 0), 0),
            count(*) FILTER (one_sided)
        FROM cited GROUP BY event"""):
        if empty:
            yield (
                event,
                (
                    f"The exhibit gives no packets for {counted(empty, unit)} here, so the totals "
                    "are too low."
                ),
            )
        if one_sided:
            yield (
                event,
                (
                    f"The sensor may have seen only one direction of {counted(one_sided, unit)} "
                    "here, so the totals leave out the other."
                ),
            )
        if store.times != "none" and store.resolution > COARSE_SECONDS:
            yield (
                event,
                f"The times are rounded, and good only to {leeway} either way.",
            )


def _on_sources(store: Store) -> Iterator[tuple[int, str]]:
    unplaced = "start IS NULL AND clock IS NOT NULL" if store.times == "utc" else "false"
    for event, doubtful, estimated, tunnels in store.rows(f"""
        SELECT event, count(*) FILTER (doubtful), count(*) FILTER (estimated),
            list_sort(list(DISTINCT tunnel) FILTER (tunnel IS NOT NULL))
        FROM behind JOIN (
            SELECT id, {unplaced} AS doubtful, estimated = 1 AS estimated,
                tunnel || ' between ' || least(tunnel_src, tunnel_dst) || ' and '
                    || greatest(tunnel_src, tunnel_dst) AS tunnel
            FROM flows WHERE doubtful OR flows.estimated = 1 OR flows.tunnel IS NOT NULL
        ) USING (id) GROUP BY event"""):
        if tunnels:
            yield (
                event,
                (
                    f"The addresses come from inside a tunnel: {listed(tunnels, _TUNNELS_NAMED)}. "
                    "They may belong to another network than the one where the capture was made."
                ),
            )
        if estimated:
            yield (
                event,
                (
                    f"The counts of {counted(estimated, 'flow')} are estimates, which the exporter "
                    "scaled up from a sample."
                ),
            )
        if doubtful:
            yield (
                event,
                (
                    f"The local time of {counted(doubtful, 'flow')} falls in a change of the "
                    "clocks. The offset from before it was used, so those times may be out by as "
                    "much as the clocks moved, usually an hour."
                ),
            )
