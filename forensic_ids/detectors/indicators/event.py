"""What is said of one host's meeting with one indicator, and how strongly."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from forensic_ids.detectors.citing import cite, first_of
from forensic_ids.findings.events import Event, Holding, Limit, Parties, details, limits, noted
from forensic_ids.findings.indicators import LISTS, MATCHED
from forensic_ids.findings.records import INDICATOR, Detail, Finding
from forensic_ids.flows.indicators import TYPE_NAMES, IndicatorType
from forensic_ids.traffic.store import Store
from forensic_ids.traffic.well_known import public_domain, repute
from forensic_ids.wording import counted, in_quotes, listed, without_query

Listing = tuple[str, str, str, str]  # a list's id and source, and the description and type in it

_INNOCENT = {
    "address": "An address that is shared with other sites, or had another user at the time.",
    "domain": "A domain that had another owner at the time, or that a page or a scanner fetched.",
    "file": "A file that was fetched for analysis, or a legitimate tool that attackers also use.",
    "fingerprint": "Another program that uses the same TLS library, and so has that fingerprint.",
}


class Meeting(NamedTuple):
    """The counts from `failed` to `exchanged` are of its `connections`."""

    number: int
    type: IndicatorType
    value: str
    ways: list[str]
    connections: int
    loose: int
    records: int
    failed: int
    answered: int
    exchanged: int
    lookups: int  # beside the closer contact on which it rests
    first_lookup: list[int] | None
    through_proxy: int  # likewise
    shown: list[str]  # the first addresses or names in the traffic that the indicator covers
    comes_in: bool
    shown_count: int
    host: str | None
    is_inside: bool  # the listed address is
    only_knocked: bool
    is_resolver: bool

    @property
    def is_of_addresses(self) -> bool:
        return self.type in ("address", "network")

    @property
    def is_lookup(self) -> bool:
        return bool({"look-up", "answer"} & set(self.ways))


def with_listings(finding: Finding, it: Meeting, listings: Sequence[Listing]) -> Finding:
    """This comes after the digest, so that a review outlasts another list with the indicator."""
    ids = list(dict.fromkeys(id for id, *_ in listings))
    remarks = [f"The indicator is in the list{'s' * (len(ids) > 1)} {listed(ids)}."]
    if any(type != it.type for *_, type in listings):
        remarks.append(
            "The list does not say whether this is an MD5 hash or a JA3 fingerprint. Both were "
            f"sought, and it matched as {'an' if it.type == 'md5' else 'a'} {TYPE_NAMES[it.type]}."
        )
    sources = details(
        ("Source of the list", "texts", (source for _, source, *_ in listings)),
        ("What the list says of it", "texts", (about for _, _, about, _ in listings)),
    )
    return replace(
        finding,
        remarks=[*remarks, *finding.remarks],
        details=[*finding.details, Detail(LISTS, len(ids), texts=list(ids)), *sources],
    )


def event_of(store: Store, it: Meeting) -> Event:
    remarks = []
    if it.first_lookup:
        remarks.append(
            f"It is also in {counted(it.lookups, 'look-up')} of this host, or in the answers. "
            f"The first is {cite(store, *it.first_lookup)}."
        )
    if it.through_proxy:
        remarks.append(
            f"The host also named it in {counted(it.through_proxy, 'record')} to a proxy."
        )
    if it.type == "domain" and not (it.is_lookup or {"named", "mail"} & set(it.ways)):
        remarks.append("The name is what the client claimed in its request or handshake.")
    if "named" in it.ways:
        remarks.append(
            "A connection bears the name under which the host had looked its address up."
        )
    if it.type == "url" and it.value.startswith("https:") and it.ways != ["site"]:
        remarks.append("The list gives the URL with HTTPS. The evidence shows it as plain HTTP.")
    kind = "address" if it.is_of_addresses else it.ways[0] if it.ways[0] in _INNOCENT else "domain"
    return Event(
        it.number,
        lambda who: _headline(it, who),
        [noted("Matching connections or records", max(it.records, it.connections))],
        [_INNOCENT[kind], "A list that is wrong or out of date."],
        "count",
        limits=_limits(store, it),
        remarks=remarks,
        kind=INDICATOR,
        details=_details(it),
        stage="indicator",
        background=it.only_knocked,
        relayed=it.is_lookup or it.ways == ["proxy"],
        subject=hashlib.sha256(f"{it.type} {it.value} {it.host}".encode()).hexdigest(),
    )


def _details(it: Meeting) -> list[Detail]:
    if it.is_of_addresses:
        return first_of(it.shown_count, MATCHED["address"], "texts", it.shown)
    if it.ways == ["site"]:
        return details(("Site", "names", it.shown), ("Listed URL", "urls", [it.value]))
    holdings: dict[str, Holding] = {"domain": "names", "url": "urls"}
    matched = details((MATCHED[it.type], holdings.get(it.type, "digests"), [it.value]))
    if it.type == "domain" and it.shown != [it.value]:
        return matched + first_of(it.shown_count, "Names in the traffic", "names", it.shown)
    return matched


def _what(it: Meeting) -> str:
    if it.type == "address":
        return f"the listed address {it.value}"
    if it.type == "network":
        some = it.shown[0] if it.shown_count == 1 else f"{it.shown_count:,} addresses"
        return f"{some} in the listed network {it.value}"
    if it.type == "domain" and it.shown != [it.value]:
        names = in_quotes(it.shown[0]) if it.shown_count == 1 else counted(it.shown_count, "name")
        return f"{names} under the listed domain {in_quotes(it.value)}"
    return f"the listed {TYPE_NAMES[it.type]} {in_quotes(without_query(it.value))}"


def _headline(it: Meeting, who: Parties) -> str:
    what, ways = _what(it), set(it.ways)
    parts = [counted(it.connections - it.loose, "connection")] * (it.connections > it.loose)
    count = listed(parts + [f"{counted(it.loose, 'record')} of traffic"] * bool(it.loose))
    if it.is_inside:
        return f"Inside the network, {what} took part in {count}."
    if it.only_knocked:
        attempts = counted(it.connections, "attempt")
        return f"{who.service} had {attempts} from {what}, with no sign of an exchange of data."
    if it.is_lookup:
        lookups = counted(it.records, "look-up")
        if "look-up" in ways:
            return f"{who.source} asked {who.target} for {what}, in {lookups}."
        return f"{who.source} was given {what} in the answers to {lookups}."
    if "file" in ways:
        times = f", {it.records:,} times" * (it.records > 1)
        return f"A file with {what} was carried between {who.source} and {who.target}{times}."
    if "fingerprint" in ways:
        return (
            f"{who.source} began {counted(it.records, 'handshake')} with {who.target}, with {what}."
        )
    if "site" in ways:
        return (
            f"{who.source} began {counted(it.records, 'handshake')} with {in_quotes(it.shown[0])}, "
            "the site of a listed URL. Encryption hides what it asked for."
        )
    if "proxy" in ways:
        return f"{who.source} asked the proxy {who.target} for {what}, in {count}."
    if it.type == "url":
        return f"{who.source} sent {counted(it.records, 'request')} for {what} to {who.service}."
    if ways == {"tunnel"}:
        return f"A tunnel with {what} at one end carried {count}{who.route}."
    if ways == {"mail"}:
        messages = counted(it.records, "message")
        return f"{who.source} sent {who.target} {messages} with a mail address at {what}."
    host = it.host if it.host and it.is_of_addresses else who.source
    if ways >= {"to", "from"}:
        return f"{host} had {count} to and from {what}. {_outcome(it)}".rstrip()
    if "from" in ways:
        return f"{host} received {count} from {what}. {_outcome(it)}".rstrip()
    where = "" if it.is_of_addresses else f", at {who.target}"
    if it.failed == it.connections:
        attempts = counted(it.connections, "attempt")
        return f"{host} made {attempts} to reach {what}{where}. Each was refused or unanswered."
    return f"{host} had {count} to {what}{where}. {_outcome(it)}".rstrip()


def _outcome(it: Meeting) -> str:
    if not it.answered:
        return ""
    if it.connections == 1:
        return "It was answered."
    if it.answered == it.connections:
        return "All were answered."
    return f"{it.answered:,} of them {'was' if it.answered == 1 else 'were'} answered."


def _limits(store: Store, it: Meeting) -> list[Limit]:
    ways = set(it.ways)
    is_common = it.type == "domain" and repute(it.value, store.network.domains) == "well known"
    owners = map(public_domain, it.shown)
    is_provider = it.type == "domain" and public_domain(it.value) not in owners
    on_connections_alone = ways <= {"to", "from", "named", "tunnel"}
    return limits(
        (it.only_knocked, "low", "Listed addresses try every address on the Internet."),
        (is_common, "low", "The domain is well known, and has many ordinary uses."),
        (is_provider and not is_common, "low", "Unrelated owners have names under this domain."),
        ("site" in ways, "low", "The evidence does not show that the URL itself was asked for."),
        (
            it.is_lookup and it.is_resolver,
            "low",
            "This host answers look-ups itself, so it may have asked for another.",
        ),
        (it.is_lookup and not it.is_resolver, "medium", "A look-up is not a contact."),
        (
            on_connections_alone and not (it.exchanged or it.only_knocked),
            "medium",
            "The evidence does not show that any data was exchanged.",
        ),
        (
            it.comes_in and not (it.only_knocked or it.is_inside or ways & {"file", "mail"}),
            "medium",
            "Every connection was begun from outside, as a scanner's would be.",
        ),
        (it.is_inside, "medium", "The listed address is inside the network."),
        (it.type == "network", "medium", "A network can hold unrelated hosts."),
        ("fingerprint" in ways, "medium", "Many programs can share one fingerprint."),
        (ways == {"mail"}, "medium", "A mail address is easily forged."),
        (ways == {"tunnel"}, "medium", "The end of a tunnel may only pass the traffic on."),
        (ways == {"proxy"}, "medium", "The proxy may not have passed the request on."),
    )
