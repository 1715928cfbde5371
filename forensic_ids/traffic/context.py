"""Which way each connection went, and what the evidence says of its destination."""

from functools import partial

from forensic_ids.database import add_text_function
from forensic_ids.flows.protocols import TCP
from forensic_ids.traffic.domains import add_registered_domain
from forensic_ids.traffic.store import ADDRESS_TYPES, RECORD_BITS, Store
from forensic_ids.traffic.well_known import is_operated, public_domain, repute

# A client of whose outside destinations fewer were looked up resolves names out of sight.
_LEAST_LOOKED_UP = 0.25

# A name is tied to an address only by an answer in the evidence. Where a connection bears two
# names, the less known one decides: many sites can share an address, and a claim costs nothing.
_STANDING = f"""
CREATE TYPE standing AS ENUM
    ('inside', 'well known', 'claims well known', 'shared hosting', 'obscure', 'unnamed');

CREATE TABLE answer AS
SELECT DISTINCT query, host AS dst FROM (
    SELECT query, unnest(answers) AS ip FROM dns WHERE query IS NOT NULL AND {ADDRESS_TYPES}
) JOIN host USING (ip);

CREATE TABLE bearing AS
SELECT id, src, dst, n.name, n.service,
    CASE WHEN registered_domain(claimed_name) IS NOT NULL THEN claimed_name END AS claimed_name
FROM (SELECT id, src, dst FROM examined UNION ALL SELECT id, src, dst FROM loose) JOIN (
    SELECT (exhibit::BIGINT << {RECORD_BITS}) + record AS id, name, claimed_name, service
    FROM names JOIN named USING (evidence)
    UNION ALL SELECT id, NULL, min(name), min(service) FROM (
        SELECT id, host AS name, 'http' AS service FROM http_tied WHERE is_loose
        UNION ALL SELECT id, server_name, protocol FROM tls_tied WHERE is_loose
        UNION ALL SELECT id, NULL, 'ssh' FROM ssh_tied WHERE is_loose
    ) GROUP BY id
) n USING (id);

CREATE TABLE reputed AS
SELECT name, repute(name)::standing AS standing, is_operated(name) AS operated FROM (
    SELECT unnest([name, claimed_name]) AS name FROM bearing UNION SELECT query FROM answer
) WHERE name IS NOT NULL;

CREATE TABLE judged AS
WITH names AS (
    SELECT *, coalesce(name, CASE WHEN (claimed_name, dst) IN (SELECT (query, dst) FROM answer)
        THEN claimed_name END) AS tied
    FROM (SELECT DISTINCT dst, name, claimed_name FROM bearing)
    WHERE coalesce(name, claimed_name) IS NOT NULL
)
SELECT dst, n.name, claimed_name,
    CASE WHEN tied IS NULL AND c.standing = 'well known' THEN 'claims well known'::standing
        ELSE greatest(t.standing, c.standing) END AS standing,
    coalesce(t.operated, true) AND coalesce(c.operated, true) AS operated,
    coalesce(c.standing = 'well known' AND t.standing = 'obscure'
        AND (claimed_name, dst) NOT IN (SELECT (query, dst) FROM answer), false) AS false_claim
FROM names n LEFT JOIN reputed t ON t.name = tied LEFT JOIN reputed c ON c.name = claimed_name;

CREATE TABLE known_address AS
SELECT dst, max(standing) AS standing, bool_and(operated) AS operated,
    bool_or(answered) AS answered, arg_max(name, (standing, answered, name)) AS name
FROM (
    SELECT dst, standing, operated, true AS answered, name FROM answer JOIN reputed ON name = query
    UNION ALL SELECT dst, standing, operated, false, coalesce(claimed_name, name) FROM judged
) ANTI JOIN (SELECT host AS dst FROM host WHERE inside) USING (dst) GROUP BY dst;

CREATE TABLE resolving AS
SELECT src FROM (
    SELECT DISTINCT src, dst FROM examined SEMI JOIN (
        SELECT DISTINCT src FROM dns_seen WHERE protocol = 'dns') USING (src)
    WHERE NOT (to_group OR reply) AND dport <> 53
) JOIN host ON host = dst LEFT JOIN known_address USING (dst) WHERE NOT inside
GROUP BY src HAVING count(*) FILTER (answered) >= {_LEAST_LOOKED_UP} * count(*);

CREATE TABLE borne AS
SELECT id, coalesce(service, logged) AS service, b.name, b.claimed_name, standing, operated,
    false_claim
FROM bearing b LEFT JOIN judged j ON b.dst = j.dst AND b.name IS NOT DISTINCT FROM j.name
    AND b.claimed_name IS NOT DISTINCT FROM j.claimed_name
FULL JOIN (SELECT id, service AS logged FROM arriving WHERE service NOTNULL AND protocol = {TCP})
    USING (id);

CREATE MACRO in_context(given) AS TABLE
SELECT c.*,
    CASE WHEN s.inside THEN if(d.inside, 'internal', 'outbound')
        ELSE if(d.inside, 'inbound', 'elsewhere') END AS way,
    coalesce(b.claimed_name, b.name, a.name) AS site, b.name AS looked_up_name, b.claimed_name,
    b.service AS shown_service,
    CASE WHEN d.inside THEN 'inside' ELSE coalesce(b.standing, a.standing, 'unnamed') END::standing
        AS standing,
    coalesce(b.operated, a.operated, false) AS operated,
    coalesce(b.false_claim, false) AS false_claim,
    CASE WHEN a.answered THEN true WHEN r.src IS NOT NULL AND NOT d.inside THEN false END
        AS looked_up
FROM query_table(given) c
LEFT JOIN host s ON s.host = c.src LEFT JOIN host d ON d.host = c.dst
LEFT JOIN borne b ON b.id = c.id LEFT JOIN known_address a ON a.dst = c.dst
LEFT JOIN resolving r ON r.src = c.src"""


def add_name_functions(store: Store) -> None:
    """Make the SQL functions `registered_domain`, `public_domain` and `repute`."""
    add_registered_domain(store.db)
    add_text_function(store.db, "repute", partial(repute, extra=store.network.domains))
    add_text_function(store.db, "public_domain", public_domain)


def add_context(store: Store) -> None:
    """Make `in_context(name)`, for any table or view with `id`, `src` and `dst`. It adds these:

    way             outbound, inbound, internal, or elsewhere if neither end is known to be inside
    site            the best name for the destination: claimed, looked up, or borne at other times
    looked_up_name, claimed_name   those of the connection itself
    shown_service   the protocol that its content shows or, over TCP, that its flow record names
    standing        inside; well known, where an answer ties the address to such a name;
                    claims well known, where none does; shared hosting; obscure; or unnamed
    operated        its names are all those of services that software calls by itself
    false_claim     it claims a well-known name, but the address was looked up under an obscure one
    looked_up       whether any answer gives the address; null if the client's look-ups are unseen

    It also makes the functions `repute`, `is_operated` and `registered_domain`, of any name.
    """
    add_name_functions(store)
    add_text_function(store.db, "operated_mark", lambda name: "yes" * is_operated(name))
    store.run(f"CREATE MACRO is_operated(name) AS operated_mark(name) IS NOT NULL; {_STANDING}")
