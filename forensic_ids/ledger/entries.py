"""A ledger entry, and the in-toto Statement that is its signed text."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec

FORMAT = 1
PAYLOAD_TYPE = "application/vnd.in-toto+json"
PREDICATE_TYPE = "urn:forensic-ids:ledger-entry"
RECORD_FOLDERS = ("evidence", "artifacts", "reports")

Sha256 = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}\Z")]
CaseUid = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{32}\Z")]

_RECORD_PATH = re.compile(rf"({'|'.join(RECORD_FOLDERS)})(/(?!\.\.?(/|\Z))[^/\\\x00-\x1f]+)+")


class Action:
    """The actions that are not steps of an analysis. A step's action is its name."""

    INIT = "case-init"
    RESUME = "case-resume"
    CLOSE = "case-close"
    REOPEN = "case-reopen"
    ENROL = "key-enrol"
    REVOKE = "key-revoke"
    ADD = "evidence-add"
    RECEIPT = "evidence-receipt"
    REFUSE = "evidence-refuse"
    SET = "evidence-set"
    PASSWORD = "evidence-password"
    LOCATE = "evidence-locate"
    TRANSFER = "evidence-transfer"
    ACCESS = "evidence-access"
    DISPOSE = "evidence-dispose"
    NOTE = "note"
    CORRECT = "correction"
    EXPORT = "export"
    ANALYSIS = "analysis"
    VALIDATION = "validation"
    LABEL = "label"
    WITHDRAW_LABEL = "label-withdraw"
    ADD_INDICATORS = "indicators-add"
    WITHDRAW_INDICATORS = "indicators-withdraw"
    REVIEW = "review"
    FINDING = "finding-add"
    MODEL_IMPORT = "model-import"
    REPORT_INPUTS = "report-inputs"
    REPORT = "report"


@dataclass(frozen=True)
class RecordedFile:
    """`path` is relative to the case. Open the file through `Workspace.checked_path`."""

    path: str
    sha256: str


@dataclass(frozen=True)
class Row:
    """An entry as it is stored."""

    seq: int
    statement: str
    key_id: str
    signature: str


@dataclass(frozen=True)
class Entry:
    seq: int
    time: datetime
    examiner: str
    key_id: str
    action: str
    parameters: Mapping[str, Any]
    inputs: Mapping[str, RecordedFile]
    outputs: Mapping[str, RecordedFile]
    shareable: tuple[str, ...]  # the outputs, by name, that hold nothing from the evidence
    versions: Mapping[str, str]
    requirements: tuple[str, ...]  # in the first entry whose `versions` hold their digest
    step_version: int | None
    on_worker: bool
    case_uid: str
    previous: str | None
    sha256: str  # of the statement

    @property
    def is_step(self) -> bool:
        return self.step_version is not None


class Digest(msgspec.Struct, frozen=True):
    sha256: Sha256


class Annotations(msgspec.Struct, frozen=True, omit_defaults=True):
    input: str | None = None
    output: str | None = None
    disclosure: Literal["shareable", "restricted"] | None = None


class Descriptor(msgspec.Struct, frozen=True, omit_defaults=True):
    """An in-toto ResourceDescriptor."""

    name: str
    digest: Digest
    annotations: Annotations = Annotations()


class Predicate(msgspec.Struct, frozen=True, omit_defaults=True):
    format: int
    case: CaseUid
    seq: int
    previous: Sha256 | None
    time: Annotated[datetime, msgspec.Meta(tz=True)]
    examiner: str
    action: str
    inputs: list[Descriptor]
    parameters: dict[str, Any]
    versions: dict[str, str]
    step_version: int | None = None
    on_worker: bool = False
    requirements: tuple[str, ...] = ()


class Statement(msgspec.Struct, frozen=True, kw_only=True):
    type: str = msgspec.field(name="_type", default="https://in-toto.io/Statement/v1")
    subject: list[Descriptor]
    predicate_type: str = msgspec.field(name="predicateType", default=PREDICATE_TYPE)
    predicate: Predicate


_DECODER = msgspec.json.Decoder(Statement)


def describe(file: RecordedFile, **annotations: Any) -> Descriptor:
    return Descriptor(file.path, Digest(file.sha256), Annotations(**annotations))


def statement_hash(statement: str) -> str:
    return hashlib.sha256(statement.encode()).hexdigest()


def parse(row: Row) -> Entry:
    """Raise ValueError unless the row holds a well-formed statement. Nothing else is checked."""
    try:
        statement = _DECODER.decode(row.statement)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error)) from error
    predicate = statement.predicate
    if statement.predicate_type != PREDICATE_TYPE or predicate.format != FORMAT:
        raise ValueError(f"this release reads format {FORMAT} only")
    outputs = [d for d in statement.subject if d.annotations.output is not None]
    return Entry(
        seq=predicate.seq,
        time=predicate.time,
        examiner=predicate.examiner,
        key_id=row.key_id,
        action=predicate.action,
        parameters=predicate.parameters,
        inputs=_by_name([(d.annotations.input, d) for d in predicate.inputs]),
        outputs=_by_name([(d.annotations.output, d) for d in outputs]),
        shareable=tuple(
            str(d.annotations.output) for d in outputs if d.annotations.disclosure == "shareable"
        ),
        versions=predicate.versions,
        requirements=predicate.requirements,
        step_version=predicate.step_version,
        on_worker=predicate.on_worker,
        case_uid=predicate.case,
        previous=predicate.previous,
        sha256=statement_hash(row.statement),
    )


def _by_name(named: list[tuple[str | None, Descriptor]]) -> dict[str, RecordedFile]:
    files: dict[str, RecordedFile] = {}
    for name, descriptor in named:
        if name is None or name in files:
            raise ValueError(f"{descriptor.name} has no name of its own in the entry")
        if not _RECORD_PATH.fullmatch(descriptor.name):
            raise ValueError(f"{descriptor.name} is not a path in the record")
        files[name] = RecordedFile(descriptor.name, descriptor.digest.sha256)
    return files
