"""The steps that read what the traffic says, and tie it to connections and hosts."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow.compute as pc
import pyarrow.parquet as pq

from forensic_ids.casework.archives import passwords_in
from forensic_ids.casework.artifacts.content import (
    CONTENT,
    DISSECTION,
    HIGHLIGHTS,
    HOSTS,
    NAMES,
    SIGHTINGS,
    captured,
    linked,
)
from forensic_ids.casework.artifacts.exhibits import FLOW_TABLE, SUMMARY, as_read, exhibit_tables
from forensic_ids.casework.artifacts.findings import ASSEMBLED, assemblies
from forensic_ids.casework.basis import Basis, HeldExhibit
from forensic_ids.casework.content import Capture, CaptureFiles
from forensic_ids.custody.artifacts import Artifacts, Opaque, Readable, one_each
from forensic_ids.custody.runner import Request, Steps
from forensic_ids.custody.steps import Job, Parameters, Step
from forensic_ids.flows.records import CONTENT_KINDS, RecordKind
from forensic_ids.flows.summary import summed_by_reason
from forensic_ids.flows.timeouts import DISORDER_MICROSECONDS, IDLE_OPEN_TCP
from forensic_ids.grouping import grouped
from forensic_ids.ledger.entries import RecordedFile
from forensic_ids.listings import LISTING, Listing
from forensic_ids.pipeline.archives import PASSWORD
from forensic_ids.traffic.content_records import Content, Dissection
from forensic_ids.traffic.settings import NetworkSettings
from forensic_ids.traffic.store import SECOND
from forensic_ids.wording import id_ranges

_FILE = one_each("exhibit", "", Opaque)
_MEMBERS = one_each("members", LISTING, Listing)
_CAPTURED = [it for kind in CONTENT_KINDS.values() for it in captured(kind)]
_PACKETS_FOR_TWO = 300_000  # fewer are read before a second process would have started


class Dissecting(Parameters, frozen=True):
    """`shares` does not follow the number of cores, so that every machine writes the same bytes."""

    chains: list[list[Capture]]
    shares: int


class Linking(Parameters, frozen=True):
    content: bool
    same_flow_seconds: float
    inside: tuple[str, ...] = ()


def dissecting(chains: list[list[Capture]], packets: int) -> Dissecting:
    return Dissecting(chains, shares=2 if packets > _PACKETS_FOR_TWO else 1)


def capture_files(job: Readable, captures: Sequence[Capture]) -> CaptureFiles:
    members = {file: it.members for file, it in job.read_each(_MEMBERS).items()}
    stated = grouped((name.partition("/")[0], it) for name, it in job.paths(PASSWORD).items())
    passwords = {file: passwords_in(stated.get(file, ())) for file in members}
    return CaptureFiles(captures, job.paths(_FILE), members, passwords)


def _dissect(job: Job[Dissecting]) -> None:
    from forensic_ids.readers.protocols.chains import read_chains
    from forensic_ids.readers.protocols.results import Label

    chains, shares = job.parameters.chains, job.parameters.shares
    files = capture_files(job, [it for chain in chains for it in chain])
    labels = [[Label(it.evidence, it.clock_offset) for it in chain] for chain in chains]
    unparsed = read_chains(labels, files, shares, job.out, job.scratch, job.progress)
    job.write(DISSECTION, Dissection([[it.evidence for it in chain] for chain in chains], unparsed))


def _link(job: Job[Linking]) -> None:
    from forensic_ids.traffic.content_views import TABLES
    from forensic_ids.traffic.highlights import highlights
    from forensic_ids.traffic.hosts import find_hosts
    from forensic_ids.traffic.linking import Dissected, link
    from forensic_ids.traffic.loading import open_store
    from forensic_ids.traffic.naming import name_connections

    def paths(first: str, kind: RecordKind) -> list[Path]:
        return [job.path(it.of(first)) for it in job.held(first, captured(kind))]

    dissected = [
        Dissected(it, {kind.name: paths(first, kind) for kind in CONTENT_KINDS.values()})
        for first, it in job.read_each(DISSECTION).items()
    ]
    exhibits, asked = exhibit_tables(job), job.parameters
    tables = [path for it in dissected for each in it.tables.values() for path in each]
    with open_store(exhibits, job.scratch, assemblies(job), others=tables) as store:
        has_records, counts = bool(tables) or any(it.summary.content for it in exhibits), []
        if has_records:
            counts = link(store, dissected, round(asked.same_flow_seconds * SECOND), job.out)
        sightings = job.output(SIGHTINGS) if has_records else None
        stated = NetworkSettings(asked.inside).networks
        inside = find_hosts(store, stated, job.output(HOSTS), sightings)
        if has_records:
            name_connections(store, job.output(NAMES))
    if counts:
        written = {it: path for it in TABLES if (path := job.output(linked(it))).exists()}
        with open_store(exhibits, job.scratch, assemblies(job), written) as store:
            job.write(HIGHLIGHTS, highlights(store))
    unparsed = (it for each in dissected for it in each.summary.unparsed)
    order = [it.evidence for it in exhibits]
    job.write(CONTENT, Content(asked.content, counts, summed_by_reason(unparsed, order), inside))


_PARSERS = ("asn1crypto", "brotli", "cryptography", "oscrypto", "zlib-ng")
DISSECT = Step(
    "dissect",
    Dissecting,
    _dissect,
    ("numba", "numpy", "pyarrow", "stream-unzip", *_PARSERS),
    light=True,
)
LINK = Step("link", Linking, _link, ("duckdb", "netaddr", "pyarrow"), private=("inside",))
STEPS: tuple[Step[Any], ...] = (DISSECT, LINK)


def read_content(steps: Steps, files: Artifacts, basis: Basis, questioned: Sequence[str]) -> None:
    """Of the questioned exhibits that were assembled. With headers only, hosts are still listed."""
    from forensic_ids.traffic.content_views import TABLES

    settings, summaries = basis.settings, {it: files.read(SUMMARY.of(it)) for it in questioned}
    content = bool(settings.analysis.content)
    captures = [
        it
        for it in basis.exhibits
        if content and it.id in summaries and summaries[it.id].record_unit == "packet"
    ]
    batches = list(_sharing_no_file(_chains(files, captures)))
    requests = [
        _dissection(chains, sum(summaries[it.id].records_read for each in chains for it in each))
        for chains in batches
    ]
    for chains, made in zip(batches, steps.run_all(requests), strict=True):
        files.add(made, (DISSECTION, *_CAPTURED), chains[0][0].id)
    if any(it.has_addresses or it.content for it in summaries.values()):
        inputs = files.cite_each(questioned, *as_read(), *ASSEMBLED, DISSECTION, *_CAPTURED)
        asked = Linking(content, settings.behaviour.same_flow_seconds, settings.network.inside)
        made = steps.run(Request(LINK, asked, inputs, "Finding hosts and their names"))
        files.add(made, (CONTENT, HIGHLIGHTS, *map(linked, TABLES)))


def _chains(files: Artifacts, captures: Sequence[HeldExhibit]) -> list[list[HeldExhibit]]:
    """A capture goes on from the one that ended last before it began, as in a ring buffer."""
    if len(captures) < 2:
        return [[it] for it in captures]
    spans = {it.id: span for it in captures if (span := _span(files.path(FLOW_TABLE.of(it.id))))}
    chains = [[it] for it in captures if it.id not in spans]
    growing: list[list[HeldExhibit]] = []
    for it in sorted((it for it in captures if it.id in spans), key=lambda it: spans[it.id]):
        pauses = [spans[it.id][0] - spans[chain[-1].id][1] for chain in growing]
        if pauses and min(pauses) > IDLE_OPEN_TCP * SECOND:  # none of them can go on any more
            chains += growing
            growing, pauses = [], []
        fitting = [
            n
            for n, pause in enumerate(pauses)
            if -DISORDER_MICROSECONDS <= pause <= IDLE_OPEN_TCP * SECOND
            and growing[n][-1].statements.clock_offset == it.statements.clock_offset
        ]
        if fitting:
            growing[min(fitting, key=lambda n: abs(pauses[n]))].append(it)
        else:
            growing.append([it])
    return chains + growing


def _span(flows: Path) -> tuple[int, int] | None:
    """From the first packet to the last."""
    with pq.ParquetFile(flows) as table:
        starts, durations = table.read(["start", "duration"]).columns
    starts = starts.cast("int64")
    ends = pc.add(starts, pc.multiply(durations, SECOND).cast("int64", safe=False))
    first, last = pc.min(starts).as_py(), pc.max(ends).as_py()
    return None if first is None or last is None else (first, last)


def _sharing_no_file(chains: list[list[HeldExhibit]]) -> Iterator[list[list[HeldExhibit]]]:
    """Chains with members of any archive go together, so that each archive is read only once."""
    packed = [chain for chain in chains if any(it.opened for it in chain)]
    yield from ([chain] for chain in chains if not any(it.opened for it in chain))
    if packed:
        yield packed


def _dissection(chains: list[list[HeldExhibit]], packets: int) -> Request:
    captures = [it for chain in chains for it in chain]
    asked = dissecting([list(map(capture_of, chain)) for chain in chains], packets)
    title = f"Reading the content of {id_ranges((it.id for it in captures), 3)}"
    return Request(DISSECT, asked, capture_inputs(captures), title)


def capture_inputs(captures: Sequence[HeldExhibit]) -> dict[str, RecordedFile]:
    """The inputs from which a step gets its `capture_files`."""
    inputs = {}
    for it in captures:
        file = capture_of(it).file
        inputs[_FILE.of(file).name] = it.file
        if it.opened:
            inputs[_MEMBERS.of(file).name] = it.opened.file
            for number, password in enumerate(it.opened.passwords, 1):
                inputs[PASSWORD.of(f"{file}/{number}").name] = password
    return inputs


def capture_of(exhibit: HeldExhibit) -> Capture:
    member = exhibit.member.number if exhibit.member else None
    file = exhibit.id.partition(".")[0]
    return Capture(exhibit.id, file, member, exhibit.statements.clock_offset)
