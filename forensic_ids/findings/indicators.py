"""The indicators of compromise that a finding gives.

Others may block what is listed here, so whatever could be a victim or a bystander is left out.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from ipaddress import ip_address
from typing import Literal

from forensic_ids.findings.records import EXAMINER, INDICATOR, Finding, HostCount
from forensic_ids.flows.indicators import TYPE_NAMES, Indicator, IndicatorType, indicator
from forensic_ids.traffic.domains import registered_domain
from forensic_ids.traffic.well_known import dynamic_name, public_domain, repute

MATCHED: dict[IndicatorType, str] = {it: f"Matched {name}" for it, name in TYPE_NAMES.items()}
"""The labels of the details in which a finding of the kind `indicator` says what it met."""

ASKED_INSTEAD = "Little-known names looked up just before"  # where a Host header is in doubt
CALLED_OUT = "Server that then opened a connection"  # as to a reverse shell's listener
ATTACK_SIGNATURES = "Signatures of attacks"  # a sensor's, whose destination is the target
LOOKED_UP = "Domains that were looked up"
ONLY_CLAIMED = "Domains that were only claimed"
UNLISTED = "Listed indicators"  # begins the note that there are too many hits to list
LISTS = "Lists"  # the label of the detail that names the lists which hold the indicator
RELAY_PORTS = (53, 853, 3128, 5353, 5355)  # of resolvers and proxies

Role = Literal[
    "source of the attempts",
    "server that was contacted",
    "client, which may be an attacker or a victim",
]
UNCLEAR: Role = "client, which may be an attacker or a victim"

_ATTACKS = ("probing", "break-in")  # the destination is the victim
_CALLS = ("control", "download", "data out")  # the source is the victim
_LOCAL = r"(0|10|127|255|192\.168|169\.254|172\.(1[6-9]|2\d|3[01]))\.|(f[cd]..|fe[89ab].):|::1?$"
_BY_LENGTH: dict[int, IndicatorType] = {32: "md5", 40: "sha1", 64: "sha256"}


def lists_behind(finding: Finding) -> list[str]:
    return [id for it in finding.details if it.label == LISTS for id in it.texts]


def indicators_of(finding: Finding, well_known: Collection[str] = ()) -> list[Indicator]:
    """`well_known` holds the domains that the examiner has stated to be so."""
    if finding.stage == "disruption":  # a flood's sources may be forged, and its target is a victim
        return []
    ends = (*finding.leading_sources, *finding.leading_destinations)
    own = {text for it in ends if it.inside for text in (it.ip, (it.name or "").lower())}
    borrowed = _borrowed_domains(finding)

    def is_foreign(host: str) -> bool:
        if host in own or registered_domain(host) in borrowed:
            return False
        try:
            address = ip_address(host.strip("[]"))
        except ValueError:
            is_name = re.fullmatch(r"[\w.-]+", host) and public_domain(host)
            return bool(is_name) and repute(host, well_known) != "well known"
        return not (address.is_multicast or re.match(_LOCAL, str(address)))

    def is_fit(it: Indicator) -> bool:
        site = re.match(r"\w+://(\[.*?\]|[^/:]*)", it.url or "")
        return bool(it.digest) or is_foreign(site[1] if site else it.value)

    if finding.origin == INDICATOR:
        given = _matched(finding)
    elif finding.origin == EXAMINER and (not _is_attack(finding) or _comes_in(finding)):
        given = iter(finding.indicators)
    else:
        given = _shown(finding, well_known)
    spared = spares_callers(finding)
    return [it for it in dict.fromkeys(given) if is_fit(it) and not (spared and it.address)]


def spares_callers(finding: Finding) -> bool:
    """The client of a beacon or an upload may be the victim, even if the server is inside."""
    return _is_call(finding) and _comes_in(finding)


def role_of(address: str, finding: Finding) -> Role | None:
    """What the address did in a finding that gives it, as far as the finding keeps its hosts."""
    sources, targets = finding.leading_sources, finding.leading_destinations
    if _is_attack(finding):
        return "source of the attempts"
    if finding.relayed or address not in finding.addresses:
        return None
    if address in (it.ip for it in sources):
        return UNCLEAR
    if address in (it.ip for it in targets) or finding.source_count == len(sources):
        return "server that was contacted"
    return UNCLEAR if finding.destination_count == len(targets) else None


def gives_only_some(finding: Finding) -> bool:
    """Whether its records hold more addresses, names, URLs or hashes than the finding keeps."""
    if finding.origin == EXAMINER:
        return bool(finding.further_indicators)
    if _is_attack(finding) or _comes_in(finding):
        gives_sources = _comes_in(finding) and not spares_callers(finding)
        return gives_sources and finding.source_count > len(finding.leading_sources)
    kept = (
        it
        for it in finding.details
        if it.names or it.urls or it.digests or it.label == MATCHED["address"]
    )
    given = sum(it.type == "address" for it in indicators_of(finding))
    return any(it.total > len(it.values) for it in kept) or (
        finding.origin != INDICATOR
        and finding.destination_count > max(given, len(finding.leading_destinations))
    )


def _borrowed_domains(finding: Finding) -> set[str]:
    """A name that a client claims for many servers, with no look-up, may be a bystander's."""
    claimed = Counter(it.name for it in finding.leading_destinations if it.name_is == "claimed")
    is_doubted = _has(finding, ASKED_INSTEAD)
    doubted = (name for name, servers in claimed.items() if name and (servers > 2 or is_doubted))
    is_judged = finding.origin in (INDICATOR, EXAMINER)  # by a list, or by the finding's own step
    return set() if is_judged else set(filter(None, map(registered_domain, doubted)))


def _matched(finding: Finding) -> Iterator[Indicator]:
    types = {label: type for type, label in MATCHED.items()}
    relays = {it.ip for it in finding.leading_destinations if _is_relay(finding)}
    is_mail = finding.dst_port in (25, 465, 587)
    for detail in finding.details:
        type = types.get(detail.label)
        # A request that comes in names the victim's own site.
        if type and not (type in ("domain", "url") and _comes_in(finding) and not is_mail):
            values = [it for it in detail.values if it not in relays]
            yield from (indicator(type, _whole(it)) for it in values)


def _shown(finding: Finding, well_known: Collection[str]) -> Iterator[Indicator]:
    sources, targets = finding.leading_sources, finding.leading_destinations
    if _is_attack(finding) or _comes_in(finding):
        yield from (indicator("address", it.ip) for it in sources if not it.inside)
    else:
        peers = [] if _is_relay(finding) else _peers(finding, well_known)
        yield from (indicator("address", it) for it in peers)
        if _is_relay(finding) or not all(it.inside for it in targets):
            yield from _sites(finding, peers)
    for detail in () if finding.origin == EXAMINER else finding.details:
        for digest in detail.digests:
            named: list[IndicatorType] = ["ja3", "ja4"]
            type = next((it for it in named if it in detail.label.lower()), None)
            if type := type or _BY_LENGTH.get(len(digest)):
                yield indicator(type, digest)


def _peers(finding: Finding, well_known: Collection[str]) -> list[str]:
    """A finding describes only its leading hosts. The rest count where those are all alike."""
    sources, targets = finding.leading_sources, finding.leading_destinations
    fit = [it.ip for it in targets if not (it.inside or _serves_others(it, finding, well_known))]
    if finding.destination_count == len(targets):
        return fit
    if finding.stage not in _CALLS and not finding.details:  # it could be a scan
        return []
    are_alike = len(fit) == len(targets) and finding.source_count == len(sources)
    if finding.stage not in _CALLS and any(repute(it) != "obscure" for it in finding.names):
        are_alike = False
    callers = {it.ip for it in sources}
    return [it for it in finding.addresses if it not in callers] if are_alike else fit


def _sites(finding: Finding, peers: Collection[str]) -> Iterator[Indicator]:
    names = [name for it in finding.details for name in it.names]
    if not _is_relay(finding) and (peers or finding.stage in _CALLS):
        names += [it.name for it in finding.leading_destinations if it.name and not it.inside]
    # Others may share a parent domain, so it stands for its hosts only in a tunnel.
    parents = {registered_domain(it) for it in names if registered_domain(it) != it}
    kept = (it for it in names if it not in parents or finding.origin == "tunnel")
    yield from (indicator("domain", it.lower()) for it in kept)
    for url in (url for it in finding.details for url in it.urls):
        # These URLs are written without their port, which is known only if there was one.
        if (parts := re.fullmatch(r"(\w+://[^/]+)(.*)", _whole(url))) and finding.port_count <= 1:
            is_plain = finding.relayed or finding.dst_port in (None, 80) or ":" in parts[1][6:]
            port = "" if is_plain or not url.startswith("http:") else f":{finding.dst_port}"
            yield indicator("url", parts[1] + port + parts[2])


def _has(finding: Finding, label: str) -> bool:
    return any(it.label == label for it in finding.details)


def _is_attack(finding: Finding) -> bool:
    if finding.stage == "alert":
        return _has(finding, ATTACK_SIGNATURES)
    return finding.stage in _ATTACKS and not _has(finding, CALLED_OUT)


def _is_call(finding: Finding) -> bool:
    return finding.stage in _CALLS or _has(finding, CALLED_OUT)


def _comes_in(finding: Finding) -> bool:
    sources, targets = finding.leading_sources, finding.leading_destinations
    return any(it.inside for it in targets) and not any(it.inside for it in sources)


def _is_relay(finding: Finding) -> bool:
    """A tunnel that is not relayed goes straight to its operator's server."""
    on_their_ports = any(it.port in RELAY_PORTS for it in finding.leading_ports)
    return finding.relayed or (on_their_ports and finding.origin != "tunnel")


def _serves_others(host: HostCount, finding: Finding, well_known: Collection[str]) -> bool:
    """Malware often claims a well-known name, and an unusual request is how that shows."""
    if not host.name or (host.name_is == "claimed" and finding.origin == "unusual_requests"):
        return False
    return repute(host.name, well_known) != "obscure" and not dynamic_name(host.name)


def _whole(value: str) -> str:
    """A finding marks where it cut a URL's query off."""
    return re.sub(r"[?#;]…$", "", value)
