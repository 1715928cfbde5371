"""Cutting connections into episodes: runs with no long pause in them."""

from forensic_ids.traffic.store import SECOND, Store

ALIKE = 0.25  # how far from the median a size may lie, and still be like it
STEPS_PER_PERIOD = 5  # merging or a coarse clock hides short intervals, and chance looks steady
NO_TIMES = "The exhibit gives no times, or only rough ones, so these may lie far apart in time."


def episodes(
    store: Store, name: str, rows: str, keys: str, pause: float, having: str = "true"
) -> None:
    """Make the table `name`: the `rows` with an `event`, new for each key and after each pause.

    Keys whose rows, all told, fail `having` are left out. Only slots one pause long are sorted,
    since no episode can end inside one.
    """
    width = round(max(pause, store.resolution) * SECOND)
    store.run(f"""
        CREATE OR REPLACE TABLE picked AS
        WITH given AS NOT MATERIALIZED ({rows})
        SELECT *, floor(t / {width})::BIGINT AS slot FROM given
        SEMI JOIN (SELECT {keys} FROM given GROUP BY ALL HAVING {having}) USING ({keys});

        CREATE OR REPLACE TABLE {name} AS
        WITH slots AS (
            SELECT {keys}, slot,
                coalesce(min(t) - lag(max(t)) OVER (PARTITION BY {keys} ORDER BY slot) > {width},
                    true) AS opens
            FROM picked GROUP BY {keys}, slot
        ), numbered AS (
            SELECT {keys}, slot, (sum(opens::INTEGER) OVER (ORDER BY {keys}, slot))::BIGINT AS event
            FROM slots
        )
        SELECT event, picked.* EXCLUDE (slot) FROM picked JOIN numbered USING ({keys}, slot);
        DROP TABLE picked""")
