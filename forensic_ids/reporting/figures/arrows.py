"""What a diagram says: the two ends of each finding, and the words on the arrow between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from forensic_ids.detectors.catalogue import KIND_NAMES
from forensic_ids.findings.records import Finding, HostCount
from forensic_ids.flows.protocols import protocol_name
from forensic_ids.grouping import grouped
from forensic_ids.wording import account, counted, listed, quoted, size

T = TypeVar("T")

_MOST_IN_A_BOX, _LONGEST = 3, 60


@dataclass(frozen=True)
class End:
    """One host or several, or the names that lie beyond a resolver or a proxy."""

    lines: tuple[tuple[str, bool], ...]  # each with whether it is bold
    inside: bool = False
    beyond: bool = False

    @property
    def text(self) -> str:
        return ", ".join(text for text, _ in self.lines)


@dataclass(frozen=True)
class Arrow:
    """`near` is drawn on the left."""

    near: End
    far: End
    outward: bool
    findings: list[Finding]

    @property
    def text(self) -> str:
        source, target = (self.near, self.far) if self.outward else (self.far, self.near)
        labels = "; ".join(", ".join(label(it)) for it in self.findings)
        return f"From {source.text} to {target.text}: {labels}."


def arrows_of(findings: Sequence[Finding], hosts: Sequence[str]) -> list[Arrow]:
    def nearness(ends: Sequence[HostCount], count: int) -> tuple[bool, bool, int]:
        if count != 1:
            return True, True, 0
        ip = ends[0].ip
        return False, not ends[0].inside, hosts.index(ip) if ip in hosts else len(hosts)

    def ends(it: Finding) -> tuple[End, End, bool]:
        source = _hosts(it.leading_sources, it.source_count)
        if it.relayed:
            return source, _beyond(it), True
        target = _hosts(it.leading_destinations, it.destination_count)
        outward = nearness(it.leading_sources, it.source_count) <= nearness(
            it.leading_destinations, it.destination_count
        )
        return (source, target, True) if outward else (target, source, False)

    return [Arrow(*key, own) for key, own in grouped((ends(it), it) for it in findings).items()]


def _hosts(leading: Sequence[HostCount], count: int) -> End:
    if not leading:
        return End((("address not recorded", False),))
    shown = _first_few(leading, count)
    lines = []
    for it in shown:
        lines.append((it.ip, True))
        if it.name:
            lines.append((it.before_name + quoted(it.name, _LONGEST), False))
    if count == 1 and (users := leading[0].users):
        accounts = (account(it) if len(it) <= _LONGEST else quoted(it, _LONGEST) for it in users)
        lines.append((f"logins as {listed(accounts, 2)}", False))
    if count > len(shown):
        lines.append((f"and {counted(count - len(shown), 'other host')}", False))
    return End(tuple(lines), inside=count == len(leading) and all(it.inside for it in leading))


def _beyond(finding: Finding) -> End:
    """A finding can list both domains and the names under them. The longer list is shown."""
    named = max(
        (it for it in finding.details[::-1] if it.names), key=lambda it: it.total, default=None
    )
    if not named:
        return End((("whatever lies beyond the resolver or proxy", False),), beyond=True)
    shown = _first_few(named.names, named.total)
    lines = [(quoted(it, _LONGEST), True) for it in shown]
    if others := named.total - len(shown):
        lines.append((f"and at least {counted(others, 'other name')}", False))
    return End(tuple(lines), beyond=True)


def _first_few(items: Sequence[T], count: int) -> Sequence[T]:
    return items[: _MOST_IN_A_BOX if count <= _MOST_IN_A_BOX else _MOST_IN_A_BOX - 1]


def label(it: Finding) -> Iterator[str]:
    yield f"{it.id} {KIND_NAMES[it.kind]}"
    service = protocol_name(it.protocol)
    if it.dst_port is not None:
        service = f"{service} port {it.dst_port}".strip()
    elif it.port_count:
        service = f"{it.port_count:,} {service} ports".replace("  ", " ")
    yield ", ".join(filter(None, (counted(it.count, it.unit), service)))
    for volume in it.volumes[:2]:
        ways = ((volume.fwd_bytes, "sent"), (volume.bwd_bytes, "received"))
        if amounts := [f"{size(count)} {way}" for count, way in ways if count is not None]:
            basis = f" ({volume.basis or 'other'} bytes)" * (len(it.volumes) > 1)
            yield ", ".join(amounts) + basis
    if it.relayed:
        relays = listed(each.ip for each in it.leading_destinations)
        many = counted(it.destination_count, "host")
        yield f"by way of {relays if it.destination_count in (1, 2) else many}"
