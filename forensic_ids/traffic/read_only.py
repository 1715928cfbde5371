"""What keeps a user's SQL to reading the views.

DuckDB's own parser says what a statement is made of. Its type alone is not enough: a SELECT can
hold a COPY in its WITH clause, or call a table function that starts a log file. Behind this check,
the database opens no file but those of the views, and its settings are locked.
"""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

import duckdb

from forensic_ids.database import Database, sql_list
from forensic_ids.errors import UsageError
from forensic_ids.wording import listed

POINTER = "`fids query` with no SQL lists the views and their columns."
_READING = ("SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE")
_TABLE_FUNCTIONS = ("unnest", "range", "generate_series", "json_each", "json_tree")
_DEFANGED = re.compile(r"\[[.@:]\]")
_TAKES_PATTERN = re.compile("regex|replace|~~~")  # the last is GLOB
_DEFANGED_COLUMNS = {"headline", "details", "remarks"}  # the sentences of the view `findings`
_OF_THE_CLOCK = {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}
# A function that varies in only some of its forms depends on the time zone, which is always UTC.
_VARYING = r"""
SELECT function_name FROM duckdb_functions() GROUP BY function_name
HAVING bool_and((stability <> 'CONSISTENT' OR macro_definition ~ '.*(current_|now\().*') IS true)
    OR function_name LIKE 'current_%'"""


def views_read(sql: str, views: Collection[str]) -> list[str]:
    """Those that the SQL names. Anything but one statement that only reads them is refused."""
    named: set[str] = set()
    for part, local in _parts(tree := parsed(sql), frozenset()):
        kind = part["type"]
        if kind.endswith("_NODE") and kind not in _READING:
            raise _refusal(f"this holds {kind.partition('_')[0]}")
        if kind == "TABLE_FUNCTION":
            if (name := part["function"].get("function_name")) not in _TABLE_FUNCTIONS:
                allowed = listed(_TABLE_FUNCTIONS)
                raise _refusal(f"this calls {name}. The table functions are {allowed}")
        elif kind == "SHOW_REF" and not part.get("query"):
            raise UsageError(f"Use DESCRIBE on one view, in place of SHOW. {POINTER}")
        elif kind == "BASE_TABLE":
            path = (part.get(it) for it in ("catalog_name", "schema_name", "table_name"))
            name = ".".join(filter(None, path))
            if name.lower() not in local and name.lower() not in views:
                raise UsageError(f"There is no view {name}. {POINTER}")
            named.add(name.lower())
    _require_plain(tree)
    return [it for it in views if it in named]


def _require_plain(tree: Any) -> None:
    """A name that was copied as fids prints it would match nothing, and so seem not to be there."""
    if isinstance(tree, list):
        for branch in tree:
            _require_plain(branch)
    elif isinstance(tree, dict) and not _means_brackets(tree):
        if _DEFANGED.search(text := tree.get("literal", {}).get("text", "")):
            plain = _DEFANGED.sub(lambda mark: mark[0][1], text).replace("hxxp", "http")
            raise UsageError(
                f"{text!r} is defanged, but the views hold names as they were in the traffic. "
                f"Write {plain!r}. To look for the brackets themselves, use regexp_matches."
            )
        _require_plain(list(tree.values()))


def _means_brackets(part: dict[str, Any]) -> bool:
    if part.get("class") not in ("FUNCTION", "COMPARISON"):
        return False
    columns = (it.get("column_names", ()) for it, _ in _parts(part, frozenset()))
    return bool(_TAKES_PATTERN.search(part.get("function_name", ""))) or any(
        name.lower() in _DEFANGED_COLUMNS for names in columns for name in names
    )


def require_repeatable(sql: str) -> None:
    """Refuse a query whose rows can depend on the time or on chance."""
    with _parser() as db:
        varying = {*_OF_THE_CLOCK, *(name for (name,) in db.execute(_VARYING).fetchall())}
    for part, _ in _parts(parsed(sql), frozenset()):
        function = part.get("function_name", "").lower()
        is_until_now = function == "age" and len(part["arguments"]) == 1
        used = sorted(_OF_THE_CLOCK.intersection(map(str.lower, part.get("column_names", ()))))
        used += [function] * (function in varying or is_until_now)
        if used := used or ["SAMPLE"] * bool(part.get("sample")):
            raise UsageError(
                f"The query uses {used[0]}, so it could give other rows when it is replayed. "
                "State the times or the records themselves."
            )


def without_semicolons(sql: str) -> str:
    """One statement, in a form that can stand inside another."""
    text = bytearray(sql.encode())
    for at, _ in duckdb.tokenize(sql):
        if text[at : at + 1] == b";":
            text[at] = ord(" ")
    return text.decode()


def lock(db: Database) -> None:
    db.execute("SET lock_configuration = true; BEGIN TRANSACTION READ ONLY")


def parsed(sql: str) -> Any:
    with _parser() as db:
        kinds = [it.type.name for it in db.extract_statements(sql)]
        if kinds in (["MULTI"], ["CREATE", "SELECT"]):
            raise _refusal("this is several. A PIVOT is one only if it lists its values with IN")
        if kinds != ["SELECT"]:
            raise _refusal(f"this is {listed(kinds) or 'empty'}")
        [(text,)] = db.execute(f"SELECT json_serialize_sql({sql_list([sql])}[1])").fetchall()
    tree = json.loads(text)
    if tree["error"]:
        raise _refusal("this is none")
    return tree


def written(tree: Any) -> str | None:
    """The SQL for a tree that `parsed` gave, if the parser reads it back as the same tree."""
    with _parser() as db:
        given = sql_list([json.dumps(tree)])
        [(sql,)] = db.execute(f"SELECT json_deserialize_sql({given}[1]::JSON)").fetchall()
    return str(sql) if _without_places(parsed(sql)) == _without_places(tree) else None


def _without_places(tree: Any) -> str:
    return re.sub(r'"query_location\w*": \d+', "", json.dumps(tree))


def _parser() -> Database:
    return duckdb.connect(config={"enable_external_access": False, "threads": 1})


def _parts(tree: Any, local: frozenset[str]) -> Iterator[tuple[dict[str, Any], frozenset[str]]]:
    """Each part that has a type, with the names that WITH clauses have given around it."""
    if isinstance(tree, dict):
        local |= {it["key"].lower() for it in tree.get("cte_map", {}).get("map", ())}
        if isinstance(tree.get("type"), str):
            yield tree, local
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from _parts(branch, local)


def _refusal(reason: str) -> UsageError:
    return UsageError(f"A query is one SELECT that only reads the views, and {reason}. {POINTER}")
