"""Where a case stands."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from forensic_ids.casework.analysis import last_analysis
from forensic_ids.casework.report_inputs import STATED, are_unchanged
from forensic_ids.custody.collections import collections
from forensic_ids.custody.exhibits import exhibits
from forensic_ids.custody.private import PRIVATE
from forensic_ids.custody.workspace import Workspace
from forensic_ids.findings.records import STRENGTHS
from forensic_ids.ledger.entries import Action
from forensic_ids.wording import size

State = Literal["none", "current", "outdated", "withheld"]


@dataclass(frozen=True)
class Status:
    id: str
    folder: str
    examiners: list[str]
    closed: bool
    entries: int
    exhibits: int
    analysis: State
    findings: dict[str, int]
    reviewed: int
    validation_studies: int
    report: State
    report_files: list[str]
    next_step: str
    collections: list[str]  # each in a line
    withheld: int = 0  # files that a bundle leaves out
    outdated_because: str | None = None


def status(workspace: Workspace) -> Status:
    chain, analysed, withheld = workspace.chain(), last_analysis(workspace), workspace.withheld
    held = [] if withheld else exhibits(workspace)
    analysis: State = "none"
    findings, outdated_because = [], None
    if analysed and withheld:
        analysis = "withheld"
    elif analysed:
        outdated_because = analysed.outdated_because()
        analysis = "outdated" if outdated_because else "current"
        findings = list(analysed.by_id.values())
    last = next((it for it in reversed(chain.entries) if it.action == Action.REPORT), None)
    report: State = "none"
    if last and withheld:
        report = "withheld"
    elif last:
        since = {entry.action for entry in chain.entries[last.seq :]}
        stands = analysis == "current" and since <= {Action.EXPORT, Action.CLOSE}
        if stands and not workspace.is_snapshot:
            stands = are_unchanged(workspace, chain.producers[last.inputs[STATED]])
        report = "current" if stands else "outdated"
    steps = (
        (workspace.is_read_only and analysis in ("current", "outdated"), "fids findings"),
        (chain.closed or workspace.is_read_only, "fids verify"),
        (not held, "fids evidence add FILE..."),
        (analysis != "current", "fids analyze"),
        (report != "current", "fids report"),
        (True, "fids verify"),
    )
    strengths = Counter(finding.strength for finding in findings)
    return Status(
        id=workspace.case_id,
        folder=str(workspace.location),
        examiners=list(dict.fromkeys(identity.name for identity in chain.active)),
        closed=chain.closed,
        entries=len(chain.entries),
        exhibits=len(held) + sum(it.startswith("evidence/") for it in withheld),
        analysis=analysis,
        findings={strength: strengths[strength] for strength in STRENGTHS},
        reviewed=sum(it.verdict is not None for it in findings),
        validation_studies=sum(entry.action == Action.VALIDATION for entry in chain.entries),
        report=report,
        report_files=[file.path for name, file in last.outputs.items() if name != PRIVATE]
        if last and not withheld
        else [],
        next_step=next(step for applies, step in steps if applies),
        collections=[
            f"{it.id}  {it.name} ({it.extent}, {size(it.size)})"
            for it in (collections(workspace, held) if held else ())
        ],
        withheld=len(withheld),
        outdated_because=outdated_because,
    )
