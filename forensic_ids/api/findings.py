"""The part of `Case` for findings, and for what the examiner knows about them."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from forensic_ids.api.record import CaseRecord, Ids, PathLike
from forensic_ids.detection.findings.model import Finding, FindingsDocument, Overview
from forensic_ids.documents import read_json, to_json, without_controls
from forensic_ids.errors import NotPossibleError, UsageError
from forensic_ids.ledger.entries import RecordedFile
from forensic_ids.pipeline.results import latest_analysis
from forensic_ids.pipeline.reviews import Decision, Review, latest_reviews, record_review, reviews

if TYPE_CHECKING:
    import pandas as pd

    from forensic_ids.pipeline.labels import RecordedRule
    from forensic_ids.pipeline.marking import Marked

T = TypeVar("T")


@dataclass(frozen=True)
class FindingExport:
    """`count` says how many of `unit` the file holds, and `notes` what it does not."""

    path: Path
    sha256: str
    count: int
    unit: str
    notes: list[str] = field(default_factory=list)


class Findings(CaseRecord):
    def findings_document(self) -> FindingsDocument:
        """The latest analysis's findings in order of importance, with all that limits them."""
        return self._analysed("findings.json", FindingsDocument)

    def overview(self) -> Overview:
        """The traffic as a whole: spans, hosts, services and conversations."""
        return self._analysed("overview.json", Overview)

    def findings(self) -> "pd.DataFrame":
        """The findings, one in each row."""
        import pandas as pd

        from forensic_ids.reporting.finding_exports import findings_table

        found = self.findings_document().findings
        table = findings_table(found, latest_reviews(self.workspace, found))
        return table.to_pandas(types_mapper=pd.ArrowDtype)

    def finding(self, id: str) -> Finding:
        """One finding, by a number such as F003."""
        document = self.findings_document()
        digits = re.fullmatch(r"[Ff]([0-9]{1,9})", id.strip())
        number = f"F{int(digits[1]):03}" if digits else id
        for finding in document.findings:
            if finding.id == number:
                return finding
        if any(old.id == number for old in document.numbers):
            raise UsageError(f"{number} was in an earlier analysis, and is not in the latest.")
        raise UsageError(f"There is no finding {id}. `fids findings` lists them all.")

    def finding_flows(self, id: str) -> "pd.DataFrame":
        """Every flow behind a finding, with its exhibit and record."""
        import pandas as pd

        from forensic_ids.reporting.finding_exports import flows_table

        finding, files = self.finding(id), latest_analysis(self.workspace).files
        names = [source.evidence for source in finding.exhibits]
        tables = {name: self.workspace.checked_path(files[f"flows/{name}"]) for name in names}
        members = self.workspace.checked_path(files["members.parquet"])
        return flows_table(members, finding.id, tables).to_pandas(types_mapper=pd.ArrowDtype)

    def review(self, id: str, decision: Decision, note: str) -> Review:
        """Confirm or dismiss a finding as it now stands."""
        if decision not in ("confirmed", "dismissed"):
            raise UsageError("A decision is 'confirmed' or 'dismissed'.")
        with self.workspace.recording():
            source = latest_analysis(self.workspace).files["findings.json"]
            note = _stated(note, "--note")
            return record_review(self.workspace, self.finding(id), source, decision, note)

    def reviews(self) -> list[Review]:
        """Every review, oldest first, with whether it still holds."""
        return reviews(self.workspace, self.findings_document().findings)

    def label(
        self,
        label: str | None = None,
        *,
        reason: str,
        address: Ids = (),
        src: Ids = (),
        dst: Ids = (),
        port: int | str | Iterable[int | str] = (),
        protocol: int | str | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        indicators: PathLike | None = None,
        alerts: bool = False,
        signature: str | None = None,
        alerts_from: str | None = None,
        isolation_forest: bool = False,
        rest_benign: bool = False,
        evidence: Ids = (),
    ) -> "Marked":
        """Mark the flows that meet every condition as benign, or as a class of attack."""
        from forensic_ids.custody.runner import Runner
        from forensic_ids.detection import label_rules as parse
        from forensic_ids.pipeline.marking import add_rule

        listed, unused = parse.read_indicators(Path(indicators)) if indicators else ([], 0)
        rule = parse.LabelRule(
            reason=_stated(reason, "--reason"),
            label=label,
            addresses=[parse.network(it) for it in _several(address)],
            sources=[parse.network(it) for it in _several(src)],
            destinations=[parse.network(it) for it in _several(dst)],
            indicators=listed,
            other_indicator_lines=unused,
            ports=[parse.port_range(it) for it in _several(port)],
            protocol=None if protocol is None else parse.protocol_number(protocol),
            since=None if since is None else parse.time_of(since),
            until=None if until is None else parse.time_of(until),
            signature=signature or ("" if alerts or alerts_from else None),
            alerts_from=alerts_from,
            forest_seed=0 if isolation_forest else None,
            rest_benign=rest_benign,
        )
        rule = parse.checked(rule)
        with self.workspace.recording() as recorder:
            return add_rule(Runner(recorder, self.watcher), rule, _several(evidence))

    def label_rules(self) -> list["RecordedRule"]:
        """Every labelling rule, withdrawn or not, oldest first."""
        from forensic_ids.pipeline.labels import rules

        return rules(self.workspace)

    def withdraw_label(self, rule: str, reason: str) -> "RecordedRule":
        """End a rule, such as L001. It stays in the ledger."""
        from forensic_ids.pipeline.marking import withdraw_rule

        return withdraw_rule(self.workspace, rule, _stated(reason, "--reason"))

    def export_findings(self, destination: PathLike) -> FindingExport:
        """Write the findings as .csv, or in full as .json."""
        from forensic_ids.reporting.finding_exports import findings_table, write_rows

        path = _with_suffix(destination, ".csv", ".json")
        document = self.findings_document()
        found = document.findings

        def write(draft: Path) -> None:
            if path.suffix.lower() == ".json":
                parts = {k: v for k, v in vars(document).items() if k != "numbers"}
                whole = to_json({"case": self.id, **parts, "reviews": self.reviews()})
                draft.write_bytes(without_controls(whole))
            else:
                write_rows(draft, findings_table(found, latest_reviews(self.workspace, found)))

        sha256 = self._hand_out(path, "findings", write, {})
        return FindingExport(path, sha256, len(found), "finding", document.notes)

    def export_timeline(self, destination: PathLike) -> FindingExport:
        """Write .csv or .jsonl for Timesketch. Findings with no UTC time are named, not placed."""
        from forensic_ids.detection.findings.wording import listed
        from forensic_ids.reporting.finding_exports import has_utc_time, timeline, write_rows

        path = _with_suffix(destination, ".csv", ".jsonl")
        found = self.findings_document().findings
        left_out, notes = [it.id for it in found if not has_utc_time(it)], []
        if left_out:
            notes = [
                f"No UTC time is known for {listed(left_out, 20)}, and a timeline needs one. If "
                "the exhibit has times, state what `fids analyze` asks about them with "
                "`fids evidence set`, and analyse again."
            ]
            if len(left_out) == len(found):
                raise NotPossibleError(notes[0])
        placed = list(filter(has_utc_time, found))
        events = timeline(self.id, placed, latest_reviews(self.workspace, found))
        facts = {"left_out": left_out}
        sha256 = self._hand_out(path, "timeline", lambda draft: write_rows(draft, events), facts)
        return FindingExport(path, sha256, len(events), "event", notes)

    def export_packets(self, id: str, destination: PathLike, evidence: Ids = ()) -> FindingExport:
        """Cut a finding's own packets out of its captures, unchanged."""
        from forensic_ids.flows.table import ReadSummary
        from forensic_ids.reporting.finding_exports import member_records, write_packets

        finding, path = self.finding(id), Path(destination)
        files = latest_analysis(self.workspace).files
        holders = [source.evidence for source in finding.exhibits]
        wanted = {name.upper() for name in _several(evidence)} or set(holders)
        if strangers := sorted(wanted.difference(holders)):
            raise UsageError(f"{finding.id} has no flow in {strangers[0]}.")
        summaries = {
            name: read_json(self.workspace.checked_path(files[f"summary/{name}"]), ReadSummary)
            for name in holders
            if name in wanted
        }
        names = [name for name, summary in summaries.items() if summary.record_unit == "packet"]
        if not names:
            raise NotPossibleError(
                f"{finding.id} rests on flow records ({', '.join(summaries)}), which hold no "
                f"packets. `fids explain {finding.id}` names the records."
            )
        members = self.workspace.checked_path(files["members.parquet"])
        inputs, counts = self._exhibit_files(names), []

        def write(draft: Path) -> None:
            sources = map(self.workspace.checked_path, inputs.values())
            records = (member_records(members, finding.id, name) for name in names)
            counts.append(write_packets(draft, list(zip(sources, records, strict=True))))

        facts = {"finding": finding.id, "digest": finding.digest}
        used = {**inputs, "members.parquet": files["members.parquet"]}
        sha256 = self._hand_out(path, "packets", write, facts, used)
        notes = [
            f"The finding's flows in {it} are not in this file."
            for it in holders
            if it not in names
        ]
        if (kind := summaries[names[0]].format) != path.suffix.lower().lstrip("."):
            notes.append(f"The file is in {kind} format, as the exhibit is.")
        return FindingExport(path, sha256, counts[0], "packet", notes)

    def _analysed(self, name: str, kind: type[T]) -> T:
        file = latest_analysis(self.workspace).files[name]
        return read_json(self.workspace.checked_path(file), kind)

    def _hand_out(
        self,
        path: Path,
        kind: str,
        write: Callable[[Path], None],
        parameters: Mapping[str, object],
        inputs: Mapping[str, RecordedFile] | None = None,
    ) -> str:
        with self.workspace.recording("export") as recorder:
            used = {"findings.json": latest_analysis(self.workspace).files["findings.json"]}
            used |= inputs or {}
            entry = recorder.export(path, kind, write, inputs=used, parameters=parameters)
        return str(entry.parameters["sha256"])


def _several(given: int | str | Iterable[int | str]) -> list[str]:
    items = [given] if isinstance(given, int | str) else given
    return [part for item in items for part in str(item).split(",")]


def _stated(text: str | None, option: str) -> str:
    if not text or not text.strip():
        raise UsageError(f"Say why, with {option} TEXT. It goes on the record.")
    return text.strip()


def _with_suffix(destination: PathLike, *suffixes: str) -> Path:
    path = Path(destination)
    if path.suffix.lower() not in suffixes:
        raise UsageError(f"Cannot tell the format of {path.name}: use {' or '.join(suffixes)}.")
    return path
