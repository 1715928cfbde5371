"""What was read of the content, in sentences that the terminal and the report share."""

from collections.abc import Iterator, Mapping

from forensic_ids.traffic.content_records import NOUNS, PLURALS, Content, Inside, counted_records
from forensic_ids.wording import counted, listed

HEADERS_ONLY = (
    "Only headers were read, since `content` is off under [analysis] in case.toml. Names, "
    "requests, files, logins and hardware addresses were not examined."
)
_HOW_TO_STATE = "To state the networks, set `inside` under [network] in case.toml."
_BECAUSE = {
    "stated": "in the networks that the examiner stated",
    "private": "with a private address",
    "local link": "on the local link",
    "sensor": "that the sensor marks as local",
    "most traffic": "in the network that is at one end of most connections",
}


def what_was_read(content: Content) -> Iterator[str]:
    if not content.is_read:
        yield HEADERS_ONLY
        return
    found = [counted_records(it.kind, it.records) for it in content.counts]
    if found:
        yield f"The content of the traffic shows {listed(found, len(NOUNS))}."
    else:
        yield "Content was sought, and the evidence holds none that fids reads."
    if repeats := sum(it.repeats for it in content.counts):
        yield f"Set aside, since another exhibit says the same: {counted(repeats, 'record')}."
    if unlinked := sum(it.unlinked for it in content.counts):
        yield f"Tied to no connection in the evidence: {counted(unlinked, 'record')}."


def what_was_not(content: Content) -> Iterator[str]:
    for it in content.unparsed:
        where = f"packet {it.first_record} of {it.evidence}"
        times = f"once, at {where}" if it.count == 1 else f"{it.count:,} times, first at {where}"
        yield f"Not read: {it.reason} ({times})."


def who_is_inside(content: Content, advice: str = _HOW_TO_STATE) -> str:
    if not content.inside:
        return f"No host could be told to be inside. {advice}"
    hosts = listed(map(_inside, content.inside))
    if content.inside[0].because == "stated":
        return f"Inside are {hosts}."
    return f"Taken to be inside, by inference: {hosts}. {advice}"


def _inside(it: Inside) -> str:
    more = ", and others" * (it.because != "stated" and it.hosts > len(it.networks))
    examples = f" ({', '.join(it.networks)}{more})" if it.networks else ""
    return f"{counted(it.hosts, 'host')} {_BECAUSE[it.because]}{examples}"


def given(flows: int, content: Mapping[str, int]) -> str:
    """What reading gave, such as "12 flows and 1,204 name look-ups"."""
    nouns = NOUNS | {"frames": "hardware address record"}
    own = (kind for kind in nouns if kind in content)
    others = [counted(content[it], nouns[it], PLURALS.get(it, "")) for it in own]
    return listed([counted(flows, "flow")] * bool(flows or not others) + others, len(nouns) + 1)
