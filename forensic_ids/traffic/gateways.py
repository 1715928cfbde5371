"""Connections that a gateway recorded twice: as they came to it, and under its own address."""

from forensic_ids.traffic.store import SECOND, Store

_SERVICE = "sensor, dst_ip, dst_port, protocol"
_LEGS = f"""
    SELECT {{}} AS through, src_ip, src_port, {_SERVICE}, sum(fwd_packets) AS packets,
        epoch_us(min(clock)) AS t, row_number() OVER (
            PARTITION BY through, {_SERVICE}, packets ORDER BY t, src_ip, src_port) AS place
    FROM flows WHERE {{}} GROUP BY through, src_ip, src_port, {_SERVICE}"""


def with_translations_undone(store: Store) -> str:
    """The name of a view of the flows, in which the outer leg has the ends of the inner one.

    Two legs belong together if they go to one service with as many packets, at about one time.
    The outer leg is given a sensor of its own, so that it is one more view of the connection.
    """
    if not store.rows("SELECT 1 FROM flows WHERE gateway IS NOT NULL LIMIT 1"):
        return "flows"
    from_gateway = "gateway IS NULL AND src_ip IN (SELECT gateway FROM flows)"
    store.run(f"""
        CREATE TABLE translation AS
        SELECT o.src_ip AS outer_ip, o.src_port AS outer_port, i.src_ip AS inner_ip,
            i.src_port AS inner_port, sensor AS place, dst_ip AS far_ip, dst_port AS far_port,
            protocol AS carrier
        FROM ({_LEGS.format("gateway", "gateway IS NOT NULL")}) i
        JOIN ({_LEGS.format("src_ip", from_gateway)}) o USING (through, {_SERVICE}, packets, place)
        WHERE abs(o.t - i.t) <= {120 * SECOND};

        CREATE VIEW untranslated AS
        SELECT f.* REPLACE (
            coalesce(a.inner_ip, src_ip) AS src_ip, coalesce(a.inner_port, src_port) AS src_port,
            coalesce(b.inner_ip, dst_ip) AS dst_ip, coalesce(b.inner_port, dst_port) AS dst_port,
            if(coalesce(a.inner_ip, b.inner_ip) IS NULL, sensor, sensor || ' outside') AS sensor)
        FROM flows f
        LEFT JOIN translation a ON {_is_leg("a", "src", "dst")}
        LEFT JOIN translation b ON {_is_leg("b", "dst", "src")}""")
    return "untranslated"


def _is_leg(table: str, outer: str, far: str) -> str:
    pairs = {"place": "sensor", "carrier": "protocol"}
    for part in ("ip", "port"):
        pairs |= {f"outer_{part}": f"{outer}_{part}", f"far_{part}": f"{far}_{part}"}
    return " AND ".join(f"{table}.{own} IS NOT DISTINCT FROM {it}" for own, it in pairs.items())
