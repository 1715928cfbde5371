"""Data out: files, mail or a lopsided stream to an outside host that is little known."""

from collections.abc import Iterable
from functools import partial

from forensic_ids.detectors.clients import DOMAINS, add_clients, domain_details, far_end
from forensic_ids.detectors.detector import Detector, Scene, Search
from forensic_ids.detectors.signs import Points, Sign, Weighed, weigh
from forensic_ids.detectors.sql import PLACED, distinct_values
from forensic_ids.detectors.transfers.bulk_upload import BulkUpload
from forensic_ids.detectors.transfers.way_out import WayOut
from forensic_ids.detectors.transfers.ways_out import WAYS_OUT
from forensic_ids.findings.events import Event, details, noted
from forensic_ids.flows.summary import basis_in_brackets
from forensic_ids.traffic.store import SECOND
from forensic_ids.wording import counted, size

_FACTS = f"""count(*), sum(sent), min(basis), count(DISTINCT basis), {DOMAINS},
    {distinct_values("label")}, {distinct_values("url")}, {distinct_values("account")},
    bool_and(coalesce(is_confirmed, false)), bool_and(is_proxied)"""
# The rest of the same upload, such as FTP's data connections, so that no later rule tells it again.
_REST = f"""
INSERT INTO found BY NAME
SELECT event, id FROM unexplained ANTI JOIN found USING (id) JOIN (
    SELECT event, src, dst, min(t) AS first, max(t) AS last FROM found GROUP BY ALL
) USING (src, dst)
WHERE t BETWEEN first - {5 * SECOND} AND last + {5 * SECOND}
    AND fwd_bytes > bwd_bytes AND NOT bare"""


class DataOut(Detector, frozen=True):
    name, sought = "Data sent out", "data sent to little-known hosts"
    stage = "data out"

    points: Points = (4, 6, 9)

    def searches(self) -> Iterable[tuple[int, Search]]:
        return [(way.turn, partial(self._by, way)) for way in WAYS_OUT]

    def _by(self, way: WayOut, scene: Scene) -> list[Event]:
        store = scene.store
        if not any(store.rows(f"SELECT 1 FROM {it} LIMIT 1") for it in way.shown_by):
            return []
        add_clients(store)
        some, much, most = (it * 1e6 for it in scene.detector(BulkUpload).megabytes)
        signs = (
            *way.signs,
            Sign(1, "1 MB or more to the server", "greatest(sent, pair_sent) >= 1e6", weak=True),
            Sign(
                2,
                f"{size(int(some))} or more to a server that is little known or was not looked up",
                f"""pair_sent >= {some}
                    AND (standing = 'obscure' OR standing = 'unnamed' AND NOT looked_up)""",
            ),
            Sign(3, f"{size(int(much))} or more to the server", f"pair_sent >= {much}"),
            Sign(3, f"{size(int(most))} or more to the server", f"pair_sent >= {most}"),
            Sign(
                -3,
                "at least as much from the server, as in a speed test",
                f"pair_got >= greatest(pair_sent, {some}) AND pair_sent >= 1e6",
            ),
        )
        rows = f"""
            FROM ({way.rows}) LEFT JOIN (
                SELECT src, dst, sum(bwd_bytes) AS pair_got,
                    sum(fwd_bytes) FILTER (fwd_bytes / 4 >= bwd_bytes) AS pair_sent
                FROM unexplained WHERE NOT (bare OR reply) GROUP BY ALL
            ) USING (src, dst)
            WHERE {PLACED}
                AND ({way.on_records} OR coalesce(pair_sent, 0) < {much})"""
        found = list(weigh(store, rows, signs, self.points, ("dst",), _FACTS))
        if way.on_records:
            store.run(_REST)
        return [_sending(way, weighed, *values) for weighed, values in found]


def _sending(
    way: WayOut,
    weighed: Weighed,
    count: int,
    sent: int | None,
    basis: str | None,
    bases: int,
    domains: list[list[str] | None],
    labels: list[str],
    urls: list[str],
    accounts: list[str],
    confirmed: bool,
    proxied: bool,
) -> Event:
    amount = f"{size(sent)}{basis_in_brackets(basis)}" if sent and bases <= 1 else None
    words = {"count": counted(count, way.noun), "amount": amount or "data"}
    words["size"] = f" ({amount})" if amount else ""
    act = way.act if confirmed else way.attempt
    return Event(
        weighed.number,
        lambda who: f"{who.source} {act.format(**words, target=far_end(who, proxied))}.",
        [weighed.measurement, noted(f"{way.noun[0].upper()}{way.noun[1:]}s", count)],
        way.innocent,
        "bytes",
        way.technique,
        weighed.limits,
        weighed.remarks(way.noun)
        + ["The records do not show what was sent."] * (not way.on_records),
        details=domain_details(domains)
        + details(
            (way.labels, "texts", labels),
            ("URLs", "urls", urls),
            ("Accounts", "users", accounts),
        ),
        relayed=proxied,
    )
