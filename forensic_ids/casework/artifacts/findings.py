"""The artifacts of an analysis as a whole. Quick commands read them, so this imports little."""

from dataclasses import replace

from forensic_ids.custody.artifacts import Table, one_each, single
from forensic_ids.findings.drafts import Drafts
from forensic_ids.findings.records import FindingsDocument
from forensic_ids.model.explanation.records import FlowExplanation
from forensic_ids.traffic.records import Overview

DRAFTS = one_each("drafts", "drafts.json", Drafts)
DRAFT_MEMBERS = one_each("members", "members.parquet", Table)

FINDINGS = single("findings.json", FindingsDocument)
PREVIOUS_FINDINGS = replace(FINDINGS, name="previous")
MEMBERS = single("members.parquet", Table)
OVERVIEW = single("overview.json", Overview)
EXPLANATIONS = single("explanations.json", dict[str, FlowExplanation])
