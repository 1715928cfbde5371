"""What was sought, what was seen, and what the evidence could not have shown."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from forensic_ids.database import database, parquet_files, write_rows
from forensic_ids.detectors.indicators.matching import listed_rows, same_indicator
from forensic_ids.flows.indicators import TYPE_NAMES, Coverage, IndicatorType, TypeResult, indicator
from forensic_ids.grouping import grouped
from forensic_ids.traffic.store import Store
from forensic_ids.wording import counted, id_ranges, without_query

_SEEN = pa.schema([("type", pa.string()), ("value", pa.string())])
_SOUGHT_AS: dict[IndicatorType, list[IndicatorType]] = {
    "network": ["address"],
    "md5 or ja3": ["md5", "ja3"],
}
_FIRST_NOT_SEEN = 5
_NAMES = """SELECT query AS it FROM dns
    UNION ALL SELECT coalesce(host, if(method = 'CONNECT', uri, NULL)) FROM http
    UNION ALL SELECT server_name FROM tls UNION ALL SELECT sender FROM mail"""
_HOLDERS = {
    "address": "SELECT ip AS it FROM host",
    "domain": _NAMES,
    "url": "SELECT uri AS it FROM http",
    **{it: f"SELECT {it} AS it FROM files" for it in ("md5", "sha1", "sha256")},
    **{it: f"SELECT {it} AS it FROM tls" for it in ("ja3", "ja4")},
}
_LACKING = {
    "address": "no address",
    "domain": "no look-up, request, handshake or mail with a name in it",
    "url": "no readable HTTP request",
    **{it: f"no file with its {TYPE_NAMES[it]}" for it in ("md5", "sha1", "sha256")},
    **{it: f"no handshake with its {TYPE_NAMES[it]}" for it in ("ja3", "ja4")},
}
_NO_CERTIFICATES = "These were compared with carried files, and not with certificates."
_UNREADABLE = "URLs are sought in plain HTTP, so those of HTTPS and FTP could not be sought."


def write_seen(store: Store, path: Path) -> Coverage:
    """The store holds the table `hit`."""
    write_rows(
        store.db, path, _SEEN, "SELECT DISTINCT type, value FROM hit WHERE way <> 'site'", "ALL"
    )
    counts = {
        type: store.rows(f"SELECT count(it), count(*) - count(it) FROM ({rows})")[0]
        for type, rows in _HOLDERS.items()
    }
    able, unable = ({type: it[n] for type, it in counts.items()} for n in (0, 1))
    return Coverage([it.evidence for it in store.exhibits], able, unable)


def type_results(
    table: Path, seen: Sequence[Path], coverages: Sequence[Coverage], scratch: Path
) -> list[TypeResult]:
    """Of one list, from what `write_seen` gave for each set of exhibits."""
    hits = parquet_files(seen) if seen else "(SELECT '' AS type, '' AS value)"
    with database(scratch, [table, *seen]) as db:
        db.execute(f"""
            CREATE VIEW judged AS
            SELECT entry, type, value,
                EXISTS (FROM {hits} h WHERE {same_indicator("l", "h")}) AS seen,
                type = 'url' AND value NOT LIKE 'http:%' AS unreadable
            FROM ({listed_rows([table])}) l""")
        rows = db.execute(f"""
            SELECT type, count(*), count(*) FILTER (seen),
                count(*) FILTER (unreadable AND NOT seen),
                min_by(value, entry, {_FIRST_NOT_SEEN}) FILTER (NOT (seen OR unreadable))
            FROM judged GROUP BY type""").fetchall()
    by_type = {type: rest for type, *rest in rows}
    return [_result(it, coverages, *by_type[it]) for it in TYPE_NAMES if it in by_type]


def _result(
    type: IndicatorType,
    coverages: Sequence[Coverage],
    listed: int,
    seen: int,
    unreadable: int,
    first: list[str] | None,
) -> TypeResult:
    """A value of open type counts as not seen only where it could be sought as both."""
    parts = _SOUGHT_AS.get(type, [type])
    able = [any(it.able[part] for it in coverages) for part in parts]
    reasons = [reason for part in parts for reason in _limits(part, coverages)]
    if any(able) and not all(able):
        reasons.append(
            f"Each was sought only as {'an MD5 hash' if able[0] else 'a JA3 fingerprint'}."
        )
    reasons += [_UNREADABLE] * bool(unreadable and all(able))
    reasons += [_NO_CERTIFICATES] * (type == "sha1" and all(able) and seen < listed)
    not_sought = unreadable if all(able) else listed - seen
    examples = [indicator(type, without_query(it)) for it in first or () if all(able)]
    limit = " ".join(dict.fromkeys(reasons)) or None
    return TypeResult(type, listed, seen, listed - seen - not_sought, not_sought, limit, examples)


def _limits(type: IndicatorType, coverages: Sequence[Coverage]) -> Iterator[str]:
    if not coverages:
        yield "The case has no questioned evidence that could be read."
        return
    by_ability = grouped((bool(it.able[type]), id) for it in coverages for id in it.exhibits)
    if True not in by_ability:
        yield f"The evidence, as it was read, holds {_LACKING[type]}."
        return
    if False in by_ability:
        yield f"In {id_ranges(by_ability[False], 3)} there is {_LACKING[type]}."
    unable = sum((Counter(it.unable) for it in coverages), Counter[str]())[type]
    if unable and type not in ("address", "domain", "url"):
        noun = "handshake" if type.startswith("ja") else "carried file"
        yield f"No {TYPE_NAMES[type]} is known for {counted(unable, noun)}."
