"""Traffic that several exhibits hold."""

from forensic_ids.flows.protocols import TCP
from forensic_ids.traffic.records import Overlap
from forensic_ids.traffic.store import SECOND, Store

# A run of equal flows that goes on past the end of one file is no repeat of that file.
_REPEATS = """
CREATE TABLE repeated AS
WITH twice AS (
    SELECT id, exhibit, t, min(exhibit) OVER near AS other, count(*) OVER near AS alike
    FROM flow SEMI JOIN (
        SELECT hash(src, dst, sport, dport) AS key FROM flow
        WHERE src >= 0 AND exhibit IN (SELECT a FROM concurrent UNION SELECT b FROM concurrent)
        GROUP BY key HAVING min(exhibit) < max(exhibit)
    ) ON key = hash(src, dst, sport, dport)
    WHERE t IS NOT NULL
    WINDOW near AS (PARTITION BY src, dst, sport, dport, protocol ORDER BY t
        RANGE BETWEEN {near} PRECEDING AND {near} FOLLOWING)
)
SELECT id, exhibit, other FROM twice JOIN concurrent ON a = other AND b = exhibit
WHERE t BETWEEN first AND last OR alike = 2
"""


def drop_repeats(store: Store, seconds: float) -> list[Overlap]:
    """Keep a flow that several exhibits hold only in the first of them."""
    if len(store.exhibits) == 1:
        return []
    store.run("""
        CREATE TABLE concurrent AS
        WITH span AS (SELECT exhibit, min(t) AS first, max(t) AS last FROM flow GROUP BY exhibit)
        SELECT x.exhibit AS a, y.exhibit AS b, x.first, x.last
        FROM span x JOIN span y ON x.exhibit < y.exhibit
            AND (x.first < y.last AND y.first < x.last OR x.first = y.first)""")
    store.run(_REPEATS.format(near=round(max(seconds, store.resolution) * SECOND)))
    store.run("DELETE FROM flow WHERE id IN (SELECT id FROM repeated)")
    return [
        Overlap(store.exhibits[exhibit].evidence, store.exhibits[other].evidence, count)
        for exhibit, other, count in store.rows(
            "SELECT exhibit, other, count(*) FROM repeated GROUP BY ALL ORDER BY ALL"
        )
    ]


def connection_marks(store: Store) -> dict[str, list[int]]:
    """A sketch of each exhibit's TCP connections. It shows shared traffic on any clock."""
    return {
        store.exhibits[exhibit].evidence: marks
        for exhibit, marks in store.rows(f"""
            SELECT exhibit, min(mark, 48) FROM (
                SELECT DISTINCT exhibit, hash(s.ip, d.ip, sport, dport) >> 11 AS mark
                FROM flow JOIN host s ON s.host = src JOIN host d ON d.host = dst
                WHERE protocol = {TCP} AND sport > 0
            ) GROUP BY exhibit ORDER BY exhibit""")
    }
