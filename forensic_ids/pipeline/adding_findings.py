"""The plan of `finding add`."""

from collections.abc import Iterable

from forensic_ids.casework.analysis import current_analysis
from forensic_ids.casework.artifacts.findings import CHOSEN
from forensic_ids.casework.own_findings import Choice, FindingWords, places_in
from forensic_ids.casework.reviewing import title_of
from forensic_ids.casework.selection import one_of
from forensic_ids.custody.exhibits import exhibits
from forensic_ids.custody.runner import Runner
from forensic_ids.custody.software import present_software
from forensic_ids.errors import UsageError
from forensic_ids.findings.records import EXAMINER, STRENGTHS, Finding
from forensic_ids.ledger.entries import Action
from forensic_ids.pipeline.analysis import analyze_again
from forensic_ids.pipeline.own_findings import choosing, exhibits_in
from forensic_ids.pipeline.reading import load_libraries


def add_finding(
    runner: Runner, title: str, note: str, strength: str, query: str | None, records: Iterable[str]
) -> list[Finding]:
    workspace = runner.workspace
    words = FindingWords(title_of(title), note.strip())
    strength = one_of(strength, STRENGTHS, "strength")
    if not words.title:
        raise UsageError("Say what you found, with --title TEXT. It goes on the record.")
    choice = Choice((query or "").strip(), places_in(workspace, records))
    if bool(choice.query) == bool(choice.places):
        raise UsageError("Say what the finding rests on, with either --query or --records.")
    analysis = current_analysis(workspace)
    workspace.check_ahead([it.file for it in exhibits(workspace) if not it.disposed])
    request = choosing(analysis, choice)
    if request.parameters.captures:
        load_libraries()  # while the captures are hashed
    chosen = runner.run(request)[CHOSEN.file]
    entry = runner.recorder.record(
        Action.FINDING,
        parameters={"strength": strength, "chosen_in": exhibits_in(runner.path(chosen))},
        inputs={CHOSEN.name: chosen},
        private=words,
        software=present_software(),
    )
    analyze_again(runner)
    own = EXAMINER, str(entry.seq)
    return current_analysis(workspace).findings_where(lambda it: (it.kind, it.subject) == own)
