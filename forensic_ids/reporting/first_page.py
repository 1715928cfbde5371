"""Page one: the question, the examiner's opinion and the incidents. It fits by saying less."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

from forensic_ids.casework.incident_answers import answers
from forensic_ids.detectors.catalogue import KIND_NAMES
from forensic_ids.findings.records import Finding
from forensic_ids.grouping import grouped
from forensic_ids.reporting import outcome, synopsis
from forensic_ids.reporting.incidents import IncidentPart
from forensic_ids.reporting.measuring import clipped, lines
from forensic_ids.reporting.model import Report
from forensic_ids.reporting.pseudonyms import LEFT_OUT
from forensic_ids.reporting.rules import error_in_brief
from forensic_ids.reporting.sections import sections
from forensic_ids.wording import counted, id_ranges, listed, source_time

Style = Literal["title", "banner", "heading", "plain", "written", "incident", "item", "verdict"]

# These follow report.css. Heights are in lines of text, and widths in ems.
_HEIGHTS = {"A4": 56.5, "Letter": 52.5}
_MASTHEAD, _LOGO = 5.2, 2.5
_WIDTH, _INDENTED = 50.3, 48.8
_SPACE: dict[Style, float] = {"heading": 0.65, "banner": 0.8, "incident": 0.45}
_USUAL_SPACE = 0.2
_MOST_FINDINGS, _MOST_NAMED = 12, 4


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

    @property
    def height(self) -> float:
        return sum(it.height for it in (*self.masthead, *self.paragraphs))


@dataclass(frozen=True)
class _Room:
    """How many of each thing are told. `opinion` and `each` paragraph are in lines."""

    opinion: int = 4
    each: int = 1
    incidents: int = 1
    findings: int = 1
    answers: int = 0
    dismissed: int = 0
    limits: int = 0
    error_rates: int = 0


def first_page(report: Report, has_logo: bool) -> FirstPage:
    """It begins with the least that can be said, and grants each wish that still fits."""
    height = _HEIGHTS[report.settings.paper] - _MASTHEAD - _LOGO * has_logo
    room, refused = _Room(), set()
    for name, amount in _wishes(report.decided("confirmed")):
        if name not in refused and amount > getattr(room, name):
            wider = replace(room, **{name: amount})
            if _Writer(report, wider).page().height <= height:
                room = wider
            else:
                refused.add(name)
    return _Writer(report, room).page()


def _wishes(confirmed: int) -> Iterator[tuple[str, int]]:
    """The most important first."""

    def up_to(name: str, most: int) -> Iterator[tuple[str, int]]:
        return ((name, it) for it in range(1, most + 1))

    yield from (("each", 2), ("opinion", 8), ("each", 3), ("findings", 2), ("opinion", 12))
    yield from (("limits", 1), *up_to("incidents", 5))
    yield from (*up_to("findings", min(confirmed, _MOST_FINDINGS)), ("each", 4))
    yield from (*up_to("answers", 5), ("dismissed", 1), ("opinion", 18), ("opinion", 30))
    yield from (*up_to("findings", 6), ("each", 5), *up_to("answers", 15), ("limits", 2))
    yield from (*up_to("findings", _MOST_FINDINGS), *up_to("dismissed", 5), ("each", 6))
    yield from (("limits", 4), ("error_rates", 1), *up_to("answers", 25))


def _turns(parts: Sequence[IncidentPart], by_id: dict[str, Finding]) -> list[int]:
    """Which incident tells its next finding. They take turns, with the confirmed ones first."""
    turns = []
    for place, part in enumerate(parts):
        confirmed = sum(by_id[id].is_confirmed for id in part.told)
        for at in range(len(part.told)):
            # An incident's first finding comes before the unconfirmed ones of any other.
            turns.append((at >= confirmed, at if at < confirmed else bool(at), place))
    return [place for *_, place in sorted(turns)]


def _name(it: Finding) -> str:
    if it.title and it.title != LEFT_OUT:
        return f"the examiner’s “{it.title}”"
    return KIND_NAMES[it.kind]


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
            *self._indicators(),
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
        if not report.told:
            yield Paragraph("plain", outcome.found(report))
            yield from self._findings(outcome.leading(report)[: room.findings])
            for line in list(outcome.traffic(report))[: room.answers]:
                yield self._short("plain", line)
            return
        by_id = {it.id: it for it in report.analysis.findings}
        shares = Counter(_turns(report.told, by_id)[: room.findings])
        parts, left = report.told[: max(len(shares), room.incidents)], room.answers
        confirmed = 0
        for place, part in enumerate(parts):
            paragraphs = list(self._incident(part, by_id, shares[place]))
            confirmed += sum(
                by_id[it.anchor].is_confirmed for it in paragraphs if it.anchor in by_id
            )
            yield from paragraphs
            for question, answer in self._answers(part, by_id)[: left if shares[place] else 0]:
                left -= 1
                yield self._short("plain", answer, f"{question}:", part.incident.id)
        rest = ""
        if more := report.incident_count - len(parts):
            rest = f"For {counted(more, 'more incident')}, see {self._sections['incidents']}. "
        yield Paragraph(
            "incident", rest + outcome.reviewed(report) + self._untold(confirmed, by_id)
        )

    def _untold(self, told_here: int, by_id: dict[str, Finding]) -> str:
        """How many confirmed findings the page has no room for, and where they are."""
        confirmed = self._report.decided("confirmed")
        if told_here == confirmed:
            return ""
        in_stories = sum(by_id[id].is_confirmed for part in self._report.told for id in part.told)
        where = f"{self._sections['incidents']} tells"
        if in_stories < confirmed:
            where += f" {counted(in_stories)}, and the attached list of findings has"
        return (
            f" This page tells only {counted(told_here)} of the {counted(confirmed)} confirmed "
            f"findings; {where} them all."
        )

    def _incident(
        self, part: IncidentPart, by_id: dict[str, Finding], most: int
    ) -> Iterator[Paragraph]:
        """With no room for a finding, it is one line that names them."""
        id, story = part.incident.id, part.story(self._report.analysis.findings, most)
        told = [by_id[it.source] for it in story.happenings if it.source in by_id]
        others = [by_id[it] for it in part.told if by_id[it] not in told]
        others.sort(key=lambda it: not it.is_confirmed)
        kinds = list(Counter(map(_name, others)).items())[:_MOST_NAMED]
        names = listed(name + f" ({count})" * (count > 1) for name, count in kinds)
        is_all = sum(count for _, count in kinds) == story.untold
        named = f"{':' if is_all else ', including'} {names}" * bool(kinds)
        untold = counted(story.untold, "more finding" if told else "finding")
        rest = f"It has {untold} (see {self._sections['incidents']}){named}."
        yield self._short("incident", story.title + f". {rest}" * (not told), f"Incident {id}:", id)
        yield from self._findings(sorted(told, key=lambda it: not it.is_confirmed))
        if told and story.untold:
            yield self._short("item", rest)

    def _answers(self, part: IncidentPart, by_id: dict[str, Finding]) -> list[tuple[str, str]]:
        own = [it for it in by_id.values() if it.id in part.told]
        was_read = bool(self._report.content_sources)
        return list(answers(part.incident, part.facts, own, was_read)) if part.facts else []

    def _findings(self, findings: Sequence[Finding]) -> Iterator[Paragraph]:
        """Neighbours that were confirmed with one note share it."""
        for text, group in groupby(findings, lambda it: it.verdict_text):
            alike = list(group)
            yield from map(self._finding, alike)
            if text and alike[1:]:
                ids = listed(it.id for it in alike)
                yield self._verdict(f"For each of {ids}: {text}")
            elif text:
                yield self._verdict(text)

    def _finding(self, it: Finding) -> Paragraph:
        time = source_time(it.first, it.first_written)
        standing = f"{it.strength} strength" + ", not reviewed" * (not it.verdict)
        said = f"From the records: {it.named_headline}" if it.title == LEFT_OUT else it.statement
        text = f"({'; '.join(filter(None, (standing, time)))}) {said}"
        return self._short("item", text, f"{it.id} {KIND_NAMES[it.kind]}", it.id)

    def _verdict(self, text: str) -> Paragraph:
        most = max(self._room.each, 2)  # the note begins on the first line
        return Paragraph("verdict", clipped(text, most, _INDENTED, " […]"))

    def _indicators(self) -> Iterator[Paragraph]:
        if sought := outcome.sought(self._report):
            yield Paragraph("plain", f"{sought} ({self._sections['indicators']}).")

    def _dismissed(self) -> Iterator[Paragraph]:
        """Those that were dismissed with one note share it."""
        findings = self._report.analysis.findings
        by_note = grouped(
            (it.verdict and it.verdict.note, it) for it in findings if it.is_dismissed
        )
        shown = 0
        for note, alike in list(by_note.items())[: self._room.dismissed]:
            shown += len(alike)
            kinds = listed(dict.fromkeys(KIND_NAMES[it.kind] for it in alike), _MOST_NAMED)
            text = f"Note: “{note}”" if note else "The examiner gave no note."
            lead = f"The examiner dismissed {id_ranges((it.id for it in alike), _MOST_NAMED)}"
            yield self._short("plain", f"({kinds}). {text}", lead, alike[0].id)
        if more := self._report.decided("dismissed") - shown:
            dismissed = counted(more, "more dismissed finding" if shown else "dismissed finding")
            yield Paragraph("plain", f"For {dismissed}, see {self._sections['findings']}.")

    def _basis(self) -> Iterator[Paragraph]:
        report, named = self._report, self._sections
        yield Paragraph("plain", " ".join(synopsis.in_brief(report)))
        limits = [*synopsis.unset_clocks(report), *synopsis.blind_spots(report)]
        limits += synopsis.not_judged(report)
        yield from (self._short("plain", it) for it in limits[: self._room.limits])
        if self._room.error_rates:
            of_rules = list(error_in_brief(report.rules)) * report.rules_had_input
            if rates := [*of_rules, *synopsis.model_errors(report)]:
                yield Paragraph("plain", " ".join(rates))
        yield Paragraph(
            "plain",
            "A finding of fids is an indication that can be wrong, and shows neither intent nor "
            f"identity. {named['method'].capitalised} gives the method and any error rates, "
            f"{named['limitations']} all the limits, and {named['glossary']} explains the terms.",
        )
