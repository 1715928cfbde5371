"""`fids explain`, which tells from the look of its argument what is meant."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from forensic_ids.arguments import record_named
from forensic_ids.cli.common import MOST_ROWS, Outcome, all_option, command
from forensic_ids.errors import NotPossibleError, UsageError

if TYPE_CHECKING:
    from forensic_ids.api.case import Case


@command(
    "explain",
    example="""fids explain I001
fids explain F003
fids explain E001:607
fids explain 203.0.113.7
fids explain example.com""",
)
@click.argument("subject", metavar="INCIDENT|FINDING|EXHIBIT:NUMBER|ADDRESS|NAME")
@all_option
def explain(case: "Case", subject: str, everything: bool) -> Outcome:
    """Tell all that the case shows of an incident, a finding, a packet, an address or a name.

    Any packet of a capture or line of a log is named like E001:607, or by its number alone if
    the case has one exhibit. A name can be a machine's, a user's, a domain with its subdomains, or
    a file's name or hash. Defanged text is accepted.
    """
    subject, most = subject.strip(), None if everything else MOST_ROWS
    if re.fullmatch(r"[Ii]\d+", subject):
        return _incident(case, subject, most)
    if re.fullmatch(r"[Ff]\d{1,9}", subject):
        return _finding(case, subject)
    if re.fullmatch(r"[0-9]{1,18}", subject) and len(held := case.exhibits()) == 1:
        subject = f"{held[0].id}:{subject}"
    if record_named(subject):
        return _record(case, subject, most)
    return _named(case, subject, most)


def _incident(case: "Case", id: str, most: int | None) -> Outcome:
    from forensic_ids.cli.explained_incident import show_incident

    told = case.explain_incident(id)
    beside = {name: it for name, it in vars(told).items() if name not in ("incident", "findings")}
    return Outcome(vars(told.incident) | beside, lambda: show_incident(told, most))


def _finding(case: "Case", id: str) -> Outcome:
    from forensic_ids.cli.finding_views import show_finding
    from forensic_ids.findings.records import without_stand_in_dates

    told = case.explain_finding(id)
    beside = {name: it for name, it in vars(told).items() if name != "finding"}
    return Outcome(vars(without_stand_in_dates(told.finding)) | beside, lambda: show_finding(told))


def _record(case: "Case", name: str, most: int | None) -> Outcome:
    with _without_scikit_learn():
        story = case.explain_flow(name)
    from forensic_ids.cli.flow_view import show_flow  # only now, so that hashing begins sooner

    findings = case.findings_among(story.findings) if story.findings else []
    return Outcome(story, lambda: show_flow(story, findings, most))


@contextmanager
def _without_scikit_learn() -> Iterator[None]:
    """XGBoost imports it if it can, which takes half a second, and SHAP values do not need it.

    XGBoost then lacks its estimator classes for good, so the Python API must not do this.
    """
    sys.modules.setdefault("sklearn", None)  # type: ignore[arg-type]
    try:
        yield
    finally:
        if sys.modules["sklearn"] is None:
            del sys.modules["sklearn"]


def _named(case: "Case", name: str, most: int | None) -> Outcome:
    from forensic_ids.cli.host_views import show_story

    try:
        story = case.explain(name)
    except NotPossibleError as error:
        _refuse_a_slip(name, str(error))
        raise
    if story.is_empty:
        lacking = f"The questioned evidence shows no machine, user, domain or file called {name}."
        _refuse_a_slip(story.subject, lacking)
    return Outcome(story, lambda: show_story(story, most))


def _refuse_a_slip(name: str, why_not_found: str) -> None:
    """A name that gave nothing, and has the form of no address, domain or hash, may be mistyped."""
    if re.fullmatch(r"(?i)[CE]\d{3,}(\.\d+)?", name):
        exhibit = name.upper()
        raise UsageError(
            f"Name one packet or line, as in E001:42, or run `fids evidence show {exhibit}`."
        )
    if not re.search(r"[.:\\@]|\w{32}", name):
        raise UsageError(
            f"{why_not_found} You can also name an incident (I001), a finding (F003), a packet or "
            "line (E001:42), or an address."
        )
