"""From the report model to HTML."""

import base64
import hashlib
import re
from collections.abc import Callable, Mapping
from typing import Any

import jinja2
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup

from forensic_ids import wording
from forensic_ids.audit.signatures import ATTACHMENT_ELEMENT, CHECKPOINT_OPENING
from forensic_ids.detectors.catalogue import KIND_NAMES
from forensic_ids.documents import to_json
from forensic_ids.errors import UsageError
from forensic_ids.findings.records import OF_THE_RULES, Finding
from forensic_ids.findings.story import ONLY_SEQUENCE, talker_sentence
from forensic_ids.flows.catalogue import describe
from forensic_ids.flows.protocols import protocol_name
from forensic_ids.grouping import grouped
from forensic_ids.ledger.signing import Envelope
from forensic_ids.model.explanation.records import SHAP_UNIT, CaseStudy
from forensic_ids.reporting import collections, content, outcome, sentences, synopsis
from forensic_ids.reporting.content import given
from forensic_ids.reporting.custody import custody_table
from forensic_ids.reporting.evidence import evidence_items, for_a_reader
from forensic_ids.reporting.first_page import first_page
from forensic_ids.reporting.incidents import dismissed, leading_events
from forensic_ids.reporting.model import Report
from forensic_ids.reporting.page_limit import spare
from forensic_ids.reporting.records.saying import OUTCOMES, protocol_title
from forensic_ids.reporting.room import shortened
from forensic_ids.reporting.rules import error_in_brief, settings_caution
from forensic_ids.reporting.runs import why_repeated
from forensic_ids.reporting.screen import screen_only, without_loose_links
from forensic_ids.reporting.sections import sections
from forensic_ids.reporting.timeline import case_timeline, incident_timeline
from forensic_ids.resources import REPORT_TEMPLATES
from forensic_ids.study import sentences as study_sentences

_FILTERS = (
    *(wording.decimal, wording.interval, wording.moment, wording.percent, wording.ranges),
    *(
        wording.sentence,
        wording.id_ranges,
        wording.size,
        wording.quoted,
        wording.account,
        protocol_name,
        shortened,
        for_a_reader,
        describe,
    ),
    *(wording.source_time, protocol_title, screen_only, spare),
)
_TIMELINE_ROWS = 30


def render_html(
    report: Report, logo: str | None, checkpoint: str, templates: Mapping[str, str]
) -> str:
    """`templates` replace the shipped ones of the same name, and can extend `default/NAME`."""
    from forensic_ids.reporting.figures import diagram, explanations, traffic

    shipped = jinja2.FileSystemLoader(REPORT_TEMPLATES)
    loaders = [jinja2.DictLoader(templates), shipped, jinja2.PrefixLoader({"default": shipped})]
    environment = SandboxedEnvironment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        {function.__name__: function for function in (*_FILTERS, contrasting)},
        count=wording.counted,
        listing=wording.listed,
        kind_name=KIND_NAMES.get,
        talker_sentence=talker_sentence,
        reasons=sentences.reasons,
    )
    environment.tests.update(
        blank=lambda text: not text.strip(), general=lambda note: note.startswith(OF_THE_RULES)
    )
    drawings: list[Callable[..., object]] = [
        *(explanations.waterfall, explanations.importance, explanations.beeswarm),
        *(explanations.recall, traffic.timeline, traffic.activity),
        *(traffic.finding_plot, diagram.diagram),
    ]
    if report.study:  # its figures need SciPy, which is slow to import
        from forensic_ids.reporting.figures import study, study_fidelity

        drawings += [study.curves, study.sample_counts, study_fidelity.dashboard]
        drawings += [
            study_fidelity.distributions,
            study_fidelity.correlations,
            study_fidelity.projections,
        ]
    wordings = (sentences.skipped, sentences.left_out, sentences.judged, sentences.attack_types)
    wordings_of_models = (
        sentences.lineage,
        sentences.cautions,
        sentences.unjudged,
        sentences.unknown_attacks,
    )
    try:
        script = environment.get_template("tables.js").render()
        environment.globals.update(
            report=report,
            sections=sections(report),
            first_page=first_page(report, bool(logo)),
            synopsis=synopsis,
            outcome=outcome,
            error_in_brief=error_in_brief,
            timelines=_timelines,
            case_timeline=case_timeline,
            incident_timeline=incident_timeline,
            OUTCOMES=OUTCOMES,
            by_id={it.id: it for it in report.analysis.findings},
            dismissed=dismissed(report.reviews),
            incident_of={
                id: it.incident.id for it in report.incidents for id in it.incident.findings
            },
            settings_caution=settings_caution,
            ONLY_SEQUENCE=ONLY_SEQUENCE,
            logo=logo,
            ATTACHMENT_ELEMENT=Markup(ATTACHMENT_ELEMENT),
            checkpoint=Markup(checkpoint),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            figures={draw.__name__: draw for draw in drawings},
            collections=collections,
            evidence_items=evidence_items,
            custody_table=custody_table,
            why_repeated=why_repeated,
            content_sentences=content,
            labels={it.ip: it.label for it in report.named_addresses},
            given=given,
            study_sentences=study_sentences,
            sentences={word.__name__: word for word in (*wordings, *wordings_of_models)},
            KIND_NAMES=KIND_NAMES,
            SCENARIOS=sentences.SCENARIOS,
            SHAP_UNIT=SHAP_UNIT,
            BYTE_BASES=sentences.BYTE_BASES,
        )
        return without_loose_links(environment.get_template("report.html").render())
    except jinja2.TemplateError as error:
        if not templates:
            raise
        raise UsageError(
            f"Your templates ({', '.join(templates)}) cannot be used: {error}."
        ) from error


def checkpoint_element(checkpoint: Envelope) -> str:
    """The HTML that carries a checkpoint, and with it the signer's certificate."""
    return f"{CHECKPOINT_OPENING}{to_json(checkpoint).decode()}</script>"


def _visible(value: Any) -> Any:
    if value is None:
        return wording.ABSENT
    return wording.visible(value) if type(value) is str else value


def contrasting(studies: list[CaseStudy]) -> list[CaseStudy]:
    """The three to draw: password guessing, a scan and denial of service, as far as there are."""
    ranked = sorted(studies, key=lambda study: -study.real_rows)
    kinds = (
        next((it for it in ranked if re.search(pattern, it.attack_class, re.I)), None)
        for pattern in ("brute|patator|guess", "scan|recon", "dos|flood")
    )
    return list({it.attack_class: it for it in (*kinds, *ranked) if it}.values())[:3]


def _timelines(findings: list[Finding]) -> list[list[Finding]]:
    """The leading findings on each clock. One exhibit's own clock is never set against another."""
    timed = (it for it in leading_events(findings) if it.first)
    clocks = grouped((it.times == "utc" or it.exhibits[0].evidence, it) for it in timed)
    return [on_clock[:_TIMELINE_ROWS] for on_clock in clocks.values() if on_clock[1:]][:4]
