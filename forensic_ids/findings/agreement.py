"""Where a rule and the model found the same event, they make one finding: the rule's."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from forensic_ids.database import database, parquet_files
from forensic_ids.findings.document import Drafts
from forensic_ids.findings.records import (
    ANOMALY,
    EXAMINER,
    INDICATOR,
    MODEL,
    STRENGTHS,
    Finding,
    Flagged,
)
from forensic_ids.grouping import grouped
from forensic_ids.traffic.records import FlowRef
from forensic_ids.wording import counted

Part = tuple[Drafts, Path]
Key = tuple[int, str]  # the part, and the draft's id in it

_NO_RULE = (MODEL, ANOMALY, INDICATOR, EXAMINER)
_NEARLY_ALL = 0.9
_SHARED = """
CREATE TABLE shared AS
SELECT m.part AS model_part, m.finding AS model, r.part, r.finding, evidence, record
FROM ({rules}) r JOIN ({model}) m USING (evidence, record);

SELECT model_part, model, part, finding, count(*), min((evidence, record)), covered
FROM shared JOIN (
    SELECT model_part, model, count(DISTINCT (evidence, record)) AS covered FROM shared GROUP BY ALL
) USING (model_part, model) GROUP BY ALL ORDER BY ALL"""


@dataclass(frozen=True)
class _Flags:
    """A finding of the model, and its flows that one finding of a rule has too."""

    finding: Finding
    in_common: int
    first: FlowRef
    in_no_finding: int


def with_agreement(parts: Sequence[Part], scratch: Path) -> dict[Key, Finding]:
    """All drafts, bar each of the model's whose flows lie nearly all in findings of the rules."""
    drafts = {(n, it.id): it for n, (part, _) in enumerate(parts) for it in part.findings}
    of_model = {n for (n, _), it in drafts.items() if it.kind == MODEL}
    of_rules = {n for (n, _), it in drafts.items() if it.kind not in _NO_RULE}
    if not (of_model and of_rules):
        return drafts

    def members(chosen: set[int]) -> str:
        each = (f"SELECT {n} AS part, * FROM {parquet_files([parts[n][1]])}" for n in chosen)
        return " UNION ALL ".join(each)

    with database(scratch, (path for _, path in parts)) as db:
        rows = db.execute(_SHARED.format(rules=members(of_rules), model=members(of_model)))
        agreeing, folded = [], set()
        for model_part, model, part, finding, count, first, covered in rows.fetchall():
            of_the_model = drafts[model_part, model]
            if covered >= _NEARLY_ALL * of_the_model.flows:
                folded.add((model_part, model))
                flags = _Flags(of_the_model, count, FlowRef(*first), of_the_model.flows - covered)
                agreeing.append(((part, finding), flags))
    for key, all_flags in grouped(agreeing).items():
        drafts[key] = _joined(drafts[key], all_flags)
    return {key: it for key, it in drafts.items() if key not in folded}


def _joined(finding: Finding, flags: list[_Flags]) -> Finding:
    """The model may have flagged more of its flows, in groups that are not folded into it."""
    chief = max(flags, key=lambda it: it.in_common)
    flows = sum(it.in_common for it in flags)
    attack_type = chief.finding.attack_type if chief.in_common > flows / 2 else None
    some = "all" if flows == finding.flows else f"at least {flows:,}"
    remark = f"The model also flagged {some} of this finding's {counted(finding.flows, 'flow')}"
    remark += f", in a group that resembles “{attack_type}”." if attack_type else "."
    if beside := sum(it.in_no_finding for it in flags):
        remark += f" With them it grouped {counted(beside, 'flagged flow')} that no rule cites."
    strength, alone = finding.strength, chief.finding.strength
    if flows > finding.flows / 2 and STRENGTHS.index(alone) < STRENGTHS.index(strength):
        strength = alone
        remark += f" That raises the strength from {finding.strength} to {strength}."
    digests = "".join([finding.digest, *(it.finding.digest for it in flags)])
    return replace(
        finding,
        strength=strength,
        remarks=[*finding.remarks, remark],
        flagged=Flagged(flows, attack_type, chief.first),
        digest=hashlib.sha256(digests.encode()).hexdigest(),
    )
