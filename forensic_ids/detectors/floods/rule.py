"""Floods: far more connections or packets sent to one host than ordinary use explains."""

from collections.abc import Iterator

from forensic_ids.detectors.detector import EverydaySettings, Scene
from forensic_ids.detectors.episodes import NO_TIMES
from forensic_ids.detectors.floods.bursts import Burst, FloodSettings, bursts
from forensic_ids.detectors.repeats import by_source, weakness
from forensic_ids.findings.events import Event, Parties, at_least, limits, noted
from forensic_ids.findings.records import Technique
from forensic_ids.flows.protocols import ANY_ICMP, TCP
from forensic_ids.flows.summary import ReadSummary
from forensic_ids.traffic.store import COARSE_SECONDS, Store

_WORKLOAD_MINUTES = 120
_FEW = 4  # clients, or connections open at once
_SERVED_PACE = 5  # so many times as fast may a client poll an outside server that serves it
_DIRECT = Technique("T1498.001", "Network Denial of Service: Direct Network Flood")
_EXHAUSTION = Technique("T1499.002", "Endpoint Denial of Service: Service Exhaustion Flood")
_LOAD_TEST = "An authorised load test or measurement of bandwidth."
_BYSTANDERS = "Some of the sources may be ordinary clients that came at the same time."
_NOT_FAILED = "Most of the connections show no sign of having failed"
_NO_EFFECT = "Flow records do not show whether the service suffered."


class Flood(FloodSettings, frozen=True):
    name, sought = "Flood", "floods"
    stage = "disruption"
    needs = ("a record of replies",)
    turn = 30

    def blind_spots(self, source: ReadSummary) -> Iterator[str]:
        if source.times == "none" or (source.time_resolution or 0) > COARSE_SECONDS:
            yield "Without exact times, no rate of connections could be measured."

    def find(self, scene: Scene) -> list[Event]:
        store, events = scene.store, []
        for burst in bursts(scene, self):
            readings = _of_connections(store, self, scene.everyday, burst), _of_packets(self, burst)
            if graded := [it for it in readings if it and it.strength]:
                source = burst.source if burst.sources == 1 else None
                events.append((source, min(graded, key=weakness)))
        return by_source(store, events, "burst", _of_several)


def _of_several(count: int, who: Parties) -> str:
    return (
        f"{who.source} sent {count:,} bursts of connections or packets to {who.target}, "
        "each large enough to count as a flood."
    )


def _of_connections(
    store: Store, rule: Flood, everyday: EverydaySettings, burst: Burst
) -> Event | None:
    timed = store.timed
    share = burst.unserved / burst.flows
    served = share < rule.unserved_share
    surge = None
    if timed and burst.other_minutes >= burst.minutes:
        usual = max(burst.other_flows / burst.other_minutes, 1)
        surge = burst.flows / burst.minutes / usual
    surged = surge is not None and surge >= rule.surge
    if served and (not timed or (burst.protocol != TCP and not surged)):
        return None
    # A client that makes a few calls at a time is retrying or polling, which the beacon rule reads.
    pace = rule.flows_per_minute[2] * (_SERVED_PACE if served and burst.outbound else 1)
    if timed and burst.peak < pace and max(burst.sources, burst.open_at_once) <= _FEW:
        return None

    factor = everyday.factor if burst.routine else 1
    measurements = [at_least("Connections", burst.flows, "", rule.flows, factor)]
    if timed:
        name = "Connections in the busiest minute"
        measurements.append(at_least(name, burst.peak, "", rule.flows_per_minute, factor))
    name = "Connections refused, with no reply on record, or with no data"
    measurements.append(
        at_least(name, share, "share", (None if served else rule.unserved_share, None, None))
    )
    if served and surge is not None:
        name = "Rate, against this host's rate at other times (taken as 1 a minute or more)"
        measurements.append(at_least(name, surge, "times", (None, rule.surge, rule.surge)))
    verb = "made" if burst.unserved == 0 else "made or attempted"
    peak = f", {burst.peak:,} of them within one minute" if timed else ""
    if timed and burst.peak == burst.flows:
        peak = ", all within one minute"
    return Event(
        burst.number,
        lambda who: f"{who.source} {verb} {burst.flows:,} connections to {who.service}{peak}.",
        measurements,
        [
            _LOAD_TEST,
            "A proxy, gateway, crawler or batch job, or a rush of real users."
            if served
            else "Clients that keep retrying a service that is down or blocked.",
            "Forged source addresses, or a gateway with other hosts behind it.",
        ],
        "count",
        _EXHAUSTION if served else _DIRECT,
        limits(
            (not timed, "medium", NO_TIMES),
            (
                served and surge is None,
                "low" if burst.minutes > _WORKLOAD_MINUTES else "medium",
                f"{_NOT_FAILED}, and the evidence covers too little other time to show what is "
                "usual for this host.",
            ),
            (
                served and surge is not None and burst.minutes > _WORKLOAD_MINUTES,
                "low",
                f"{_NOT_FAILED}, and they went on for hours, as under an ordinary workload.",
            ),
            (
                served and burst.outbound and burst.peak < pace,
                "low",
                f"{_NOT_FAILED}, and they went to an outside server at a rate that busy software "
                "reaches.",
            ),
            (
                burst.routine and burst.sources <= _FEW and burst.peak < pace * factor * _FEW,
                "low",
                "Software repeats such requests quickly when it gets no answer.",
            ),
            (
                burst.crowd
                and burst.protocol == TCP
                and burst.ports > _FEW
                and burst.peak < pace * everyday.factor,
                "low",
                "Each source was slow, and several ports were tried, as in a scan that is shared "
                "among hosts.",
            ),
            (
                served and burst.crowd,
                "medium",
                "Most of the connections came from clients that each made few.",
            ),
            (
                served and burst.varied,
                "low",
                "The replies differ in size, and few connections were open at once, as in a crawl.",
            ),
            (served and burst.protocol != TCP, "low", f"{_NOT_FAILED}, as with ordinary look-ups."),
        ),
        [_NO_EFFECT, *([_BYSTANDERS] if burst.crowd and burst.sources > 1 else [])],
    )


def _of_packets(rule: Flood, burst: Burst) -> Event | None:
    packets = burst.stream_packets
    if packets is None or burst.stream_rate is None:
        return None
    unjudged = burst.protocol in ANY_ICMP or burst.one_sided
    fate = "" if unjudged else " that were refused or have no reply on record"
    return Event(
        burst.number,
        lambda who: (
            f"{who.source} sent {packets:,} packets to {who.service}, in fast streams{fate}."
        ),
        [
            at_least("Packets in fast streams", packets, "", rule.packets),
            at_least("Packets a second", burst.stream_rate, "", rule.packets_per_second),
            noted("Connections", burst.flows),
        ],
        [
            _LOAD_TEST,
            "A one-way stream, such as video, logs or a tunnel.",
            "A sensor that saw only one direction of the traffic.",
        ],
        "packets",
        _DIRECT,
        limits((burst.one_sided, "medium", "Replies may have passed that the sensor did not see.")),
        [_NO_EFFECT],
    )
