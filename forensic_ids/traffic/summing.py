"""From the matched pieces of each connection to its direction, times, counts and outcome."""

from collections.abc import Sequence

from forensic_ids.database import sql_list
from forensic_ids.flows.protocols import ACK, RST, SYN, TCP
from forensic_ids.flows.table import FURTHER, SO_FAR
from forensic_ids.traffic.store import RECORD, RECORD_BITS, SECOND, Store, both_ways

PORT_BITS = 17  # an end is its host's number, and then so many bits for its port plus 1

# The lead is the piece that best shows who opened: one whose source knows, else the earlier SYN,
# else one that is not sent from a server's port, else the earlier, else from the higher port.
_LEAD = f"""(
    CASE WHEN stage = '{FURTHER}' OR icmp_type = message
            OR opens AND outcome <> 'partial' AND (bwd_weight > 0 OR fwd_flags & {ACK} = 0) THEN 0
        WHEN opens AND stage <> '{SO_FAR}' THEN 1 ELSE 2 END,
    if(opens AND tick <= 1000, t, 0),
    sport BETWEEN 0 AND 1023 AND dport > 1023,
    if(tick <= 1000 AND (NOT tcp OR bwd_packets IS NOT NULL), t, 0),
    -sport, NOT counted, t, id)"""
# A piece is `telling` if it is counted, or shows an opening from before the fullest view began.
_MATCHED = f"""
CREATE OR REPLACE TABLE matched AS
SELECT * EXCLUDE (part, exhibit, sensor, source, low_counted, high_counted),
    if(up, low, high) % {1 << PORT_BITS} - 1 AS sport,
    if(up, high, low) % {1 << PORT_BITS} - 1 AS dport,
    if(up, low_counted, high_counted) AS fwd_counted,
    if(up, high_counted, low_counted) AS bwd_counted,
    fwd_counted AND fwd_weight >= 0 OR bwd_counted AND bwd_weight >= 0 AS counted
FROM in_part JOIN link USING (id);

CREATE OR REPLACE TABLE lead AS
SELECT connection, unnest(arg_min(struct_pack(id, up), {_LEAD})),
    min(t) FILTER (counted) AS counted_from
FROM matched GROUP BY connection;

CREATE OR REPLACE TABLE summed AS
WITH turned AS (
    SELECT m.*, m.id = lead.id AS leads, m.up = lead.up AS along,
        counted OR leads AND opens AND t < counted_from - tick - {{skew}} AS telling
    FROM matched m JOIN lead USING (connection)
)
SELECT connection, count(*) FILTER (telling) AS flows, count(*) - flows AS repeats,
    low, high, protocol,
    bool_or(up) FILTER (leads) AS up, max(outcome) FILTER (leads) AS led,
    bool_or(bwd_packets IS NOT NULL) FILTER (leads) AS led_both_ways,
    max(icmp_type) FILTER (leads) AS icmp_type, max(icmp_code) FILTER (leads) AS icmp_code,
    min(t) FILTER (telling) AS earliest, arg_min(id, (t, NOT leads, id)) FILTER (telling) AS id,
    max(until) FILTER (counted) AS until, count(lasted) > 0 AS timed, bool_and(in_utc) AS in_utc,
    max(basis) FILTER (counted) AS basis, max(service) AS service,
    bool_or(outcome = 'answered' AND (along OR NOT tcp)) AS answered,
    bool_or(outcome = 'rejected') AS rejected,
    {{sums}}
FROM turned GROUP BY connection, low, high, protocol;

INSERT INTO pieces
SELECT m.id, s.id, counted, {both_ways("packets")}, {both_ways("bytes")}
FROM matched m JOIN (SELECT connection, id FROM summed) s USING (connection);

INSERT INTO joined BY NAME
SELECT id, (id >> {RECORD_BITS})::INTEGER AS exhibit, {RECORD} AS record,
    make_timestamp(earliest) AS clock, if(in_utc, clock::TIMESTAMPTZ, NULL) AS start,
    if(timed OR until > earliest, (until - earliest) / {SECOND}, NULL) AS duration,
    s.ip AS src_ip, nullif(if(up, low, high) % {1 << PORT_BITS} - 1, -1) AS src_port,
    d.ip AS dst_ip, nullif(if(up, high, low) % {1 << PORT_BITS} - 1, -1) AS dst_port,
    nullif(protocol, -1) AS protocol, fwd_packets, bwd_packets, fwd_bytes, bwd_bytes,
    fwd_flags, bwd_flags, icmp_type, icmp_code, service, flows, repeats,
    nullif({{bases}}[basis + 1], '') AS byte_basis,
    CASE WHEN led = 'partial' AND led_both_ways AND fwd_flags IS NULL THEN led::VARCHAR
        WHEN answered THEN 'answered'
        WHEN fwd_flags & {SYN} = 0 THEN if(rejected, 'rejected', 'partial')
        WHEN fwd_flags IS NOT NULL AND bwd_flags & {SYN} > 0 THEN 'answered'
        WHEN rejected OR fwd_flags IS NOT NULL AND bwd_flags & {RST} > 0 THEN 'rejected'
        WHEN bwd_packets > 0
            AND (protocol <> {TCP} OR coalesce(fwd_flags & {ACK} > 0, bwd_packets > 1))
            THEN 'answered'
        WHEN bwd_packets > 0 THEN NULL
        WHEN fwd_flags & {ACK} > 0 THEN 'partial'
        ELSE led::VARCHAR END AS outcome
FROM summed JOIN host s ON s.host = if(up, low, high) >> {PORT_BITS}
JOIN host d ON d.host = if(up, high, low) >> {PORT_BITS}
"""


def sum_up(store: Store, bases: Sequence[str], skew: int) -> None:
    """Add the pieces that `link` names to the tables `joined` and `pieces`."""
    store.run(_MATCHED.format(sums=_sums(), bases=sql_list(bases), skew=skew))


def _sums() -> str:
    """A piece that runs against its connection gives its forward counts to the other side."""
    sums = []
    for side, other in (("fwd", "bwd"), ("bwd", "fwd")):
        for unit in ("packets", "bytes"):
            own, turned = (f"if({it}_counted, {it}_{unit}, NULL)" for it in (side, other))
            total = f"sum(if(along, {own}, {turned}))"
            sums.append(f"try_cast({total} AS BIGINT) AS {side}_{unit}")
        sums.append(f"bit_or(if(along, {side}_flags, {other}_flags)) AS {side}_flags")
    return ", ".join(sums)
