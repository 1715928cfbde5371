"""The full listings that go with a report.

They are made from the report as it is issued, so a pseudonymised one has pseudonymised listings.
"""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from forensic_ids.casework.analysis import Analysis
from forensic_ids.casework.artifacts.findings import MEMBERS
from forensic_ids.casework.summary import EvidenceResult
from forensic_ids.custody.exhibits import exhibit_ids
from forensic_ids.custody.workspace import UNNAMED, Workspace
from forensic_ids.exports.findings import findings_as_table
from forensic_ids.exports.tables import as_csv
from forensic_ids.findings.records import Finding
from forensic_ids.grouping import grouped
from forensic_ids.ledger.entries import Action, Entry
from forensic_ids.reporting.custody import particulars
from forensic_ids.reporting.evidence import remarks_on
from forensic_ids.reporting.model import Attachment, Report
from forensic_ids.reporting.record_runs import record_runs
from forensic_ids.reporting.runs import Run
from forensic_ids.reporting.standards import phase_of
from forensic_ids.wording import counted, id_ranges

Row = dict[str, Any]

_EXHIBIT_COLUMNS = (
    *("exhibit", "collection", "name", "size", "sha256", "sha1", "md5", "description", "held"),
    *("acquisition_hash_matched", "format", "role", "role_reason", "not_analysed", "unit"),
    *("records_read", "records_used", "records_skipped", "flows", "remarks"),
)


_TITLES = {
    "exhibits.csv": "Every exhibit and archived file, with its hashes and how it was read",
    "exhibits.sha256": "The hashes of the copies in the case, for the program sha256sum",
    "custody.csv": "Every event in the chain of custody",
    "findings.csv": "Every finding, with the examiner’s decision and note",
    "records.csv": "The packets or lines behind every finding",
    "reviews.csv": "Every review by the examiner, including those that were replaced",
    "labels.csv": "Every rule by which the examiner labelled traffic",
    "analyses.csv": "Every analysis, with what had changed since the one before",
    "ledger.csv": "Every entry of the ledger, with its hash",
    "remarks.csv": "Every remark on the ledger, and every limit that the analysis noted",
    "settings.csv": "The settings and software versions of the analysis",
}


def attachments(
    report: Report, findings: Sequence[Finding], analysis: Analysis
) -> Iterator[tuple[Attachment, bytes]]:
    """`findings` are all of them, as issued. A listing with no rows is left out."""
    workspace = analysis.workspace
    units = {it.id: it.reading.record_unit for it in report.analysis.evidence}
    runs, unlisted = record_runs(analysis.files.path(MEMBERS), [it.id for it in findings], units)
    remarks = {"ledger": report.remarks, "analysis": report.analysis.notes}
    listings: dict[str, pa.Table | list[str]] = {
        "exhibits.csv": _table(dict.fromkeys(_EXHIBIT_COLUMNS) | it for it in _exhibits(report)),
        "exhibits.sha256": [] if report.issue.pseudonymised else [*_sums(report, workspace)],
        "custody.csv": _table(_custody(report)),
        "findings.csv": findings_as_table(findings, analysis.document.incidents),
        "records.csv": runs,
        "reviews.csv": _table(map(vars, report.reviews)),
        "labels.csv": _table(
            vars(it)
            | {"matched": it.matched_in_each, "rest": sum(it.rest.values()) if it.rest else None}
            for it in report.label_rules
        ),
        "analyses.csv": _table(map(_run, report.runs) if report.runs[1:] else ()),
        "ledger.csv": _table(map(_entry, workspace.entries())),
        "remarks.csv": _table(
            {"on": subject, "remark": it} for subject, some in remarks.items() for it in some
        ),
        "settings.csv": _table(_settings(report)),
    }
    for listing, rows in listings.items():
        if len(rows):
            title = _TITLES[listing]
            if rows is runs and unlisted:
                title += f", but for {counted(unlisted)} at the ends of the longest lists"
            content = "".join(rows).encode() if isinstance(rows, list) else as_csv(rows)
            name = f"report-{report.issue.number:03}-{listing}"
            yield Attachment(name, title, hashlib.sha256(content).hexdigest()), content


def _table(rows: Iterable[Mapping[str, Any]]) -> pa.Table:
    return pa.Table.from_pylist(list(rows))


def _exhibits(report: Report) -> Iterator[Row]:
    """A file that came in several collections, or under several names, has a row for each."""
    held = {it.id: it for it in report.exhibits}
    blind = grouped((it.evidence, it.reason) for it in report.analysis.unexamined)
    read = {it.id: _reading(it, blind.get(it.id, [])) for it in report.analysis.evidence}

    def row(id: str, name: str, size: int, sha256: str | None) -> Row:
        found = {"exhibit": id, "name": name, "size": size, "sha256": sha256, **read.get(id, {})}
        if not (it := held.get(id)):
            return found | {"held": f"within {id.partition('.')[0]}"}
        place = "outside the case" if it.in_place else "copy in the case"
        return found | {
            "sha1": it.sha1,
            "md5": it.md5,
            "description": it.description,
            "held": "disposed of" if it.disposed else place,
            "acquisition_hash_matched": it.acquisition_hash_matched or None,
        }

    yield from (row(it.id, it.name, it.size, it.sha256) for it in held.values() if it.stands_alone)
    for collection in (it.collection for it in report.analysis.collections):
        within = {"collection": collection.id}
        for file in (*collection.files, *collection.members):
            yield within | row(file.id, file.name, file.size, file.sha256)
        for it in collection.left_out:
            yield within | {"name": it.name, "held": f"not added: {it.reason}"}


def _reading(result: EvidenceResult, unexamined: Sequence[str]) -> Row:
    reading = result.reading
    if reading.declined:
        own: Row = {"not_analysed": reading.declined}
    else:
        own = {"format": reading.description, "role": result.role}
        own |= {"role_reason": result.role_reason}
    counts = ("records_read", "records_used", "records_skipped", "flows")
    own |= {name: getattr(result, name) for name in counts}
    remarks = " ".join([*remarks_on(result), *unexamined])
    return own | {"unit": reading.record_unit, "remarks": remarks or None}


def _sums(report: Report, workspace: Workspace) -> Iterator[str]:
    """For `sha256sum -c` in the case's folder, which passes over a line that begins with #."""
    received = (it for it in workspace.entries() if it.action == Action.ADD)
    for exhibit, entry in zip(report.exhibits, received, strict=True):
        path = (file := entry.outputs["exhibit"]).path
        if path.endswith(f"/{UNNAMED}"):
            path = path.removesuffix(UNNAMED) + workspace.file_name(file, entry)
        if exhibit.in_place or exhibit.disposed:
            yield f"# {exhibit.id} is kept outside the case, or was disposed of: {file.sha256}\n"
        elif not path.isprintable():
            yield f"# {exhibit.id} has a name that cannot be printed: {file.sha256}\n"
        else:
            yield f"{file.sha256}  {path}\n"


def _custody(report: Report) -> Iterator[Row]:
    for it in report.custody:
        yield {
            "entry": it.seq,
            "time": it.time,
            "examiner": it.examiner,
            "event": it.summary,
            "exhibits": _all_of(it.exhibits),
            "collection": it.collection,
            "details": "; ".join(particulars(it)),
        }


def _run(run: Run) -> Row:
    lists = {"causes": run.causes, "changed_settings": run.changed_settings}
    return vars(run) | {name: "; ".join(it) for name, it in lists.items()}


def _entry(entry: Entry) -> Row:
    """Without its parameters, since those of a review hold a hash that guessing can reverse."""
    return {
        "entry": entry.seq,
        "time": entry.time,
        "examiner": entry.examiner,
        "action": entry.action,
        "phase": phase_of(entry.action),
        "exhibits": _all_of(exhibit_ids(entry)),
        "sha256": entry.sha256,
        "key": entry.key_id,
    }


def _settings(report: Report) -> Iterator[Row]:
    for name, versions in report.versions.items():
        yield from ({"step": None, "setting": f"{name} {it}"} for it in versions)
    for step, settings in report.parameters.items():
        yield from ({"step": step, "setting": it} for it in settings)


def _all_of(exhibits: Sequence[str]) -> str:
    return id_ranges(exhibits, len(exhibits)) if len(exhibits) > 1 else "".join(exhibits)
