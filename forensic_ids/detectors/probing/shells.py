"""Web shells: a script that is uploaded and then requested, or that is sent commands."""

from typing import NamedTuple

from forensic_ids.detectors.citing import cite, quotes
from forensic_ids.detectors.detector import Scene
from forensic_ids.detectors.probing import patterns
from forensic_ids.detectors.sql import (
    INSIDE_HOSTS,
    PLACED,
    UNEXPLAINED,
    URI_PATH,
    distinct_values,
    matches,
)
from forensic_ids.findings.events import Event, at_least, details
from forensic_ids.findings.records import Technique
from forensic_ids.flows.attack_text import ANY_COMMAND, DISTINCTIVE_COMMAND, SENT_COMMANDS
from forensic_ids.traffic.store import SECOND, Store
from forensic_ids.wording import counted, listed

_AS_VALUE = r"(=|[;|`]|&&|\$\() *"
_UPLOADED_SCRIPT = r"/uploads?/(.*/)?[^/]+" + patterns.SCRIPT
_FOR_CONTENT = r"/(uploads?|images?|img|media|css|js|fonts|static|te?mp)/"
_PAGE_SCRIPT = r"\.(php\d?|phtml|jspx?|aspx?)$"
_LEAST_POSTS = 6
_LEAST_COMMANDS = 0.3  # of a client's requests to the script; a scanner sends much else


class _Shell(NamedTuple):
    number: int
    client: str
    paths: list[str]
    sites: list[str] | None
    upload: list[int] | None
    named: bool
    requests: int
    commands: int
    posts: int


def shells(scene: Scene, pause: float) -> list[Event]:
    store = scene.store
    if not _has_signs(store):
        return []
    store.run(f"""
        CREATE OR REPLACE TABLE web_request AS
        SELECT said, id, t, src, dst, method, status, response_bytes, uri, {URI_PATH} AS path,
            referrer, user_agent, form_holds,
            lower(coalesce(try(url_decode(path)), path)) AS plain_path
        FROM http_seen WHERE {PLACED} AND uri IS NOT NULL;

        CREATE OR REPLACE TABLE shell_request AS
        {_uploaded(pause)} UNION ALL BY NAME {_commanded()} UNION ALL BY NAME {_posted_to()};
        DROP TABLE web_request""")
    if not store.rows("FROM shell_request LIMIT 1"):
        return []
    store.run("""
        CREATE OR REPLACE TABLE shell_use AS
        SELECT dense_rank() OVER (ORDER BY src, dst) AS event, *
        FROM in_context(shell_request) WHERE standing <> 'well known';
        CREATE OR REPLACE TABLE found AS
        SELECT event, id, said, t FROM shell_use
        UNION SELECT event, upload[3], upload[2], upload[1] FROM shell_use WHERE upload IS NOT NULL
    """)
    rows = store.rows(f"""
        SELECT event, min(ip), list(DISTINCT path ORDER BY path),
            {distinct_values("site")}, min(upload),
            coalesce(bool_or(named), false), count(*) FILTER (upload IS NOT NULL), count(command),
            count(DISTINCT said) FILTER (posted)
        FROM shell_use JOIN host ON host = src GROUP BY event ORDER BY event""")
    return [_event(store, _Shell(*row)) for row in rows]


def _has_signs(store: Store) -> bool:
    """A quick look, which spares most cases the search."""
    return bool(
        store.rows(f"""
            SELECT 1 FROM http WHERE method = 'PUT' OR form_holds IS NOT NULL
                OR method = 'POST' AND {matches("split_part(uri, '?', 1)", _PAGE_SCRIPT)}
                OR {matches(URI_PATH, _UPLOADED_SCRIPT)}
                OR contains(uri, '?') AND {matches(patterns.decoded("uri"), DISTINCTIVE_COMMAND)}
            UNION ALL SELECT 1 FROM files
            WHERE direction = 'upload' AND {matches("name", patterns.SCRIPT)} LIMIT 1""")
    )


def _uploaded(pause: float) -> str:
    """Requests for a script that the server had not served before the upload.

    A Java archive is served as a folder. Where the upload's name is not on record, the script must
    lie in a folder for uploads.
    """
    is_script = matches("name", patterns.SCRIPT)
    return f"""(
        WITH sent AS (
            SELECT src, dst, regexp_replace(name, '\\.war$', '/') AS name, t, said, id FROM (
                SELECT src, dst, lower(name) AS name, t, said, id FROM files_seen
                WHERE protocol = 'http' AND direction = 'upload' AND t IS NOT NULL
                UNION ALL SELECT src, dst, regexp_extract(plain_path, '([^/]*)/?$', 1), t, said, id
                FROM web_request WHERE method = 'PUT' AND coalesce(status < 300, true)
            ) WHERE {is_script}
            UNION ALL SELECT src, dst, '', t, said, id FROM web_request
            WHERE method = 'POST' AND coalesce(status < 400, true) AND dst IN (
                SELECT dst FROM web_request
                WHERE {matches("plain_path", _UPLOADED_SCRIPT)})
                AND dst IN {INSIDE_HOSTS}
        ), served AS (
            SELECT *, min(t) OVER (PARTITION BY dst, plain_path) AS first_served,
                unnest([regexp_extract(plain_path, '[^/]*$'),
                    nullif(regexp_extract(plain_path, '^/([^/]+)', 1), '') || '/',
                    if({matches("plain_path", _UPLOADED_SCRIPT)}, '', NULL)]) AS name
            FROM web_request SEMI JOIN sent USING (dst)
            WHERE method IN ('GET', 'POST') AND coalesce(status < 300 OR status >= 500, true)
                AND NOT suffix(plain_path, '/') OR method = 'GET' AND status = 200
                    AND regexp_full_match(plain_path, '/[^/]+/')
        )
        SELECT r.said, r.id, r.t, r.src, r.dst, path, bool_or(r.name <> '') AS named,
            min_by([s.t, s.said, s.id], (r.name = '', s.t, s.said)) AS upload
        FROM served r ASOF JOIN (SELECT DISTINCT ON (dst, name, t) * FROM sent ORDER BY ALL) s
            ON r.dst = s.dst AND r.name = s.name AND first_served > s.t
        WHERE r.name <> '' OR r.src = s.src AND first_served <= s.t + {round(pause * SECOND)}
        GROUP BY ALL)"""


def _commanded() -> str:
    """Different commands to one script, whose replies differ by more than an echo would."""
    return f"""(
        WITH given AS (
            SELECT *, {matches("query", f"{_AS_VALUE}({DISTINCTIVE_COMMAND})($|[^=])")} AS telling
            FROM (
                SELECT *, {patterns.decoded("regexp_extract(uri, '[?].*')")} AS query
                FROM web_request WHERE status = 200 AND contains(uri, '?')
            ) WHERE {matches("query", f"{_AS_VALUE}({ANY_COMMAND})")}
        ), scripts AS (
            SELECT src, dst, path, count(*) AS commands FROM given GROUP BY ALL
            HAVING bool_or(telling) AND count(DISTINCT query) > 1 AND (count(response_bytes) = 0
                OR count(DISTINCT response_bytes) > 1
                    AND count(DISTINCT response_bytes - length(query)) > 1
                    AND count(DISTINCT response_bytes - length(uri)) > 1)
        )
        SELECT said, id, t, src, dst, path, true AS command FROM given SEMI JOIN (
            SELECT src, dst, path FROM web_request JOIN scripts USING (src, dst, path)
            GROUP BY src, dst, path, commands HAVING commands >= {_LEAST_COMMANDS} * count(*)
        ) USING (src, dst, path))"""


def _posted_to() -> str:
    """POST requests to one script of an inside server, whose replies keep changing in size.

    Either the forms hold commands, or the script has one user who never loads a page that leads to
    it. That user claims to be a browser, or else the script lies among pictures and uploads.
    """
    return f"""(
        WITH posts AS (
            SELECT *, coalesce(form_holds = '{SENT_COMMANDS}', false) AS is_order,
                t - lag(t) OVER (PARTITION BY src, dst, path ORDER BY t, said) AS gap
            FROM web_request {UNEXPLAINED}
            WHERE method = 'POST' AND status = 200 AND dst IN {INSIDE_HOSTS}
        ), scripts AS (
            SELECT src, dst, path, count(*) AS n, count(DISTINCT response_bytes) AS sizes,
                sizes > 1 AND count_if(is_order) >= greatest(2, {_LEAST_COMMANDS} * n)
                    AS is_commanded,
                sizes >= greatest({_LEAST_POSTS}, n / 4) AND median(gap) >= {SECOND}
                    AND max(response_bytes) >= 4 * min(response_bytes)
                    AND {matches("path", _PAGE_SCRIPT)}
                    AND ({matches("path", _FOR_CONTENT)} OR count(referrer) = 0
                        AND bool_and(starts_with(user_agent, 'Mozilla/5.0 ('))) AS is_hidden
            FROM posts GROUP BY src, dst, path
            HAVING is_commanded OR is_hidden AND (dst, path) IN (
                SELECT (dst, path) FROM web_request WHERE method = 'POST'
                GROUP BY dst, path HAVING min(src) = max(src))
        )
        SELECT said, id, t, src, dst, path, if(is_commanded, true, NULL) AS command,
            NOT is_commanded AS posted
        FROM posts JOIN scripts USING (src, dst, path) WHERE is_order OR NOT is_commanded)"""


def _event(store: Store, shell: _Shell) -> Event:
    deeds, remarks = [], []
    if shell.upload:
        t, first, _ = shell.upload
        times = counted(shell.requests, "request")
        deeds.append(
            f"made {times} for a script that had been uploaded"
            if shell.named
            else f"posted data, then made {times} for a script in a folder for uploads"
        )
        remarks.append(
            f"The {'upload' if shell.named else 'POST request'} is {cite(store, first, t)}. The "
            "records do not show the script being served before it."
        )
    if shell.commands:
        deeds.append(
            f"sent {counted(shell.commands, 'request')} with command-like text to a script"
        )
        remarks.append("The server answered each of those requests with the status 200 (OK).")
    if shell.posts and not deeds:
        posts = counted(shell.posts, "POST request")
        deeds.append(f"sent {posts} to a script to which no other client is seen to post")
        remarks.append(
            "The replies varied widely in size. The script lies in a folder for pictures or "
            "uploads, or no request named a referrer although the client claimed to be a browser."
        )
    signs_seen = max(1, bool(shell.upload) + bool(shell.commands))
    return Event(
        shell.number,
        lambda who: f"{shell.client} {listed(deeds)}: {quotes(shell.paths, 3)} on {who.target}.",
        [at_least("Signs of a web shell", signs_seen, "", (1, 1, 2))],
        [
            "A developer who deploys a script and tries it.",
            "A console for administrators, or an authorised penetration test.",
        ],
        "count",
        Technique("T1505.003", "Web Shell"),
        remarks=[*remarks, "fids does not judge what a script does, or what it replied."],
        details=details(("Sites", "names", shell.sites), ("Scripts", "urls", shell.paths)),
        stage="break-in",
    )
