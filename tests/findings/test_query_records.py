"""Which queries can stand behind an examiner's finding, and which records they choose."""

import duckdb
import pytest

from forensic_ids.errors import UsageError
from forensic_ids.traffic.query_records import with_records
from forensic_ids.traffic.read_only import require_repeatable


@pytest.fixture(scope="module")
def db():
    with duckdb.connect() as db:
        db.execute("""
            CREATE TABLE http AS FROM (VALUES ('E1', 1, 'a', 5), ('E1', 2, 'a', 6),
                ('E1', 3, 'b', 7)) it(evidence, record, host, size);
            CREATE TABLE dns AS FROM (VALUES ('E1', 9, 'b')) it(evidence, record, query)""")
        yield db


@pytest.mark.parametrize(
    ("sql", "records"),
    [
        ("SELECT host FROM http WHERE size > 5.5 -- large", [2, 3]),
        ("SELECT host, size FROM http ORDER BY 2 DESC LIMIT 1", [3]),
        ("SELECT DISTINCT host FROM http", [1, 2, 3]),
        ("SELECT DISTINCT ON (host) size FROM http ORDER BY size DESC LIMIT 2", [2, 3]),
        ("SELECT count(*) FROM http WHERE host = 'a'", [1, 2]),
        ("SELECT host, sum(size) AS n FROM http GROUP BY 1 ORDER BY n DESC LIMIT 1", [1, 2]),
        ("SELECT host FROM http GROUP BY ALL HAVING count(*) > 1", [1, 2]),
        ("WITH big AS (FROM http WHERE size > 6) SELECT host FROM big", [3]),
        ("SELECT query, size FROM http h JOIN dns ON host = query", [3]),
        ("SELECT size FROM http WHERE host IN (SELECT query FROM dns)", [3]),
        ("SELECT DISTINCT host FROM http ORDER BY host LIMIT 1", None),
        ("SELECT host FROM http EXCEPT SELECT query FROM dns", None),
        ("SELECT host FROM (SELECT host FROM http)", None),
    ],
)
def test_the_records_behind_a_query_that_does_not_select_them(db, sql, records):
    wider = with_records(db, sql)
    assert (wider and sorted(record for _, record in db.execute(wider).fetchall())) == records


def test_only_the_present_time_and_chance_are_refused():
    require_repeatable(
        "FROM logins WHERE user = 'a' AND hour(time + INTERVAL 1 HOUR) - 1 > 0 "
        "AND date_trunc('day', time) < time AND age(time, time) IS NULL"
    )
    for varying in ("now()", "today()", "current_date", "age(time)", "ago(x)", "uuid()"):
        with pytest.raises(UsageError, match="other rows when it is replayed"):
            require_repeatable(f"SELECT {varying} FROM logins")
