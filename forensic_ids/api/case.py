"""`Case`: whatever the command line can do to a case.

Each method passes its arguments on. Slow libraries are imported only by the methods that need them.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, Literal, ParamSpec, Self, TypeVar

from forensic_ids.arguments import several
from forensic_ids.casework.analysis import Analysis, analysis_to_read
from forensic_ids.casework.explaining import FindingStory, finding_story, flow_story
from forensic_ids.casework.indicators import RecordedList, indicator_lists, indicator_results
from forensic_ids.casework.labels import RecordedRule, rules, withdraw_rule
from forensic_ids.casework.reviewing import record_review
from forensic_ids.casework.reviews import Review, ReviewWords
from forensic_ids.casework.selection import FindingFilter, Listing, listing
from forensic_ids.casework.status import Status, status
from forensic_ids.custody import events, examiners
from forensic_ids.custody import exhibits as held
from forensic_ids.custody.cluster import running
from forensic_ids.custody.collections import Collection, collections, custody_of
from forensic_ids.custody.creation import create_case
from forensic_ids.custody.exhibits import Acquisition, Exhibit
from forensic_ids.custody.history import CustodyEvent
from forensic_ids.custody.recorder import Recorder, recording
from forensic_ids.custody.workspace import Workspace
from forensic_ids.detectors.catalogue import default_tables
from forensic_ids.exports.checkpoints import export_checkpoint
from forensic_ids.exports.results import Exported, FileExport, FindingExport
from forensic_ids.findings.document import FindingsDocument, Incident
from forensic_ids.findings.records import Decision, Finding
from forensic_ids.flows.indicators import ListResult
from forensic_ids.ledger.entries import Action, Entry
from forensic_ids.ledger.heads import Head
from forensic_ids.ledger.keys import read_identity
from forensic_ids.model.explanation.records import FlowExplanation
from forensic_ids.progress import Watcher, no_watcher
from forensic_ids.traffic.records import Overview

if TYPE_CHECKING:
    import pandas as pd

    from forensic_ids.audit.environments import Environment
    from forensic_ids.casework.hosts import HostList, HostStory
    from forensic_ids.casework.incident_story import IncidentStory
    from forensic_ids.casework.summary import AnalysisResult
    from forensic_ids.casework.tracing import FlowStory
    from forensic_ids.custody.intake import Taken
    from forensic_ids.exports.queries import Query
    from forensic_ids.exports.view_list import ViewList
    from forensic_ids.model.records import PackageOrigin
    from forensic_ids.pipeline.indicator_lists import AddedList
    from forensic_ids.pipeline.labels import Marked
    from forensic_ids.reporting.issuing import Issued
    from forensic_ids.study.result import StudyResult

PathLike = str | Path
Ids = str | Iterable[str]
P = ParamSpec("P")
T = TypeVar("T")


class Case:
    """A case folder. `Case.create` makes one, and `Case(folder)` opens one.

    A bundle, zipped or unpacked, opens likewise. It can only be read, and that needs no key.
    If a bundle's or a read-only case's analysis is outdated, reading it gives an OutdatedWarning.
    """

    def __init__(
        self,
        folder: PathLike | None = None,
        *,
        watcher: Watcher = no_watcher,
        key_home: Path | None = None,
    ) -> None:
        self.workspace = Workspace.find(folder, watcher=watcher, key_home=key_home)

    @classmethod
    def create(
        cls,
        folder: PathLike,
        *,
        id: str | None = None,
        examiner: str | None = None,
        watcher: Watcher = no_watcher,
        key_home: Path | None = None,
    ) -> Self:
        """Make a case in a new or empty folder, and the examiner's key if there is none."""
        create_case(Path(folder), id, examiner, key_home, "\n".join(default_tables()))
        return cls(folder, watcher=watcher, key_home=key_home)

    @property
    def folder(self) -> Path:
        return self.workspace.location

    @property
    def id(self) -> str:
        return self.workspace.case_id

    @property
    def examiner(self) -> str:
        """Who opened the case."""
        return self.workspace.examiner

    @property
    def fingerprint(self) -> str:
        """The key that opened the case: what others give to `verify` as `trust`."""
        return self.workspace.chain().entries[0].key_id

    def status(self) -> Status:
        """Where the case stands, and what to do next. This hashes no exhibit: `verify` does."""
        return status(self.workspace)

    # Evidence and custody

    def add_evidence(
        self,
        *paths: PathLike | Iterable[PathLike],
        description: str | None = None,
        acquisition: Acquisition | None = None,
        sha256: str | None = None,
        hash_list: PathLike | None = None,
        in_place: bool = False,
        password: str | None = None,
        **statements: Any,
    ) -> list["Taken"]:
        """Take files, folders and archives into custody. `statements` are as for `set_evidence`.

        A file that does not match its acquisition hash is recorded and refused: IntegrityError
        is raised once the others are in. So is UsageError, for a zip's wrong `password`.
        """
        from forensic_ids.custody.receiving import take_evidence
        from forensic_ids.pipeline.archives import open_received

        hashes = sha256, Path(hash_list) if hash_list else None
        taken = take_evidence(
            self.workspace, paths, description, acquisition, *hashes, in_place, statements
        )
        return open_received(self.workspace, taken, password)

    def give_password(self, ids: Ids, password: str) -> Entry:
        """Open encrypted zips that the case holds. A wrong password raises UsageError."""
        from forensic_ids.pipeline.archives import give_password

        with running(self.workspace) as runner:
            return give_password(runner, ids, password)

    def set_evidence(self, ids: Ids, **statements: Any) -> Entry:
        """State what exhibits cannot say of themselves; None withdraws a statement.

        The names are those of `forensic_ids.custody.statements.Statements`.
        """
        with recording(self.workspace) as recorder:
            return events.set_statements(recorder, self._named(ids, or_members=True), statements)

    def exhibits(self) -> list[Exhibit]:
        return held.exhibits(self.workspace)

    def collections(self) -> list[Collection]:
        """The folders and archives, each with its files and their digest."""
        return collections(self.workspace, self.exhibits())

    def chain_of_custody(self, id: str) -> list[CustodyEvent]:
        """That of an exhibit or a collection. A member has that of its archive."""
        return custody_of(self.workspace, id)

    def declined(self) -> dict[str, str]:
        """Why the latest analysis, if there is one, took nothing from an exhibit, by its id."""
        from forensic_ids.casework.summary import declined

        return declined(self.workspace)

    def content_read(self) -> dict[str, str]:
        """What the latest analysis took from each log that gave more than flows, in words."""
        from forensic_ids.casework.summary import last_readings
        from forensic_ids.reporting.content import given

        readings = last_readings(self.workspace).items()
        return {id: given(it.flows, it.content) for id, it in readings if it.content}

    def entries(self) -> Sequence[Entry]:
        return self.workspace.entries()

    def evidence(self) -> "pd.DataFrame":
        """The exhibits and the members of archives, one in each row."""
        from forensic_ids.exports.frames import evidence_frame

        return evidence_frame(self.exhibits())

    def log(self) -> "pd.DataFrame":
        """The ledger, one entry in each row."""
        from forensic_ids.exports.frames import ledger_frame

        return ledger_frame(self.entries())

    def transfer(
        self,
        ids: Ids,
        *,
        to: str,
        giver: str | None = None,
        purpose: str | None = None,
        where: str | None = None,
        when: str | None = None,
        authority: str | None = None,
    ) -> Entry:
        """Record that exhibits changed hands."""
        words = {"recipient": to, "from": giver, "purpose": purpose, "where": where}
        return self._state(Action.TRANSFER, {**words, "when": when, "authority": authority}, ids)

    def access(
        self, ids: Ids, *, purpose: str, by: str | None = None, when: str | None = None
    ) -> Entry:
        """Record that somebody looked at exhibits outside fids."""
        return self._state(Action.ACCESS, {"purpose": purpose, "by": by, "when": when}, ids)

    def note(self, text: str, ids: Ids = ()) -> Entry:
        """Record a note on the case, or on exhibits."""
        return self._state(Action.NOTE, {"note": text}, ids)

    def correct(self, seq: int, text: str) -> Entry:
        """Say what is wrong in an entry, which itself stays as it is."""
        with recording(self.workspace, Action.CORRECT) as recorder:
            return events.correct(recorder, seq, text)

    def dispose(
        self, ids: Ids, *, how: str, authority: str | None = None, delete_copy: bool = False
    ) -> Entry:
        """Record what became of exhibits, and leave them out of later analyses."""
        with recording(self.workspace, Action.DISPOSE) as recorder:
            words = {"manner": how, "authority": authority}
            return events.dispose(recorder, self._named(ids), words, delete_copy)

    def locate(self, id: str, place: PathLike) -> Entry:
        """Find exhibits that were registered in place, at a file or anywhere under a folder."""
        with recording(self.workspace, Action.LOCATE) as recorder:
            return events.locate(recorder, self._named(id), Path(place))

    def resume(self, reason: str) -> Entry:
        """Go on from a copy that lacks entries made on this machine, and record the gap."""
        with recording(self.workspace, Action.RESUME) as recorder:
            return events.resume(recorder, reason)

    def close(self, reason: str = "The examination is finished.") -> Entry:
        """Seal the case, if it verifies. After this it takes only custody entries and exports."""
        from forensic_ids.audit.verification import require_sound

        with recording(self.workspace) as recorder:
            require_sound(self.workspace, "The case was not closed")
            return events.stated(recorder, Action.CLOSE, {"reason": reason})

    def reopen(self, reason: str) -> Entry:
        with recording(self.workspace, Action.REOPEN) as recorder:
            return events.reopen(recorder, reason)

    def enrol(self, certificate: PathLike) -> Entry:
        """Let the holder of a certificate sign in this case."""
        with recording(self.workspace) as recorder:
            return examiners.enrol(recorder, read_identity(Path(certificate)))

    def revoke(self, fingerprint: str, reason: str) -> Entry:
        """Bar a key from further entries. Those that it has signed stay valid."""
        with recording(self.workspace, Action.REVOKE) as recorder:
            return examiners.revoke(recorder, fingerprint, reason)

    def replace_key(self, reason: str, successor: str | None = None) -> Entry:
        """Change to a new key, or to the one on this machine with the fingerprint `successor`."""
        with recording(self.workspace) as recorder:
            return examiners.replace_key(recorder, reason, successor)

    # Analysis

    def analyze(
        self,
        *,
        synthesizer: str | None = None,
        seed: int | None = None,
        scheduler: str | None = None,
    ) -> "AnalysisResult":
        """Read, train, score and find, reusing every step that is on the record already.

        The arguments outrank case.toml. Check the result's `incomplete`.
        """
        from forensic_ids.pipeline.analysis import analyze

        with running(self.workspace, scheduler) as runner:
            analyze(runner, seed=seed, synthesizer=synthesizer)
            return self.results()

    def results(self) -> "AnalysisResult":
        """The latest analysis, provided that evidence and labels have not changed since."""
        from forensic_ids.casework.summary import summarise

        return summarise(self._analysis(), self.collections())

    def flows(self, *exhibits: str) -> "pd.DataFrame":
        """The flows of these exhibits, or else of the questioned ones, with their verdicts."""
        from forensic_ids.exports.flows import flows_table
        from forensic_ids.exports.frames import with_whole_numbers

        return with_whole_numbers(flows_table(self._analysis(), exhibits))

    def connections(self, *exhibits: str) -> "pd.DataFrame":
        """The connections that begin in these exhibits, or else in the questioned ones."""
        from forensic_ids.exports.connections import connections_table
        from forensic_ids.exports.frames import with_whole_numbers

        return with_whole_numbers(connections_table(self._analysis(), exhibits))

    def hosts(self) -> "HostList":
        """The inside hosts, with their MACs, names and users, and the records that show each."""
        from forensic_ids.casework.hosts import list_hosts

        return list_hosts(self._analysis())

    def host(self, address_or_name: str) -> "HostStory":
        """All that one host did: its connections, look-ups, requests, files and logins."""
        from forensic_ids.casework.hosts import host_story

        return host_story(self._analysis(), address_or_name)

    def explain(self, address_or_name: str) -> "HostStory":
        """All that the evidence shows of an address, a machine, a domain, a user or a file's hash.

        Where it shows nothing, the result `is_empty`.
        """
        from forensic_ids.casework.hosts import story_of

        return story_of(self._analysis(), address_or_name)

    def query(self, sql: str) -> "pd.DataFrame":
        """The result of read-only SQL on the questioned evidence. Nothing is recorded."""
        from forensic_ids.exports.frames import with_whole_numbers

        return with_whole_numbers(self.prepare_query(sql).table())

    def prepare_query(self, sql: str) -> "Query":
        """The same SQL, checked and not yet run, for a result that may not fit in memory."""
        from forensic_ids.exports.queries import checked_query

        return checked_query(self._analysis(), sql)

    def views(self) -> "ViewList":
        """What `query` can read: the views with their columns, and examples."""
        from forensic_ids.exports.view_list import list_views

        return list_views(self._analysis())

    def synthetic(self, model: str | None = None) -> "pd.DataFrame":
        """The synthetic rows that pass the privacy audit, as `export_synthetic` has them."""
        from forensic_ids.exports.models import in_source_form, release

        return in_source_form(release(self.workspace, model, override=False)).to_pandas()

    def explain_flow(self, flow: str) -> "FlowStory":
        """Any packet or line, named like E001:42: its flow, connection, records and findings."""
        return flow_story(self._analysis(), flow)

    def import_model(self, package: PathLike, *, trust: str | None = None) -> "PackageOrigin":
        """Take in a model package. `trust` is the fingerprint that must have signed it."""
        from forensic_ids.casework.packages import import_package

        with recording(self.workspace) as recorder:
            return import_package(recorder, Path(package), trust)

    # Findings, reviews and labels

    def findings_document(self) -> FindingsDocument:
        """The latest analysis's findings in order of importance, with all that limits them."""
        return self._analysis().document

    def list_findings(self, **filters: Any) -> Listing:
        """The findings that meet the filters of `findings`, with their incidents and reviews."""
        return listing(self._analysis(), FindingFilter(**filters))

    def overview(self) -> Overview:
        """The traffic as a whole: spans, hosts, services and conversations."""
        return self._analysis().overview()

    def explanations(self) -> dict[str, FlowExplanation]:
        """For each finding with flagged flows, by its number, the SHAP values of one of them."""
        return self._analysis().explanations()

    def findings(self, **filters: Any) -> "pd.DataFrame":
        """The findings, one in each row.

        The filters are `host`, `kind`, `strength` and `review`, which take one value or several,
        and `since` and `until`.
        """
        from forensic_ids.exports.findings import findings_table
        from forensic_ids.exports.frames import with_arrow_types

        return with_arrow_types(findings_table(self._analysis(), FindingFilter(**filters)))

    def finding(self, id: str) -> Finding:
        """One finding, by a number such as F003."""
        return self._analysis().finding(id)

    def findings_among(self, ids: Ids) -> list[Finding]:
        """Those with these numbers, in order of importance. Quick even among thousands."""
        wanted = set(several(ids))
        return self._analysis().findings_where(lambda it: it.id in wanted)

    def incident(self, id: str) -> Incident:
        """One incident, by a number such as I001. They are numbered by rank in each analysis."""
        return self._analysis().incident(id)

    def explain_finding(self, id: str) -> FindingStory:
        """A finding with its incident, its reviews and any SHAP values."""
        return finding_story(self._analysis(), id)

    def explain_incident(self, id: str) -> "IncidentStory":
        """An incident's findings in order of time, with its hosts, files, logins and indicators."""
        from forensic_ids.casework.incident_story import incident_story

        return incident_story(self._analysis(), id)

    def finding_flows(self, id: str) -> "pd.DataFrame":
        """Every flow behind a finding, with its exhibit and record."""
        from forensic_ids.casework.tracing import flows_behind
        from forensic_ids.exports.frames import with_arrow_types

        return with_arrow_types(flows_behind(self._analysis(), id))

    def add_finding(
        self,
        title: str,
        *,
        query: str | None = None,
        records: Ids = (),
        note: str = "",
        strength: str = "medium",
    ) -> list[Finding]:
        """Record a finding of your own, on the rows of a query or on `records` such as E001:7-9.

        It gives one finding, or one for each clock if the records do not share one.
        """
        from forensic_ids.pipeline.adding_findings import add_finding

        with running(self.workspace) as runner:
            return add_finding(runner, title, note, strength, query, several(records))

    def review(
        self,
        id: str,
        decision: Decision,
        note: str,
        *,
        set_kind: str | None = None,
        title: str | None = None,
    ) -> Review:
        """Confirm or dismiss a finding as it now stands, and perhaps correct its kind or title."""
        one = self.finding(id).id
        return self.review_many(one, decision, note, set_kind=set_kind, title=title)[0]

    def review_many(
        self,
        ids: Ids,
        decision: Decision,
        note: str,
        *,
        set_kind: str | None = None,
        title: str | None = None,
        **filters: Any,
    ) -> list[Review]:
        """Review findings, ranges such as F003-F010, and incidents, in one entry.

        The filters are those of `findings`. With no `ids`, they choose among all findings.
        """
        wanted, words = FindingFilter(**filters), ReviewWords(note, title)
        with recording(self.workspace) as recorder:
            return record_review(recorder, several(ids), wanted, decision, words, set_kind)

    def reviews(self) -> list[Review]:
        """Every review, oldest first, with whether it still holds."""
        return self._analysis().reviews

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
        from forensic_ids.model.label_options import rule_from
        from forensic_ids.pipeline.labels import add_rule

        rule = rule_from(
            label,
            reason=reason,
            address=address,
            src=src,
            dst=dst,
            port=port,
            protocol=protocol,
            since=since,
            until=until,
            indicators=indicators,
            alerts=alerts,
            signature=signature,
            alerts_from=alerts_from,
            isolation_forest=isolation_forest,
            rest_benign=rest_benign,
        )
        with running(self.workspace) as runner:
            return add_rule(runner, rule, several(evidence))

    def label_rules(self) -> list[RecordedRule]:
        """Every labelling rule, withdrawn or not, oldest first."""
        return rules(self.workspace)

    def withdraw_label(self, rule: str, reason: str) -> RecordedRule:
        """End a rule, such as L001. It stays in the ledger."""
        with recording(self.workspace) as recorder:
            return withdraw_rule(recorder, rule, reason)

    # Indicators

    def add_indicators(self, path: PathLike, *, source: str) -> "AddedList":
        """Record a text list, CSV, STIX 2.1 or MISP JSON. A current analysis seeks it at once."""
        from forensic_ids.pipeline.indicator_lists import add_list

        with running(self.workspace) as runner:
            return add_list(runner, Path(path), source)

    def indicator_lists(self) -> list[RecordedList]:
        """Every list, withdrawn or not, oldest first."""
        return indicator_lists(self.workspace)

    def indicator_results(self) -> list[ListResult]:
        """What was seen and not seen of each list in force. Empty without a current analysis."""
        return indicator_results(self.workspace)

    def withdraw_indicators(self, id: str, reason: str) -> RecordedList:
        """Stop seeking a list, such as IOC001. It stays on the record."""
        from forensic_ids.pipeline.indicator_lists import withdraw_list

        with running(self.workspace) as runner:
            return withdraw_list(runner, id, reason)

    # The study and the report

    def validate(
        self,
        *,
        synthesizer: str | None = None,
        seed: int | None = None,
        model: str | None = None,
        scheduler: str | None = None,
    ) -> "StudyResult":
        """Run the validation study on the reference, reusing every part that is on the record.

        The arguments outrank case.toml, whose [validation] table sets the study's size.
        """
        from forensic_ids.pipeline.study import run_study

        with running(self.workspace, scheduler) as runner:
            run_study(runner, model, seed=seed, synthesizer=synthesizer)
            return self.validation()

    def validation(self) -> "StudyResult":
        """The latest study, provided that the reference and its labels have not changed since."""
        from forensic_ids.casework.study import current_study

        return current_study(self.workspace)

    def validation_tables(self) -> "dict[str, pd.DataFrame]":
        """The latest study as tables, by name. docs/validation.md lists them."""
        from forensic_ids.study.tables import tables

        return tables(self.validation())

    def report(
        self,
        format: Literal["html", "pdf", "both"] = "both",
        *,
        pseudonymise: bool = False,
        keep_text: bool = False,
        timestamp_url: str | None = None,
    ) -> "Issued":
        """Write and sign the next report, provided that the case verifies.

        Where Pango is missing, "both" writes the HTML and gives the reason in `pdf_problem`.
        A pseudonymised report leaves free text out, unless you `keep_text`.
        """
        from forensic_ids.reporting.issuing import issue_report

        with recording(self.workspace) as recorder:
            return issue_report(recorder, format, pseudonymise, keep_text, timestamp_url)

    # Exports

    def checkpoint(self, destination: PathLike, *, timestamp_url: str | None = None) -> Head:
        """Write the signed head of the ledger, to keep outside the case."""
        return self._export(export_checkpoint, destination, timestamp_url)

    def export_bundle(
        self, destination: PathLike, *, withhold_evidence: bool = False, allow_names: bool = False
    ) -> Entry:
        """Write the record as a BagIt zip; or only its ledger and shareable outputs.

        The second takes `allow_names` if the ledger has entries of release 0.1.0.
        """
        from forensic_ids.exports.bundles import export_bundle

        return self._export(export_bundle, destination, withhold_evidence, allow_names)

    def export_environment(
        self, destination: PathLike, *, entry: int | None = None
    ) -> "Environment":
        """Write, for pip, the software that made the latest results, or those of one entry."""
        from forensic_ids.exports.bundles import export_environment

        return export_environment(self.workspace, Path(destination), entry)

    def export_ledger(self, destination: PathLike) -> Entry:
        """Write the entries as DSSE envelopes."""
        from forensic_ids.exports.interchange import export_ledger

        return self._export(export_ledger, destination)

    def export_case_uco(self, destination: PathLike) -> Entry:
        """Write exhibits, custody and steps as CASE/UCO JSON-LD."""
        from forensic_ids.exports.interchange import export_case_uco

        return self._export(export_case_uco, destination)

    def export_flows(self, destination: PathLike, *exhibits: str) -> Exported:
        """Write one row for each flow of these exhibits, or else of the questioned ones."""
        from forensic_ids.exports.flows import export_flows

        return self._export(export_flows, destination, exhibits)

    def export_connections(self, destination: PathLike, *exhibits: str) -> Exported:
        """Write one row for each connection that `connections` gives."""
        from forensic_ids.exports.connections import export_connections

        return self._export(export_connections, destination, exhibits)

    def export_query(self, sql: str, destination: PathLike) -> Exported:
        """Write the result of `query` as .csv, .parquet or .jsonl, and record the SQL with it.

        A bundle or a read-only case gives the file off the record, and the result's notes say so.
        """
        from forensic_ids.exports.queries import export_query

        return export_query(self.workspace, Path(destination), sql)

    def export_synthetic(
        self, destination: PathLike, *, model: str | None = None, override_privacy: bool = False
    ) -> Exported:
        """Write the synthetic rows that pass the privacy audit, or with the override, all."""
        from forensic_ids.exports.models import export_synthetic

        return self._export(export_synthetic, destination, model, override_privacy)

    def export_model(
        self, destination: PathLike, *, model: str | None = None, override_privacy: bool = False
    ) -> Exported:
        """Write a signed package: the model, its validation record and its synthetic sample."""
        from forensic_ids.exports.models import export_model

        return self._export(export_model, destination, model, override_privacy)

    def export_findings(self, destination: PathLike) -> FindingExport:
        """Write the findings as .csv, or in full as .json."""
        from forensic_ids.exports.findings import export_findings

        return self._export(export_findings, destination)

    def export_indicators(self, destination: PathLike) -> FindingExport:
        """Write the indicators of the confirmed findings as .csv, or as STIX 2.1 in .json."""
        from forensic_ids.exports.indicators import export_indicators

        return self._export(export_indicators, destination)

    def export_timeline(self, destination: PathLike) -> FindingExport:
        """Write .csv or .jsonl for Timesketch. Findings with no UTC time are named, not placed."""
        from forensic_ids.exports.findings import export_timeline

        return self._export(export_timeline, destination)

    def export_packets(self, id: str, destination: PathLike, evidence: Ids = ()) -> FindingExport:
        """Cut a finding's own packets out of its captures, unchanged."""
        from forensic_ids.exports.packets import export_packets

        return self._export(export_packets, destination, id, several(evidence))

    def export_file(self, which: str, destination: PathLike) -> FileExport:
        """Write a carried file, named by its SHA-256 or its first packet, such as E001:42."""
        from forensic_ids.exports.carried import export_file

        return self._export(export_file, destination, which)

    def _export(
        self,
        export: Callable[Concatenate[Recorder, Path, P], T],
        destination: PathLike,
        *arguments: P.args,
        **options: P.kwargs,
    ) -> T:
        with recording(self.workspace, Action.EXPORT) as recorder:
            return export(recorder, Path(destination), *arguments, **options)

    def _analysis(self) -> Analysis:
        return analysis_to_read(self.workspace)

    def _state(self, action: str, words: Mapping[str, str | None], ids: Ids) -> Entry:
        with recording(self.workspace, action) as recorder:
            return events.stated(
                recorder, action, words, self._named(ids, action != Action.TRANSFER)
            )

    def _named(self, ids: Ids, or_members: bool = False) -> list[Exhibit]:
        return held.held_exhibits(self.workspace, ids, or_members)
