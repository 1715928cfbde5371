"""Executable downloads: a program or a script that came over HTTP, FTP or bare TCP, or by mail."""

from dataclasses import replace

from forensic_ids.detectors.clients import (
    BY_ADDRESS,
    DOMAINS,
    FALSE_HOST,
    NO_AGENT,
    POSING,
    THROWAWAY,
    UNTIED_HOST,
    URL,
    USUAL_HTTP_PORTS,
    add_clients,
    best_first,
    domain_details,
    far_end,
    holds,
)
from forensic_ids.detectors.detector import Detector, Scene
from forensic_ids.detectors.programs import (
    CLAIMED_PROGRAM,
    HARMLESS_NAME,
    HELD_CODE,
    PROGRAM_NAME,
    PROGRAM_TYPES,
    SCRIPT_NAME,
)
from forensic_ids.detectors.signs import Points, Sign, Weighed, weigh
from forensic_ids.detectors.sql import PLACED, distinct_values, matches
from forensic_ids.findings.events import Event, Parties, details, limits, noted
from forensic_ids.findings.records import Technique
from forensic_ids.wording import counted, in_quotes, listed

_BY_NAME = "a file that is named or declared as a program"
_TYPES = tuple(PROGRAM_TYPES)
_NAME_IN_URL = r"nullif(regexp_extract(split_part({}, '?', 1), '[^/]*$'), '')"
_NAMED, _DECLARED = matches("name", PROGRAM_NAME), matches("claimed_type", CLAIMED_PROGRAM)
_SCRIPT = f"""type = 'text/plain' AND ({matches("name", SCRIPT_NAME)}
    OR protocol = 'smtp' AND {matches("name", "[.]jse?$")})"""
_FILE = f"""holds NOTNULL OR type IN {_TYPES} OR {_SCRIPT}
    OR type IS NULL AND ({_NAMED} OR {_DECLARED}) AND NOT contains(concat(claimed_type), 'html')"""
_IS_PAGE = matches("concat(response_type, response_content)", "html|image|json|xml|javascript")
_REPLY = f"""response_content IN {_TYPES} OR status = 200 AND method = 'GET' AND (
    {matches("response_type", CLAIMED_PROGRAM)}
    OR {matches("split_part(uri, '?', 1)", PROGRAM_NAME)}
    AND NOT {_IS_PAGE})"""
_FETCH = f"command = 'RETR' AND reply < 300 AND {matches('path', PROGRAM_NAME)}"

# A log of requests or commands stands in where no file of that transfer is on record.
_ROWS = f"""
WITH offered AS (
    FROM (
        SELECT * REPLACE (coalesce(name, {_NAME_IN_URL.format("uri")}) AS name) FROM files_requested
    )
    WHERE (protocol IN ('smtp', 'ftp', 'tcp')
            OR protocol = 'http' AND direction IS DISTINCT FROM 'upload')
        AND ({_FILE}) AND (coalesce(status, 0) < 300 OR holds NOTNULL OR type IN {_TYPES})
    UNION ALL BY NAME
    SELECT *, 'http' AS protocol, response_content AS type, response_type AS claimed_type,
        {_NAME_IN_URL.format("uri")} AS name, response_bytes AS seen_bytes,
        agent_kind(user_agent) AS agent,
        {URL} AS url
    FROM http_seen
    ANTI JOIN (SELECT src, dst FROM files_seen WHERE protocol = 'http') USING (src, dst)
    WHERE {_REPLY}
    UNION ALL BY NAME
    SELECT said, id, exhibit, t, src, dst, dport, 'ftp' AS protocol, path AS url,
        {_NAME_IN_URL.format("path")} AS name
    FROM ftp_seen ANTI JOIN (SELECT src, dst FROM files_seen WHERE type NOTNULL) USING (src, dst)
    WHERE {_FETCH}
), program AS (
    SELECT *, coalesce(holds, if(type IN {_TYPES}, type, '')) AS sort,
        {BY_ADDRESS} AS by_address, protocol = 'smtp' AS is_mailed
    FROM past_proxy(offered)
    WHERE CASE WHEN protocol = 'smtp' THEN true WHEN direction = 'upload' THEN standing = 'inside'
        ELSE way <> 'inbound' OR protocol = 'ftp' AND direction IS NULL END
        AND {PLACED}
)
SELECT *, ({UNTIED_HOST.test} AND (agent IS DISTINCT FROM 'browser' OR {POSING.test})) IS true
        AS is_belied,
    standing IN ('well known', 'claims well known') AND NOT (false_claim OR is_belied) AS is_reputed
FROM with_client(program)"""

_LESS_KNOWN = "NOT is_reputed AND NOT is_mailed"
_IS_BINARY = "prefix(sort, 'application/')"
_VERSION = r"\d[._]\d+[._-]"
_DISGUISED = f"""NOT is_reputed AND sort NOT IN ('', 'macros') AND (
    {matches("name", HARMLESS_NAME)} OR {matches("claimed_type", "^(image|audio|video)/")}
    OR {_IS_BINARY}
        AND ({matches("claimed_type", "^text/(html|css)")} OR {matches("name", "[.](txt|html?)$")}))
"""
_SIGNS = (
    Sign(4, "a program or a script, by its content", "sort <> ''", weak=True),
    Sign(3, "a program or a script, by its name or declared type alone", "sort = ''", weak=True),
    Sign(
        1,
        "a program's name, and a declared type or text to match",
        f"sort = '' AND ({_NAMED} AND {_DECLARED} OR {_SCRIPT})",
        weak=True,
    ),
    Sign(
        2,
        "declared as a program, but of no known content, as if it were encrypted",
        f"{_LESS_KNOWN} AND typed AND complete AND type IS NULL AND {_DECLARED}",
    ),
    Sign(2, "an attachment to a message", "is_mailed"),
    Sign(2, "a TCP connection of no known protocol", "protocol = 'tcp'"),
    Sign(
        2,
        "a server with a little-known name or none",
        "standing IN ('obscure', 'unnamed') AND NOT is_mailed",
    ),
    Sign(1, "a server on shared hosting", "standing = 'shared hosting' AND NOT is_mailed"),
    THROWAWAY,
    FALSE_HOST,
    replace(UNTIED_HOST, test="is_belied"),
    Sign(1, "a bare address as the host", "by_address AND standing <> 'inside'"),
    Sign(
        2,
        "an inside server that was reached by FTP, or by its bare address",
        "standing = 'inside' AND (by_address OR protocol = 'ftp')",
    ),
    Sign(
        1,
        "a port that is not usual for HTTP",
        f"protocol = 'http' AND NOT is_proxied AND dport NOT IN {USUAL_HTTP_PORTS}",
    ),
    Sign(3, "declared as text or a picture, or named as a document or a picture", _DISGUISED),
    Sign(
        1,
        "a name that is not a program's",
        f"""{_LESS_KNOWN} AND type = 'application/x-dosexec' AND NOT {_NAMED}
            AND agent IS DISTINCT FROM 'updater'""",
    ),
    Sign(
        -2,
        "named as a release, with a version number, on a server that has a domain",
        f"""{_LESS_KNOWN} AND {_NAMED} AND {matches("name", _VERSION)} AND domain NOTNULL
            AND NOT by_address AND name_use(site) IS NULL""",
    ),
    Sign(2, "a program encoded as text", "NOT is_reputed AND sort = 'an encoded program'"),
    Sign(
        2,
        "fetched by a Windows script or system tool, or with a malformed user agent",
        f"{_LESS_KNOWN} AND agent IN ('script host', 'malformed', 'meaningless')",
    ),
    Sign(
        1,
        "fetched by a tool, or with no user agent on record",
        f"{_LESS_KNOWN} AND (agent = 'tool' OR {NO_AGENT})",
    ),
    replace(POSING, points=2, test=f"{_LESS_KNOWN} AND {POSING.test}"),
    Sign(-2, "fetched by an updater", "agent = 'updater' AND NOT is_reputed"),
    Sign(
        -1,
        "fetched by a program that gives its own name",
        "agent IN ('app', 'product') AND NOT is_reputed",
    ),
)
_FACTS = f"""
    if(count(sha256) = count(*), count(DISTINCT sha256),
        count(DISTINCT coalesce(nullif(concat(url, name), ''), said::VARCHAR))),
    {distinct_values("sort")}, {distinct_values("protocol")},
    {distinct_values("coalesce(is_mailed OR direction = 'upload', false)")},
    {distinct_values(f"coalesce({_DISGUISED}, false)")}, bool_and(is_proxied),
    bool_and(is_reputed AND NOT is_mailed), count(*) FILTER (NOT complete), {DOMAINS},
    {best_first("(name, coalesce(type, claimed_type), size, url, sha256)")}"""
_WAYS = {"http": "HTTP", "ftp": "FTP", "smtp": "mail", "tcp": "a bare TCP connection"}

_File = tuple[str | None, str | None, int | None, str | None, str | None]


class ExecutableDownload(Detector, frozen=True):
    name, sought = "Executable download", "downloads of programs"
    stage = "download"
    explains = False

    points: Points = (4, 6, 9)

    def find(self, scene: Scene) -> list[Event]:
        store = scene.store
        if not any(
            holds(store, *it) for it in (("files", _FILE), ("http", _REPLY), ("ftp", _FETCH))
        ):
            return []
        add_clients(store)
        found = weigh(store, _ROWS, _SIGNS, self.points, ("dst",), _FACTS)
        return [_download(weighed, *values) for weighed, values in found]


def _described(name: str | None, kind: str | None, size: int | None) -> str:
    return ", ".join(filter(None, (name, kind, counted(size, "byte") if size else None)))


def _in_words(count: int, sorts: list[str], name: str | None) -> str:
    kinds = list(dict.fromkeys({**PROGRAM_TYPES, **HELD_CODE}.get(it, _BY_NAME) for it in sorts))
    if count == 1:
        return kinds[-1] + (f" (file name {in_quotes(name)})" if name else "")
    article, _, noun = kinds[0].partition(" ")
    if len(kinds) == 1 and sorts[0] in PROGRAM_TYPES and article in ("a", "an"):
        return counted(count, noun, noun + ("es" if noun.endswith("s") else "s"))
    if _BY_NAME in kinds:
        return f"{count:,} files whose names, declared types or content are those of programs"
    return f"{count:,} files that hold programs or scripts"


def _download(
    weighed: Weighed,
    count: int,
    sorts: list[str],
    protocols: list[str],
    pushed: list[bool],
    disguised: list[bool],
    proxied: bool,
    reputed: bool,
    incomplete: int,
    domains: list[list[str] | None],
    files: list[_File],
) -> Event:
    names, types, sizes, urls, digests = zip(*files, strict=True)
    what, ways = _in_words(count, sorts, names[0]), listed(_WAYS[it] for it in protocols)
    verb, link = ("sent", "to") if all(pushed) else ("downloaded", "from")
    if len(pushed) > 1:
        verb, link = "exchanged", "with"
    ending = "" if protocols == ["http"] else f" by {ways}"
    if any(disguised):
        which = "" if all(disguised) else "at least once "
        ending += f", {which}under a false name or type, such as that of a picture or a text"

    def headline(who: Parties) -> str:
        return f"{who.source} {verb} {what} {link} {far_end(who, proxied)}{ending}."

    remarks = [*weighed.remarks("file"), "The traffic does not show whether a file was run."]
    if incomplete:
        remarks.append(f"The evidence may hold only part of {counted(incomplete, 'transfer')}.")
    return Event(
        weighed.number,
        headline,
        [weighed.measurement, noted("Files", count)],
        [
            "Software that a user or an administrator chose to install.",
            "An update, from the maker's own server or from a mirror.",
        ],
        "bytes",
        Technique("T1105", "Ingress Tool Transfer"),
        weighed.limits + limits((reputed, "low", "The server bears a well-known name.")),
        remarks,
        details=domain_details(domains)
        + details(
            ("File names", "texts", names),
            ("Name, type and size", "texts", map(_described, names, types, sizes)),
            ("URLs", "urls", urls),
            ("SHA-256", "digests", digests),
        ),
        relayed=proxied,
    )
