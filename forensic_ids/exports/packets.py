"""A finding's own packets, cut out of its captures unchanged."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from forensic_ids.casework.analysis import current_analysis
from forensic_ids.casework.archives import contents
from forensic_ids.casework.artifacts.exhibits import SUMMARY
from forensic_ids.casework.artifacts.findings import FINDINGS, MEMBERS
from forensic_ids.casework.tracing import load_packet_loop, member_packets
from forensic_ids.custody.events import as_inputs
from forensic_ids.custody.exhibits import named_exhibits
from forensic_ids.custody.recorder import Recorder
from forensic_ids.errors import NotPossibleError, UsageError
from forensic_ids.exports.results import FindingExport

_PCAP_HEADER = 24


def export_packets(
    recorder: Recorder, path: Path, id: str, evidence: Sequence[str]
) -> FindingExport:
    workspace, analysis = recorder.workspace, current_analysis(recorder.workspace)
    finding = analysis.finding(id)
    unit = "record" if finding.loose else "flow"
    holders = [source.evidence for source in finding.exhibits]
    wanted = {it.id for it in named_exhibits(workspace, evidence)} or set(holders)
    for name in (it.upper() for it in evidence if it.upper() not in holders):
        if all(it.id not in holders for it in named_exhibits(workspace, name)):
            raise UsageError(f"{finding.id} has no {unit} in {name}.")
    summaries = {it: analysis.files.read(SUMMARY.of(it)) for it in holders if it in wanted}
    names = [name for name, summary in summaries.items() if summary.record_unit == "packet"]
    if not names:
        raise NotPossibleError(
            f"{finding.id} rests on {'log' if finding.loose else 'flow'} records "
            f"({', '.join(summaries)}), which hold no packets. "
            f"`fids explain {finding.id}` names the records."
        )
    captures = named_exhibits(workspace, names)
    workspace.check_ahead([it.file for it in captures])
    wanted_in = {it.id: member_packets(analysis, finding, it.id) for it in captures}
    load_packet_loop()
    with contents(workspace, captures) as paths:
        cuts = [(paths[id], *own) for id, own in wanted_in.items()]
        entry, packets = recorder.export(
            path,
            "packets",
            lambda draft: _write_packets(draft, cuts),
            inputs=analysis.files.cite(FINDINGS, MEMBERS) | as_inputs(captures),
            parameters={"finding": finding.id, "digest": finding.digest},
        )
    notes = [
        f"The finding's {unit}s in {it} are not in this file." for it in holders if it not in names
    ]
    if (kind := summaries[names[0]].format) != path.suffix.lower().lstrip("."):
        notes.append(f"The file is in {kind} format, as the exhibit is.")
    return FindingExport(path, entry.parameters["sha256"], packets, "packet", notes)


def _write_packets(path: Path, captures: Sequence[tuple[Path, list[int], int]]) -> int:
    """Cut the flows out of each capture, in its own format, and join the cuts end to end."""
    from forensic_ids.readers.capture.tracing import cut_packets

    (source, records, last), *others = captures
    packets = cut_packets(source, path, records, last)
    with path.open("rb") as first:
        header = first.read(_PCAP_HEADER)
    for number, (source, records, last) in enumerate(others):
        part = path.with_name(f"{number}-{path.name}")
        packets += cut_packets(source, part, records, last)
        with part.open("rb") as cut, path.open("ab") as whole:
            own = cut.read(_PCAP_HEADER)
            if own[:4] == header[:4] == b"\n\r\r\n":  # a pcapng file may hold many sections
                cut.seek(0)
            elif own != header:
                raise NotPossibleError(
                    "The finding lies in captures of different formats, which one file cannot "
                    "hold unchanged. Export each with --evidence."
                )
            shutil.copyfileobj(cut, whole)
        part.unlink()
    return packets
