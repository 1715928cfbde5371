"""The inside hosts of the latest analysis, and the story of one host, domain, user or file."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

from forensic_ids.casework.analysis import Analysis, how_to_analyse
from forensic_ids.casework.artifacts.content import CONTENT
from forensic_ids.casework.artifacts.findings import MEMBERS
from forensic_ids.casework.querying import VIEWS, Views
from forensic_ids.casework.selection import incidents_with
from forensic_ids.casework.subjects import by_name, concerning, machines_named
from forensic_ids.database import sql_list
from forensic_ids.errors import NotPossibleError, UsageError
from forensic_ids.findings.document import Incident
from forensic_ids.findings.records import Finding
from forensic_ids.traffic.activity import Section, activity
from forensic_ids.traffic.content_records import Content, Host
from forensic_ids.traffic.content_views import hosts_in
from forensic_ids.traffic.sought import Sought, Tenure, as_stored, by_address
from forensic_ids.traffic.store import Store


@dataclass(frozen=True)
class HostList:
    hosts: list[Host]
    content: Content


@dataclass(frozen=True)
class HostStory:
    """`hosts` are the inside hosts that were meant, or from which the user logged in.

    An outside host has only its `addresses`, and a domain or a file has neither.
    """

    hosts: list[Host]
    addresses: list[Tenure]
    activity: list[Section]
    findings: list[Finding]
    content: Content
    subject: str
    incidents: list[Incident]

    @property
    def is_empty(self) -> bool:
        return not (self.hosts or self.activity or self.findings)


def list_hosts(analysis: Analysis) -> HostList:
    content = _content(analysis)
    with Views(analysis, ["hosts", "sightings"]).store() as store:
        return HostList(hosts_in(store), content)


def host_story(analysis: Analysis, named: str) -> HostStory:
    """By an address, a machine's name or MAC, or a name that was looked up for an address."""
    content, wanted = _content(analysis), as_stored(named)
    with _store(analysis) as store:
        sought = by_address(wanted) or Sought(
            machines_named(store, wanted) or _looked_up(store, wanted)
        )
        story = _story(analysis, store, wanted, sought, content)
    if story.is_empty:
        raise UsageError(
            f"The questioned evidence shows no host by the address or name {named}. "
            "`fids hosts` lists those inside, and `fids explain` also takes a domain or a user."
        )
    return story


def story_of(analysis: Analysis, named: str) -> HostStory:
    """Of an address, or of all that a name stands for: a machine, a user, a domain or a file."""
    content, wanted = _content(analysis), as_stored(named)
    with _store(analysis) as store:
        sought = by_address(wanted) or by_name(store, wanted)
        return _story(analysis, store, wanted, sought, content)


def _store(analysis: Analysis) -> AbstractContextManager[Store]:
    return Views(analysis, VIEWS).store(analysis.files.path(MEMBERS))


def _story(
    analysis: Analysis, store: Store, subject: str, sought: Sought, content: Content
) -> HostStory:
    if sought.network:
        raise UsageError(
            f"{sought.network} is a network. Name one address, or use "
            f"`fids findings --host {sought.network}`, or in_network in `fids query`."
        )
    used = [it for (it,) in store.rows(_hosts_used(sought))] if sought.user else []
    hosts = hosts_in(store, [*(it.ip for it in sought.tenures), *used])
    sections, document = activity(store, sought), analysis.document
    questioned = [it for it in document.findings if not it.in_reference]
    findings = concerning(analysis, store, sought, questioned)
    incidents = incidents_with(document.incidents, findings)
    return HostStory(hosts, sought.tenures, sections, findings, content, subject, incidents)


def _hosts_used(sought: Sought) -> str:
    return f"SELECT ip FROM sightings WHERE what = 'user' AND {sought.as_user('value')[0]}"


def _content(analysis: Analysis) -> Content:
    if content := analysis.files.optional(CONTENT):
        return content
    if Views(analysis, VIEWS).lacking():
        raise NotPossibleError(
            "The latest analysis was made by an earlier release, and lists no hosts or names. "
            f"{how_to_analyse(analysis.workspace)}"
        )
    raise NotPossibleError(
        "No questioned exhibit gives addresses, so there are no hosts or names to search. "
        "`fids evidence list` shows the exhibits, and `fids analyze --details` their roles."
    )


def _looked_up(store: Store, wanted: str) -> list[Tenure]:
    found = store.rows(f"""
        SELECT DISTINCT dst_ip FROM connections
        WHERE {sql_list([wanted])}[1] IN (name, claimed_name) ORDER BY dst_ip""")
    return [Tenure(ip) for (ip,) in found]
