"""How strong a beacon is, and why."""

from dataclasses import replace
from typing import Annotated

import msgspec

from forensic_ids.detectors.contact.check_ins import DNS
from forensic_ids.detectors.contact.peer_signs import FIXTURE, is_fixture, of_the_peer, weighed
from forensic_ids.detectors.contact.peers import Peer
from forensic_ids.detectors.contact.series import Series, headline, how_counted, interval_plot
from forensic_ids.detectors.detector import MAILBOX_PORTS, Detector, Scene
from forensic_ids.detectors.episodes import ALIKE
from forensic_ids.detectors.signs import Sign, in_words, present
from forensic_ids.detectors.thresholds import Levels, Positive, Shares, about
from forensic_ids.findings.events import Event, Limit, at_least, limits, noted
from forensic_ids.findings.records import Measurement, Technique
from forensic_ids.flows.protocols import ANY_ICMP, TCP, UDP

# Further windows, as (jitter, least steady share). Chance puts 10% and 67% of intervals in them.
TIGHT, LOOSE = (0.15, 0.35), (0.9, 0.8)
_FEW, _BRIEF_SECONDS = 10, 120  # with less, a beacon that stays low is not worth a lead
_FAST_SECONDS, _MANY, _VERY_MANY = 120, 200, 1_000
_CONTENT_BYTES = 50_000
_TELLING = 6  # points of the peer alone, with which calls that were answered need no rhythm
_SEVERAL, _SWARM = 3, 10
_WEB = (80, 443, 8080, 8443)


class BeaconSettings(Detector, frozen=True):
    check_ins: Levels = (6, 6, 100)
    steady_share: Annotated[Shares, about("of the intervals, as a lower bound")] = (0.45, 0.45, 0.6)
    steady_seconds: Levels = (20, 20, 3_600)
    alike_share: Annotated[Shares, about("within 25% of the median bytes sent")] = (0, 0.5, 0.5)
    jitter: Annotated[
        float, msgspec.Meta(gt=0, lt=0.5), about("how far from the period an interval may lie")
    ] = 0.35
    retries: Annotated[Positive, about("so many failed attempts need no rhythm")] = 30
    popular_sources: Annotated[Positive, about("a destination that more hosts use is weaker")] = 10


def beacon_event(rule: BeaconSettings, scene: Scene, series: Series) -> Event | None:
    peer, rhythm = series.peer, series.rhythm
    if peer.way == "internal" and peer.from_own_page:
        return None
    found = of_the_peer(peer)
    if not (rhythm or series.retrying or sum(it.points for it in found) >= _TELLING):
        return None
    found += _of_the_calls(scene, series)
    technique = Technique("T1071", "Application Layer Protocol")
    if peer.protocol in ANY_ICMP:
        technique = Technique("T1095", "Non-Application Layer Protocol")
    event = Event(
        series.number,
        lambda who: headline(series, who),
        [*_measurements(rule, series), weighed(found, peer)],
        [
            "Software that checks for updates, mail or messages, or reports its health.",
            "A monitoring check, a keep-alive, or a page that refreshes itself.",
            "A client that keeps retrying a service that is down.",
        ],
        interval_plot(rhythm) if rhythm else "count",
        technique,
        _limits(rule, scene, series),
        [*how_counted(series), *in_words(found)],
        details=peer.details,
        attempts_only=series.failures == series.calls,
        relayed=peer.relayed,
    )
    if peer.way == "inbound" and event.strength == "low":  # a page served to a scanner is no entry
        event = replace(event, attempts_only=True)
    slight = series.check_ins < _FEW or series.kept_up < _BRIEF_SECONDS
    unremarkable = slight or (not rhythm and peer.way == "inbound")
    return None if not event.strength or (event.strength == "low" and unremarkable) else event


def _is_like_a_scanner(peer: Peer) -> bool:
    """Whether the calls came from outside to a standard service other than the web."""
    return peer.way == "inbound" and not (peer.odd_port or peer.requests or peer.port in _WEB)


def _is_randomised(scene: Scene, series: Series) -> bool:
    """Waits also vary with the time that each call takes, and with a coarse clock."""
    rhythm, ticks = series.rhythm, 2 * scene.store.resolution
    return (
        rhythm is not None
        and rhythm.steady >= 0.6 * rhythm.judged
        and rhythm.judged >= 0.7 * (rhythm.check_ins - 1)
        and rhythm.scatter >= max(0.025 * rhythm.period, 0.1, series.lasted / 2, ticks)
    )


def _of_the_calls(scene: Scene, series: Series) -> list[Sign]:
    peer, rhythm = series.peer, series.rhythm
    dead, inbound = series.failures == series.calls, peer.way == "inbound"
    pace = rhythm.period if rhythm else series.kept_up / series.calls
    randomised = _is_randomised(scene, series)
    lasting = (
        min(series.check_ins * pace, series.last - series.first)
        >= (peer.client_last - series.first) / 2
    )
    others = max(peer.client_connections - peer.connections, 0)
    # A device calls its maker all day, and little else. But it hardly retries a bare odd port.
    stranded = series.retrying and peer.standing == "unnamed" and peer.protocol == TCP
    fixture = is_fixture(peer, series.first) and not (randomised or (stranded and peer.odd_port))
    return present(
        (
            randomised,
            2 if series.check_ins >= 2 * _FEW and pace <= 5 * _FAST_SECONDS else 1,
            "waits that vary within bounds, as when a program adds a random delay",
        ),
        (
            lasting and (pace <= _FAST_SECONDS or series.check_ins >= _MANY) and not fixture,
            1 + (series.check_ins >= _VERY_MANY),
            "frequent contact, kept up for half or more of the client's remaining time in the "
            "evidence",
        ),
        (
            series.calls >= others / 2 and not (inbound or fixture),
            1,
            "a third or more of all the client's contacts, apart from routine ones such as DNS",
        ),
        (
            rhythm and len(peer.domains or ()) > 1 and peer.standing == "obscure",
            1,
            "the same timing across several domains",
        ),
        (
            dead and peer.protocol == TCP and peer.way != "internal",
            1,
            "no attempt on record as accepted",
        ),
        (series.unit == "look-up", 1, "no look-up that gave an address"),
        (series.check_ins < _FEW, -1, f"fewer than {_FEW} check-ins"),
        (
            peer.port in scene.everyday.keep_alive_ports or peer.port in MAILBOX_PORTS,
            -2,
            "a kind of service that ordinary software keeps in touch with",
        ),
        (
            peer.protocol != TCP and series.unit != "look-up" and not peer.odd_port,
            -1,
            "UDP or ICMP traffic of a kind that ordinary software repeats",
        ),
        (
            series.retrying and series.connected > 2 * series.kept_up,
            -2,
            "far more time connected than retrying, as around an outage",
        ),
        (fixture, -3, FIXTURE),
    )


def _limits(rule: BeaconSettings, scene: Scene, series: Series) -> list[Limit]:
    peer = series.peer
    internal, dead = peer.way == "internal", series.failures == series.calls
    resolving = peer.port == DNS and peer.protocol == UDP and series.unit != "look-up"
    return limits(
        (not series.rhythm, "medium", "The contacts do not come at a steady interval."),
        (resolving, "low", "Ordinary software repeats DNS look-ups."),
        (peer.standing == "well known", "low", "The destination is well known."),
        (not peer.odd_port, "medium", "Ordinary software polls this kind of service on a timer."),
        (peer.way in ("internal", "inbound"), "medium", "The destination is an inside host."),
        (
            (series.received or 0) > _CONTENT_BYTES,
            "low",
            "Most replies were large, as those of a stream or a download are.",
        ),
        (
            internal and not (peer.odd_port or peer.port in _WEB),
            "low",
            "Inside hosts use this kind of service all day.",
        ),
        (
            internal and peer.calls_api,
            "low",
            "The requests look like a program's calls to an inside web service.",
        ),
        (
            internal
            and peer.names
            and not peer.odd_port
            and (peer.audience > 1 or not _is_randomised(scene, series)),
            "low",
            "The client contacted an inside server by its name, as monitors and other clients do.",
        ),
        (
            peer.prompted,
            "low",
            "Most contacts came just after another host connected to the client, "
            "as when an application asks its back end.",
        ),
        (
            internal and max(peer.alike_servers, peer.audience) > _SEVERAL and peer.odd_port,
            "low",
            "Several inside hosts use or offer this service, as with monitoring.",
        ),
        (
            peer.audience > rule.popular_sources and peer.way != "inbound" and not peer.relayed,
            "medium" if peer.odd_port else "low",
            "This service also served many other hosts.",
        ),
        (
            peer.odd_port and peer.odd_peers > _SWARM and not internal,
            "low",
            "The client talked with many hosts on uncommon ports, as in file sharing, calls and "
            "games.",
        ),
        (
            _is_like_a_scanner(peer) or (peer.way == "inbound" and peer.missing_paths > _SWARM),
            "low",
            "Scanners and password guessers on the Internet try such services again and again.",
        ),
        (
            dead
            and (
                peer.way == "inbound" or (peer.way == "elsewhere" and peer.turned_away > _SEVERAL)
            ),
            "low",
            "None of these attempts from outside is on record as accepted.",
        ),
    )


def _measurements(rule: BeaconSettings, series: Series) -> list[Measurement]:
    rhythm = series.rhythm
    if not rhythm:
        return [
            at_least("Failed attempts", series.failures, "", (rule.retries, None, None))
            if series.retrying
            else at_least("Contacts", series.calls, "", rule.check_ins),
            at_least("Time from the first to the last", series.kept_up, "s", rule.steady_seconds),
        ]
    hosts = "Inside hosts" if series.peer.way == "internal" else "Hosts"
    shares = rule.steady_share
    if rhythm.jitter != rule.jitter:
        shares = (dict([TIGHT, LOOSE])[rhythm.jitter],) * 2 + (1,)
    alike = f"Contacts that sent within {ALIKE:.0%} of the median amount"
    return [
        at_least("Check-ins (separate occasions of contact)", rhythm.check_ins, "", rule.check_ins),
        noted("Period (the usual interval)", rhythm.period, "s"),
        noted(f"Intervals within {rhythm.jitter:.0%} of the period", rhythm.steady),
        noted(
            "Intervals of two to four periods, taken as missed check-ins",
            rhythm.check_ins - 1 - rhythm.judged,
        ),
        at_least(
            "Share of steady intervals, missed check-ins aside (lower bound)",
            rhythm.cautious,
            "share",
            shares,
        ),
        at_least("Time for which it kept to the period", series.kept_up, "s", rule.steady_seconds),
        *(
            []
            if series.alike is None
            else [at_least(alike, series.alike, "share", rule.alike_share)]
        ),
        noted(
            "Contacts that failed, or have no reply on record",
            series.failures / series.calls,
            "share",
        ),
        noted(f"{hosts} that this service served", series.peer.audience),
    ]
