"""Which sites, files and logins the traffic shows, in a few rows. Every order here is total."""

from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar, get_args

import msgspec

from forensic_ids.database import sql_list
from forensic_ids.traffic import highlight_records as records
from forensic_ids.traffic.store import SECOND, Store
from forensic_ids.wording import without_query

Row = TypeVar("Row", bound=records.Highlight)

_MOST, _MOST_OF_AN_OUTCOME, _MOST_IN_A_MAIL, _MOST_SERVERS = 12, 8, 3, 200
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NO_TIME = int(datetime(9999, 1, 1, tzinfo=UTC).timestamp()) * SECOND
_PLACE = f"""struct_pack(
    time := if(epoch_us(time) BETWEEN 0 AND {_NO_TIME}, epoch_us(time), {_NO_TIME}),
    evidence, record, src_ip, dst_ip)"""

_SORTS = {
    "program": r"application/(x-(dosexec|executable|sharedlib|object|mach-o-executable|msi|dex"
    r"|java-applet|ms-shortcut|shockwave-flash|rpm|debian-package)|java-archive|chrome-ext|hta"
    r"|vnd\.(android\.package-archive|ms-htmlhelp))"
    r"|text/x-(shellscript|python|perl|ruby|php|msdos-batch|powershell)",
    "archive": r"application/(zip|zstd|gzip|vnd\.ms-cab-compressed"
    r"|x-(rar|7z-compressed|gzip|bzip2|xz|lz4|xar|archive|tar|iso9660-image))",
    "document": r"text/rtf|application/(pdf|msword|onenote|x-(ole-storage|sqlite3)"
    r"|vnd\.(ms-excel|ms-powerpoint|openxmlformats|oasis).*)",
    "web": r"(image|audio|video|font|text)/.*"
    r"|application/(.*font.*|.*xml|.*json|javascript|wasm|ogg|ocsp-.*|vnd\.ms-opentype)",
}
_SORT = " ".join(f"WHEN regexp_full_match(type, '{it}') THEN '{of}'" for of, it in _SORTS.items())
_BY_SORT = f"list_position({sql_list(get_args(records.FileSort))}, sort)"
MEDIA_TYPE = r"(application|audio|font|image|message|text|video)/[\w.+-]{1,80}"
# A log can put any text for a type, which is shown even beside pseudonyms.
# A picture or a text is part of a web page only where a web client fetched it.
_FILES = f"""
CREATE OR REPLACE TABLE sorted_files AS
WITH plain AS (
    SELECT * REPLACE (if(complete, sha256, NULL) AS sha256,
        if(regexp_full_match(type, '{MEDIA_TYPE}'), type, NULL) AS type)
    FROM files
)
SELECT *, protocol = 'http' AND direction IS DISTINCT FROM 'upload' AS is_fetched,
    if(by_type = 'web' AND NOT is_fetched, 'other', coalesce(by_type, 'other')) AS sort
FROM plain LEFT JOIN (
    SELECT type, CASE {_SORT} END AS by_type FROM (SELECT DISTINCT type FROM plain)) USING (type)"""

# A Host header that only repeats the address is no name.
_REACHED = """
CREATE TABLE reached AS
WITH known AS MATERIALIZED (
    SELECT time, evidence, record, src_ip, dst_ip, name, claimed_name FROM connections
    WHERE coalesce(name, claimed_name) IS NOT NULL
)
SELECT * EXCLUDE (claimed_name), false AS is_claim FROM known WHERE name IS NOT NULL
UNION ALL SELECT time, evidence, record, src_ip, dst_ip, claimed_name, true FROM known
WHERE claimed_name IS DISTINCT FROM name AND trim(claimed_name, '[]') <> dst_ip"""
_SERVERS = f"""
SELECT DISTINCT ON (total, dst_ip) dst_ip, name, is_claim FROM (
    SELECT dst_ip, name, is_claim, count(*) AS n, sum(n) OVER (PARTITION BY dst_ip) AS total
    FROM reached GROUP BY dst_ip, name, is_claim)
ORDER BY total DESC, dst_ip, is_claim, n DESC, name LIMIT {_MOST_SERVERS}"""

_QUESTIONS = """(
SELECT *, query AS name FROM dns
WHERE protocol = 'dns' AND query <> '' AND NOT regexp_matches(query, '\\.(in-addr|ip6)\\.arpa$'))"""
_OUTCOMES = """
SELECT CASE success WHEN true THEN 'accepted' WHEN false THEN 'refused' ELSE 'not shown' END,
    count(*) FROM logins GROUP BY success ORDER BY success DESC NULLS LAST"""
_OF_EACH_OUTCOME = (
    f"QUALIFY row_number() OVER (PARTITION BY success ORDER BY {{order}}) <= {_MOST_OF_AN_OUTCOME}"
)
_SSH_GUESSES = """
SELECT CASE WHEN guessed_success THEN 'accepted' WHEN NOT guessed_success THEN 'refused'
    ELSE 'unknown' END AS outcome, count(*) FROM ssh GROUP BY outcome ORDER BY outcome"""
_MAIL = f"""(
SELECT * REPLACE (
        [coalesce(it, '') FOR it IN coalesce(recipients[:{_MOST_IN_A_MAIL}], [])] AS recipients,
        [coalesce(it, '') FOR it IN coalesce(attachments[:{_MOST_IN_A_MAIL}], [])] AS attachments),
    coalesce(len(recipients), 0) AS recipient_count,
    coalesce(len(attachments), 0) AS attachment_count
FROM mail)"""


def highlights(store: Store) -> records.Highlights:
    """The store has the views of content."""
    store.run(_REACHED)
    files = leading_files(store)
    return records.Highlights(
        contacted=_leading(
            store, records.Contacted, "reached", "name", claimed="count(*) FILTER (is_claim)"
        ),
        looked_up=_leading(
            store,
            records.LookedUp,
            _QUESTIONS,
            "name",
            unknown="count(*) FILTER (rcode = 'NXDOMAIN')",
        ),
        files=files,
        file_sorts=dict(
            store.rows(f"SELECT sort, count(*) FROM sorted_files GROUP BY sort ORDER BY {_BY_SORT}")
        ),
        logins=leading_logins(store),
        login_outcomes=login_outcomes(store),
        mail=_leading(
            store,
            records.Message,
            _MAIL,
            "sender, recipients, recipient_count, subject, attachments, attachment_count, accepted",
            order="attachment_count = 0",
        ),
        alerts=_leading(
            store,
            records.Alerts,
            "alerts",
            "sensor, signature, category, severity",
            order="severity NULLS LAST, count DESC",
        ),
        servers=[records.Server(*row) for row in store.rows(_SERVERS)],
        ssh_guesses=dict(store.rows(_SSH_GUESSES)),
    )


def leading_files(store: Store) -> list[records.Carried]:
    """Of the view `files`. It leaves them all in the table `sorted_files`."""
    store.run(_FILES)
    return _leading(
        store,
        records.Carried,
        "sorted_files",
        "sort, is_fetched, protocol, direction, name, type, size, complete, sha256",
        order=f"{_BY_SORT}, is_fetched, size DESC NULLS LAST",
        source=f"arg_min_null(source, ({_PLACE}, source))",
    )


def leading_logins(store: Store) -> list[records.Attempts]:
    """Of the view `logins`."""
    return _leading(
        store,
        records.Attempts,
        "(SELECT *, lower(user) AS account, lower(domain) AS realm FROM logins)",
        "success, protocol, account, realm",
        order="success DESC NULLS LAST, count DESC",
        first_few=_OF_EACH_OUTCOME,
        user='min("user")',
        domain="min(domain)",
    )


def login_outcomes(store: Store) -> dict[str, int]:
    return dict(store.rows(_OUTCOMES))


def _leading(
    store: Store,
    kind: type[Row],
    rows: str,
    alike: str,
    order: str = "count DESC",
    first_few: str = f"ORDER BY {{order}} LIMIT {_MOST}",
    **sums: str,
) -> list[Row]:
    """Rows that are `alike` in these columns are counted as one.

    There can be millions of such groups, so only those that are chosen are summed up in full.
    """
    order = f"{order}, earliest, {alike}"
    same = " AND ".join(f"r.{it} IS NOT DISTINCT FROM c.{it}" for it in alike.split(", "))
    store.run(f"""
        CREATE OR REPLACE TABLE tally AS
        SELECT {alike}, count(*) AS count, min(time) AS earliest FROM {rows} GROUP BY {alike};
        CREATE OR REPLACE TABLE chosen AS FROM tally {first_few.format(order=order)}""")
    found = store.db.sql(f"""
        SELECT * EXCLUDE (earliest), (SELECT count(*) FROM tally) AS among FROM (
            SELECT {alike}, count(*) AS count, min(time) AS earliest, min({_PLACE}) AS first,
                count(DISTINCT src_ip) AS clients, count(DISTINCT dst_ip) AS servers,
                {", ".join(f'{sql} AS "{name}"' for name, sql in sums.items())}
            FROM {rows} r SEMI JOIN chosen c ON {same} GROUP BY {alike})
        ORDER BY {order}""")
    return [_typed(dict(zip(found.columns, it, strict=True)), kind) for it in found.fetchall()]


def _typed(row: dict[str, Any], kind: type[Row]) -> Row:
    time = row["first"]["time"]
    row["first"]["time"] = None if time == _NO_TIME else _EPOCH + timedelta(microseconds=time)
    if row.get("source") and row["protocol"] == "http":
        row["source"] = without_query(row["source"])
    return msgspec.convert(row, kind)
