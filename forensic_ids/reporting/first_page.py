"""Page one: the question, the examiner's opinion and the incidents. It fits by saying less."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from forensic_ids.casework.incident_answers import answers
from forensic_ids.detectors.catalogue import KIND_NAMES
from forensic_ids.findings.records import Finding
from forensic_ids.reporting import outcome, synopsis
from forensic_ids.reporting.incidents import IncidentPart, shares
from forensic_ids.reporting.measuring import clipped, lines
from forensic_ids.reporting.model import Report
from forensic_ids.reporting.rules import error_in_brief
from forensic_ids.reporting.sections import sections
from forensic_ids.wording import counted, listed, source_time

Style = Literal["title", "banner", "heading", "plain", "written", "incident", "item", "verdict"]

# These follow report.css. Heights are in lines of text, and widths in ems.
_HEIGHTS = {"A4": 56.5, "Letter": 52.5}
_MASTHEAD, _LOGO = 5.2, 2.5
_WIDTH, _INDENTED = 50.3, 48.8
_SPACE: dict[Style, float] = {"heading": 0.65, "banner": 0.8, "incident": 0.45}
_USUAL_SPACE = 0.2


@dataclass(frozen=True)
class Paragraph:
    """`lead` is in bold, and links to the `anchor` of an incident or a finding."""

    style: Style
    text: str
    lead: str = ""
    anchor: str = ""

    @property
    def height(self) -> float:
        space = _SPACE.get(self.style, _USUAL_SPACE)
        return lines(self.text, _width(self.style), self.lead) + space


@dataclass(frozen=True)
class FirstPage:
    masthead: list[Paragraph]
    paragraphs: list[Paragraph]
    has_whole_opinion: bool


@dataclass(frozen=True)
class _Room:
    """How many of each thing are told. `opinion` and `each` are in lines."""

    opinion: int
    incidents: int
    findings: int
    dismissed: int
    limits: int
    each: int
    error_rates: bool = False


_ROOMS = (
    _Room(opinion=30, incidents=5, findings=10, dismissed=5, limits=4, each=6, error_rates=True),
    *(_Room(24, 3, findings, dismissed=3, limits=2, each=5) for findings in (9, 8, 7, 6)),
    *(_Room(18, 2, findings, dismissed=2, limits=1, each=4) for findings in (7, 6, 5, 4, 3)),
    *(_Room(14, 1, findings, dismissed=2, limits=1, each=4) for findings in (5, 4, 3, 2)),
    *(_Room(12, 1, findings, dismissed=1, limits=1, each=3) for findings in (3, 2, 1)),
    _Room(opinion=8, incidents=1, findings=1, dismissed=1, limits=0, each=2),
    _Room(opinion=4, incidents=1, findings=1, dismissed=0, limits=0, each=1),
)


def first_page(report: Report, has_logo: bool) -> FirstPage:
    height = _HEIGHTS[report.settings.paper] - _MASTHEAD - _LOGO * has_logo
    for room in _ROOMS:
        page = _Writer(report, room).page()
        if sum(it.height for it in (*page.masthead, *page.paragraphs)) <= height:
            break
    return page


def _width(style: Style) -> float:
    return _WIDTH if style in ("title", "plain", "heading", "incident") else _INDENTED


class _Writer:
    def __init__(self, report: Report, room: _Room) -> None:
        self._report, self._room, self._sections = report, room, sections(report)

    def page(self) -> FirstPage:
        opinion = self._opinion()
        paragraphs = [
            Paragraph("heading", "", "The question asked"),
            self._question(),
            Paragraph("heading", "", "The examiner’s opinion, in the examiner’s own words"),
            opinion,
            Paragraph("heading", "", "What the evidence shows"),
            *self._events(),
            *self._dismissed(),
            Paragraph("heading", "", "What fids read, and how sure that is"),
            *self._basis(),
        ]
        is_whole = opinion.text == self._report.text.opinion.strip()
        return FirstPage(list(self._masthead()), paragraphs, is_whole)

    def _short(self, style: Style, text: str, lead: str = "", anchor: str = "") -> Paragraph:
        return Paragraph(
            style, clipped(text, self._room.each, _width(style), " […]", lead), lead, anchor
        )

    def _masthead(self) -> Iterator[Paragraph]:
        report, issue = self._report, self._report.issue
        with_text = issue.keep_text or not issue.pseudonymised
        if title := report.details.title.strip() * with_text:
            yield self._short("title", " ".join(title.split()))
        organisation = " ".join(report.details.organisation.split()) * with_text
        examiner = ", ".join(filter(None, (issue.examiner, organisation)))
        yield self._short("title", examiner, "Examiner:")
        if report.simulated:
            text = f"in {listed(report.simulated, 4)}. It describes no real events or people."
            yield Paragraph("banner", text, "Simulated data")
        if issue.pseudonymised:
            where = self._sections["instructions"]
            text = f"Pseudonyms replace addresses and names; {where} says what is left out."
            yield Paragraph("banner", text, "A pseudonymised copy.")

    def _question(self) -> Paragraph:
        if not (purpose := self._report.text.purpose.strip()):
            return Paragraph("plain", "The examiner has not stated the question.")
        ending = f" […] (The rest is in {self._sections['instructions']}.)"
        return Paragraph("written", clipped(purpose, self._room.each + 1, _INDENTED, ending))

    def _opinion(self) -> Paragraph:
        if not (opinion := self._report.text.opinion.strip()):
            return Paragraph("plain", "The examiner has given no opinion in this report.")
        ending = f" […] (This is only the beginning. The whole is in {self._sections['opinion']}.)"
        return Paragraph("written", clipped(opinion, self._room.opinion, _INDENTED, ending))

    def _events(self) -> Iterator[Paragraph]:
        report, room = self._report, self._room
        parts = report.told[: min(room.incidents, room.findings)]
        if not parts:
            yield Paragraph("plain", outcome.found(report))
            for finding in outcome.leading(report)[: room.findings]:
                yield from self._finding(finding)
            for line in list(outcome.traffic(report))[: room.incidents]:
                yield self._short("item", line)
            return
        by_id = {it.id: it for it in report.analysis.findings}
        confirmed = [sum(by_id[id].is_confirmed for id in it.told) for it in parts]
        # Each incident that is told gets a finding, and then the confirmed ones come first.
        firsts = list(shares([max(it, 1) for it in confirmed], room.findings))
        wanted = [len(it.told) - first for it, first in zip(parts, firsts, strict=True)]
        others = shares(wanted, room.findings - sum(firsts))
        for part, first, other in zip(parts, firsts, others, strict=True):
            yield from self._incident(part, by_id, first + other)
        rest = ""
        if more := report.incident_count - len(parts):
            where = self._sections["incidents"].capitalised
            rest = f"{where} has {counted(more, 'more incident')}. "
        yield Paragraph("plain", rest + outcome.reviewed(report))

    def _incident(
        self, part: IncidentPart, by_id: dict[str, Finding], most: int
    ) -> Iterator[Paragraph]:
        id, story = part.incident.id, part.story(self._report.analysis.findings, most)
        told = [by_id[it.source] for it in story.happenings if it.source in by_id]
        yield self._short("incident", story.title, f"Incident {id}:", id)
        for finding in sorted(told, key=lambda it: not it.is_confirmed):
            yield from self._finding(finding)
        if story.untold:
            where, more = self._sections["incidents"], counted(story.untold, "more finding")
            shown = {it.kind for it in told}
            kinds = listed((KIND_NAMES[it] for it in part.kinds if it not in shown), 5)
            among = f", including {kinds}" * bool(kinds)
            yield Paragraph("item", f"The incident has {more} ({where}){among}.")
        if part.facts:
            own = [it for it in self._report.analysis.findings if it.id in part.told]
            was_read = bool(self._report.content_sources)
            for question, answer in answers(part.incident, part.facts, own, was_read):
                yield self._short("plain", answer, f"{question}:", part.incident.id)

    def _finding(self, finding: Finding) -> Iterator[Paragraph]:
        time = source_time(finding.first, finding.first_written)
        standing = f"{finding.strength} strength" + ", not reviewed" * (not finding.verdict)
        text = f"({'; '.join(filter(None, (standing, time)))}) {finding.statement}"
        yield self._short("item", text, f"{finding.id} {KIND_NAMES[finding.kind]}", finding.id)
        if finding.verdict_text:
            most = max(self._room.each, 2)  # the note begins on the first line
            yield Paragraph("verdict", clipped(finding.verdict_text, most, _INDENTED, " […]"))

    def _dismissed(self) -> Iterator[Paragraph]:
        gone = [it for it in self._report.analysis.findings if it.is_dismissed]
        for it in (shown := gone[: self._room.dismissed]):
            note = it.verdict and it.verdict.note
            text = f"Note: “{note}”" if note else "The examiner gave no note."
            yield self._short("plain", text, f"The examiner dismissed {it.id}.", it.id)
        if more := self._report.decided("dismissed") - len(shown):
            dismissed = counted(more, "more dismissed finding" if shown else "dismissed finding")
            yield Paragraph("plain", f"For {dismissed}, see {self._sections['findings']}.")

    def _basis(self) -> Iterator[Paragraph]:
        report, named = self._report, self._sections
        yield Paragraph("plain", " ".join(synopsis.in_brief(report)))
        limits = [*synopsis.blind_spots(report), *synopsis.not_judged(report)]
        if limits := limits[: self._room.limits]:
            yield self._short("plain", " ".join(limits))
        if self._room.error_rates:
            of_rules = list(error_in_brief(report.rules)) * report.rules_had_input
            if rates := [*of_rules, *synopsis.model_errors(report)]:
                yield Paragraph("plain", " ".join(rates))
        yield Paragraph(
            "plain",
            "A finding of fids is an indication that can be wrong, and shows neither intent nor "
            f"identity. {named['method'].capitalised} gives the error rates, "
            f"{named['limitations']} all the limits, and {named['glossary']} explains the terms.",
        )
