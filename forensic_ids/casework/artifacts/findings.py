"""The artifacts of an analysis as a whole. Quick commands read them, so this imports little."""

from dataclasses import replace

from forensic_ids.custody.artifacts import Opaque, one_each, single
from forensic_ids.findings.records import Drafts, FindingsDocument
from forensic_ids.model.explanation.records import FlowExplanation
from forensic_ids.traffic.records import Overview

DRAFTS = one_each("drafts", "drafts.json", Drafts)
DRAFT_MEMBERS = one_each("members", "members.parquet", Opaque)

FINDINGS = single("findings.json", FindingsDocument)
PREVIOUS_FINDINGS = replace(FINDINGS, name="previous")
MEMBERS = single("members.parquet", Opaque)
OVERVIEW = single("overview.json", Overview)
EXPLANATIONS = single("explanations.json", dict[str, FlowExplanation])
