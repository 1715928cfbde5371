"""A series of contacts that may be a beacon, and how it is put in words and drawn."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from forensic_ids.detectors.contact.peers import Peer
from forensic_ids.findings.events import Parties
from forensic_ids.findings.plots import SINCE_FIRST, shown
from forensic_ids.findings.records import Plot
from forensic_ids.flows.protocols import TCP
from forensic_ids.wording import counted, in_quotes, span

if TYPE_CHECKING:
    from forensic_ids.detectors.contact.rhythm import Rhythm


@dataclass(frozen=True)
class Series:
    number: int
    rhythm: "Rhythm | None"
    peer: Peer
    unit: str
    calls: int
    failures: int
    refusals: int
    first: float  # seconds
    last: float
    alike: float | None  # the share that sent about the median, if any size is on record
    received: float | None  # the median, as is `lasted`
    lasted: float
    connected: float  # seconds, in all the connections that were answered

    @property
    def check_ins(self) -> int:
        return self.rhythm.check_ins if self.rhythm else self.calls

    @property
    def retrying(self) -> bool:
        return self.failures > self.calls / 2

    @property
    def kept_up(self) -> float:
        """Seconds in rhythm, or else from the first call to the last."""
        return self.rhythm.steady * self.rhythm.period if self.rhythm else self.last - self.first


def how_counted(series: Series) -> list[str]:
    if not series.rhythm or series.rhythm.check_ins == series.calls:
        return []
    return [
        f"The records hold {counted(series.calls, series.unit)}. One does not count as a new "
        f"occasion if it began within {span(series.rhythm.merge)} of the one before, or continued "
        "an earlier one from the same source port."
    ]


def _how_often(series: Series) -> str:
    rhythm = series.rhythm
    if not rhythm:
        return f"{series.calls:,} times in {span(series.kept_up)}"
    count = rhythm.check_ins
    times = f"{count:,} times" if count == series.calls else f"on {count:,} occasions"
    usually = "typically" if rhythm.steady >= count / 2 else "often"
    return f"{times}, {usually} {span(rhythm.period)} apart"


def _fate(series: Series) -> str:
    if series.failures < series.calls:
        return "most attempts were refused or have no reply on record"
    if series.refusals == series.calls:
        return "every attempt was refused"
    if series.refusals:
        return "every attempt was refused or has no reply on record"
    if series.peer.protocol == TCP:
        return "no attempt is on record as accepted"
    return "no reply is on record"


def headline(series: Series, who: Parties) -> str:
    peer, times = series.peer, _how_often(series)
    names, domains = peer.names or [], [it for it in peer.domains or [] if it]
    name = in_quotes(names[0]) if len(names) == 1 else counted(len(names), "name")
    if len(names) > 1 and len(domains) == 1:
        name += f" under {in_quotes(domains[0])}"
    if series.unit == "look-up":
        return f"{who.source} looked up {name} {times}, and got no address."
    target = who.service
    if names and peer.relayed:
        target = f"{name} through {who.service}"
    elif names and peer.named_servers < peer.servers:
        target = f"{who.service} ({peer.named_servers:,} of them under {name})"
    elif names and peer.servers > 1:
        target = f"{name} ({who.service})"
    if series.retrying:
        return f"{who.source} tried to reach {target} {times}; {_fate(series)}."
    verb = "sent web requests to" if series.unit == "request" else "contacted"
    return f"{who.source} {verb} {target} {times}."


def interval_plot(rhythm: "Rhythm") -> Plot:
    caption = (
        f"Each point is the wait before one check-in. Contacts within {span(rhythm.merge)} "
        "of the one before are one check-in." + shown(len(rhythm.x), rhythm.check_ins - 1)
    )
    label = "Seconds since the check-in before"
    return Plot("intervals", caption, SINCE_FIRST, label, rhythm.x.tolist(), rhythm.y.tolist())
