"""Unusual requests: HTTP, or a TLS handshake, unlike that of a browser or an updater."""

from collections.abc import Iterable, Sequence

from forensic_ids.detectors.clients import (
    DOMAINS,
    FALSE_HOST,
    UNTIED_HOST,
    add_clients,
    best_first,
    domain_details,
    far_end,
    holds,
)
from forensic_ids.detectors.detector import Detector, Scene, Search
from forensic_ids.detectors.requests import http, http_rows, tls
from forensic_ids.detectors.signs import Points, Sign, Weighed, weigh
from forensic_ids.detectors.sql import distinct_values
from forensic_ids.findings.events import Event, details, noted
from forensic_ids.findings.indicators import ASKED_INSTEAD
from forensic_ids.findings.records import Technique
from forensic_ids.traffic.store import SECOND
from forensic_ids.wording import counted, in_quotes, without_query

_SERVERS = f"count(*), count(DISTINCT dst), bit_and(signs), {DOMAINS}"
_ONLY = "if(min({0}) = max({0}) AND count({0}) = count(*), min({0}), NULL)"
_OF_REQUESTS = f"""{_SERVERS}, {_ONLY.format("method")}, {_ONLY.format("path")},
    {best_first("url")}, {distinct_values("user_agent")}, bool_and(is_proxied)"""
_OF_HANDSHAKES = ", ".join([_SERVERS, *map(distinct_values, ("subject", "issuer", "ja3"))])
_METHODS = ("GET", "POST", "PUT", "HEAD")
_LONGEST_PATH = 60  # in a headline
# A client can work out an address from an answer, or take it from a reply inside TLS.
_ASKED_BEFORE = f"""
SELECT event, {distinct_values("query")} FROM (FROM found WHERE is_untied) f ASOF JOIN (
    SELECT src, t, min(query) AS query FROM dns_seen
    WHERE protocol = 'dns' AND len(answers) > 0 AND public_domain(query) NOTNULL
        AND repute(query) <> 'well known' GROUP BY ALL
) d ON f.src = d.src AND f.t >= d.t WHERE f.t - d.t <= {60 * SECOND} GROUP BY event"""


class UnusualRequests(Detector, frozen=True):
    name, sought = "Unusual requests", "unusual requests"
    stage = "control"
    explains = False
    covered_by = ("data_out", "low")

    points: Points = (4, 6, 9)

    def searches(self) -> Iterable[tuple[int, Search]]:
        return [(self.turn, self._over_http), (self.turn, self._over_tls)]

    def _over_http(self, scene: Scene) -> list[Event]:
        if not holds(store := scene.store, "http") or not holds(store, *http_rows.SHOWN_BY):
            return []
        add_clients(store)
        rows, kin = http_rows.REQUESTS, ("dst", "domain", "route")
        found = list(weigh(store, rows, http.SIGNS, self.points, kin, _OF_REQUESTS))
        asked = dict(store.rows(_ASKED_BEFORE)) if found else {}
        return [_requests(it, asked.get(it.number), *values) for it, values in found]

    def _over_tls(self, scene: Scene) -> list[Event]:
        if not holds(store := scene.store, "tls") or not holds(store, *tls.SHOWN_BY):
            return []
        add_clients(store)
        rows, kin = tls.HANDSHAKES, ("dst", "subject")
        found = weigh(store, rows, tls.SIGNS, self.points, kin, _OF_HANDSHAKES)
        return [_handshakes(weighed, *values) for weighed, values in found]


def _most_telling(weighed: Weighed, signs: Sequence[Sign], in_all: int, count: int) -> str:
    """The end of a headline. `in_all` has a bit for each of the signs that every record shows."""
    own = [it for it in weighed.own if it.points > 0 and it is not http.ONE_PATH]
    common = [it for it in own if in_all >> signs.index(it) & 1]
    enough = any(it.points > 1 for it in common)
    ranked = sorted(common if enough else own, key=lambda it: (-it.points, it.weak))
    told = [it for it in ranked if it.points > 1] or ranked[:1]
    if http.UNTIED in ranked and not {FALSE_HOST, UNTIED_HOST} & set(ranked):
        told = list(dict.fromkeys([http.UNTIED, *told]))
    which = "" if count == 1 else "each " if set(told[:2]) <= set(common) else "at least one "
    return f", {which}with {', and with '.join(it.words for it in told[:2])}." if told else "."


def _requests(
    weighed: Weighed,
    asked_before: list[str] | None,
    count: int,
    servers: int,
    in_all: int,
    domains: list[list[str] | None],
    method: str | None,
    path: str | None,
    urls: list[str],
    agents: list[str],
    proxied: bool,
) -> Event:
    requests = counted(count, f"HTTP {method} request" if method in _METHODS else "HTTP request")
    if path and 1 < len(path) <= _LONGEST_PATH:
        requests += f" for {'the same path, ' * (count > 1)}{in_quotes(without_query(path))}"
        requests += "," * (count > 1)
    telling = _most_telling(weighed, http.SIGNS, in_all, count)
    return Event(
        weighed.number,
        lambda who: f"{who.source} sent {requests} to {far_end(who, proxied)}{telling}",
        [weighed.measurement, noted("Requests", count), noted("Servers", servers)],
        [
            "An app, a device or an installer with a simple HTTP client of its own.",
            "A script or a tool that a user ran for work.",
        ],
        "count",
        Technique("T1071.001", "Application Layer Protocol: Web Protocols"),
        weighed.limits,
        weighed.remarks("request"),
        details=domain_details(domains)
        + details(
            (ASKED_INSTEAD, "texts", asked_before),
            ("URLs", "urls", urls),
            ("User agents", "texts", agents),
        ),
        relayed=proxied,
    )


def _handshakes(
    weighed: Weighed,
    count: int,
    servers: int,
    in_all: int,
    domains: list[list[str] | None],
    subjects: list[str],
    issuers: list[str],
    fingerprints: list[str],
) -> Event:
    handshakes = counted(count, "encrypted (TLS) session")
    telling = _most_telling(weighed, tls.SIGNS, in_all, count)
    return Event(
        weighed.number,
        lambda who: f"{who.source} began {handshakes} to {who.target}{telling}",
        [weighed.measurement, noted("Handshakes", count), noted("Servers", servers)],
        [
            "A VPN, a remote-control tool, a game or a device that trusts its maker's own servers.",
            "A test server, or an appliance with the certificate that it came with.",
        ],
        "count",
        Technique("T1573", "Encrypted Channel"),
        weighed.limits,
        [*weighed.remarks("handshake"), "What was sent after a handshake is encrypted."],
        details=domain_details(domains)
        + details(
            ("Certificate subjects", "texts", subjects),
            ("Certificate issuers", "texts", issuers),
            ("Client fingerprints (JA3)", "digests", fingerprints),
        ),
    )
