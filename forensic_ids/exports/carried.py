"""A file that the traffic carried. It may be malware, so it is written where it cannot run."""

import re
from pathlib import Path
from typing import Any

import pyarrow.compute as pc
import pyarrow.parquet as pq

from forensic_ids.arguments import record_named
from forensic_ids.casework.analysis import Analysis, current_analysis
from forensic_ids.casework.archives import contents
from forensic_ids.casework.artifacts.content import CONTENT, DISSECTION, captured, linked
from forensic_ids.custody.events import as_inputs
from forensic_ids.custody.exhibits import named_exhibits
from forensic_ids.custody.recorder import Recorder
from forensic_ids.errors import NotPossibleError, UsageError
from forensic_ids.exports.results import FileExport
from forensic_ids.flows.content import File
from forensic_ids.flows.records import CONTENT_KINDS
from forensic_ids.readers.protocols.extraction import extract

Record = dict[str, Any]

INERT = ".inert"
# Too many kinds of file can run to list them all, so these are the ones that cannot.
_HARMLESS = re.compile(
    r"(?i)(?:\.(?:inert|bin|dat|raw|out|txt|log|json|png|jpe?g|gif|bmp|webp|tiff?|mp[34]|wav|pdf"
    r"|zip|gz|bz2|xz|7z|rar|tar|pcap|pcapng))?"
)
_HASH = re.compile(r"[0-9A-Fa-f]{6,64}")
_CAPTURED, _LINKED = captured(CONTENT_KINDS[File]), linked("files")
_MOST_LISTED = 10
_LISTING = '`fids query "SELECT evidence, record, name, sha256 FROM files"` lists them.'


def export_file(recorder: Recorder, path: Path, which: str) -> FileExport:
    workspace, analysis = recorder.workspace, current_analysis(recorder.workspace)
    owner, file = _chosen(analysis, which.strip())
    evidence, packet, sha256 = file["evidence"], file["record"], file["sha256"]
    chain = next(it for it in analysis.files.read(DISSECTION.of(owner)).chains if evidence in it)
    captures, notes = named_exhibits(workspace, chain), []
    if not _HARMLESS.fullmatch(Path(path.name.rstrip(". ")).suffix):
        notes.append(f"The name was given the ending {INERT}, so that the file will not run.")
        path = path.with_name(path.name + INERT)

    inputs = analysis.files.cite_each([owner], *_CAPTURED)
    table = next(iter(inputs.values()))
    shares, start = workspace.chain().producers[table].parameters["shares"], chain.index(evidence)

    def write(draft: Path) -> None:
        with contents(workspace, captures) as paths:
            if not extract([paths[it] for it in chain], shares, (start, packet), sha256, draft):
                raise NotPossibleError(
                    f"Read again, {evidence} does not give the recorded hash at packet {packet}, "
                    "so nothing was written. If fids has been updated since, run `fids analyze`."
                )

    recorder.export(
        path,
        "file",
        write,
        inputs=inputs | as_inputs(captures),
        parameters={"carried_in": evidence, "packet": packet},
        carried=True,
    )
    return FileExport(path, sha256, file["size"], file["type"], evidence, packet, notes)


def _chosen(analysis: Analysis, which: str) -> tuple[str, Record]:
    """The file, and the owner of the dissection that found it."""
    files, wanted = analysis.files, _condition(which)
    found = [
        (owner, it)
        for share in _CAPTURED
        for owner, table in files.paths(share).items()
        for it in pq.read_table(table, filters=wanted).to_pylist()
    ]
    hashes = sorted({it["sha256"] for _, it in found} - {None})
    if len(hashes) > 1:
        raise UsageError(
            f"{which} fits {len(hashes):,} files. Give more of one's SHA-256: "
            f"{', '.join(hashes[:_MOST_LISTED])}."
        )
    if hashes:
        whole = (it for it in found if it[1]["sha256"])
        return min(whole, key=lambda it: (it[1]["evidence"], it[1]["record"]))
    if found:
        raise NotPossibleError(
            _why_without_hash(which, min(found, key=lambda it: it[1]["complete"])[1])
        )
    if _LINKED in files and (logged := pq.read_table(files.path(_LINKED), filters=wanted)):
        raise NotPossibleError(
            f"That file is known only from a log, {logged['evidence'][0]}, which does not hold its "
            "bytes. Add the capture, if there is one."
        )
    if not ((content := files.optional(CONTENT)) and content.is_read):
        raise NotPossibleError("The latest analysis read no content, so it found no files.")
    raise UsageError(f"No carried file fits {which}. {_LISTING}")


def _condition(which: str) -> pc.Expression:
    if place := record_named(which):
        return (pc.field("evidence") == place[0]) & (pc.field("record") == place[1])
    if _HASH.fullmatch(which):
        return pc.starts_with(pc.field("sha256"), which.lower())
    raise UsageError(
        "Name the file by its SHA-256, by at least its first 6 digits, or by the packet in which "
        f"it begins, such as E001:42. {_LISTING}"
    )


def _why_without_hash(which: str, file: Record) -> str:
    if file["complete"]:
        return (
            f"The body at {which} may hold a password or a token, so fids neither hashes nor "
            "exports it. It can be read in the capture."
        )
    seen, size = file["seen_bytes"], file["size"]
    if size is None:
        reason = f"{seen:,} bytes of it were read, and nothing shows that it ends there"
    elif seen < size:
        reason = f"{seen:,} of its {size:,} bytes are in the capture"
    else:
        reason = "its bytes could not be put together into one version"
    return f"The file at {which} is partial: {reason}. Only a whole file is exported."
