"""Making a query name the records behind its rows, where it selects only other columns."""

from typing import Any

import duckdb

from forensic_ids.database import Database
from forensic_ids.traffic.read_only import parsed, written

_ADDED = "records behind the row"


def with_records(db: Database, sql: str) -> str | None:
    """A query for the `evidence` and `record` behind each row, or None if those are in doubt.

    A row of a GROUP BY stands for all the records of its group. A row of a join stands for the
    record of its first table, as with SELECT *.
    """
    tree = parsed(sql)
    select = tree["statements"][0]["node"]
    if select["type"] != "SELECT_NODE" or _limits_distinct_rows(select):
        return None
    columns = select["select_list"]
    # GROUP BY ALL would take a plain column for one more key.
    forms = ["[{}]"] * (select["aggregate_handling"] != "FORCE_AGGREGATES") + ["list({})"]
    for table in ("", _first_table(select["from_table"])):
        place = f"struct_pack(evidence := {table}evidence, record := {table}record)"
        for form in forms:
            added = parsed(f'SELECT {form.format(place)} AS "{_ADDED}"')
            select["select_list"] = columns + added["statements"][0]["node"]["select_list"]
            if (wider := written(tree)) and _binds(db, wider):
                return f'SELECT unnest("{_ADDED}", recursive := true) FROM ({wider})'
    return None


def _limits_distinct_rows(select: dict[str, Any]) -> bool:
    """Such a LIMIT counts distinct rows, and with one more column it would count records."""
    modifiers = {it["type"].partition("_")[0]: it for it in select["modifiers"]}
    is_distinct = "DISTINCT" in modifiers and not modifiers["DISTINCT"]["distinct_on_targets"]
    return is_distinct and "LIMIT" in modifiers


def _first_table(source: dict[str, Any]) -> str:
    while source["type"] == "JOIN" and not source["alias"]:
        source = source["left"]
    name: str = source["alias"] or source.get("table_name", "")
    return '"{}".'.format(name.replace('"', '""')) if name else ""


def _binds(db: Database, sql: str) -> bool:
    try:
        return bool(db.sql(sql).columns)
    except duckdb.BinderException:
        return False
