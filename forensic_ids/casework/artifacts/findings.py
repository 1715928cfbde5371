"""The artifacts of an analysis as a whole. Quick commands read them, so this imports little."""

from dataclasses import dataclass

from msgspec import Raw

from forensic_ids.custody.artifacts import Artifact, Opaque, Readable, one_each, single
from forensic_ids.findings.document import Drafts, FindingsDocument, Numbered
from forensic_ids.model.explanation.records import FlowExplanation
from forensic_ids.traffic.records import Assembly, Overview
from forensic_ids.traffic.store import Assembled


@dataclass(frozen=True)
class Numbers:
    """All that is read of an earlier analysis's findings."""

    numbers: list[Numbered]


@dataclass(frozen=True)
class Undecoded:
    findings: list[Raw]


@dataclass(frozen=True)
class Heading:
    """Enough of a finding to tell whether it is wanted."""

    id: str
    kind: str
    subject: str = ""


ASSEMBLY = one_each("assembly", "assembly.json", Assembly)
JOINED = one_each("joined", "joined.parquet", Opaque)
PIECES = one_each("pieces", "pieces.parquet", Opaque)
ASSEMBLED = (ASSEMBLY, JOINED, PIECES)  # each set is owned by the first of its exhibits

DRAFTS = one_each("drafts", "drafts.json", Drafts)
DRAFT_MEMBERS = one_each("members", "members.parquet", Opaque)

CHOSEN = single("chosen.parquet", Opaque)  # the records behind an examiner's own finding

FINDINGS = single("findings.json", FindingsDocument)
PREVIOUS_FINDINGS = Artifact(FINDINGS.file, Numbers, "previous")
UNDECODED_FINDINGS = single(FINDINGS.file, Undecoded)
MEMBERS = single("members.parquet", Opaque)
OVERVIEW = single("overview.json", Overview)
EXPLANATIONS = single("explanations.json", dict[str, FlowExplanation])


def assemblies(files: Readable) -> list[Assembled]:
    return [
        Assembled(summary, files.path(JOINED.of(it)), files.path(PIECES.of(it)))
        for it, summary in files.read_each(ASSEMBLY).items()
    ]
