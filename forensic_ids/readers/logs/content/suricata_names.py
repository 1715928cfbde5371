"""Suricata's DNS events, in versions 1 to 3 of their format, and its mDNS events."""

import pyarrow as pa
import pyarrow.compute as pc

from forensic_ids.flows import content as c
from forensic_ids.readers.logs.cells import addresses
from forensic_ids.readers.logs.content import maps as m
from forensic_ids.readers.logs.content.maps import LogMap, Output
from forensic_ids.readers.logs.content.suricata_ends import AS_WRITTEN, served_at


def _objects(field: str) -> str:
    return f"try(json_extract(text({field}), '$[*]'))"


def _first_of(item: str, *paths: str) -> str:
    return f"coalesce({', '.join(f'''json_extract_string({item}, '$.{it}')''' for it in paths)})"


def _ttl(item: str) -> str:
    return f"try_cast({_first_of(item, 'ttl')} AS BIGINT)"


def _with_standard_addresses(rows: pa.Table) -> pa.Table:
    """Suricata writes an IPv6 answer with all its zeros, which would equal no host's address."""
    answers = rows["answers"].combine_chunks()
    is_long = pc.match_substring_regex(answers.values, "^([0-9a-f]{4}:){7}[0-9a-f]{4}$")
    if not is_long.true_count:
        return rows
    short = addresses(answers.values.filter(is_long))[0].cast(answers.values.type)
    values = pc.replace_with_mask(answers.values, is_long, short)
    changed = type(answers).from_arrays(answers.offsets, values, mask=answers.is_null())
    return rows.set_column(rows.column_names.index("answers"), "answers", changed)


_ASKS = "text(dns.type) IN ('query', 'request')"
_DATA = _first_of("it", "rdata", "srv.name", "soa.mname")
# Version 1 has an event for each record of a reply, with that record's name and type.
_IS_PIECE = f"NOT {_ASKS} AND number(dns.version) IS NULL AND text(dns.answers) IS NULL"
_TURNED = f"NOT {_ASKS} AND coalesce({served_at(53, 5353, 5355)}, {_IS_PIECE})"
_ANSWERS = f"""coalesce(
    list_transform({_objects("dns.answers")}, lambda it: {_DATA}),
    list_transform(try(json_extract(text(dns.grouped), '$.*[*]')), lambda it:
        if(json_type(it) = 'OBJECT', {_first_of("it", "name", "mname")},
            json_extract_string(it, '$'))),
    [text(dns.rdata)])"""
_EXCHANGES = """
WITH replies AS (
    SELECT first(lines ORDER BY record) AS line,
        -- Name servers beside other records are the reply's authority section.
        coalesce(flatten(list(answers ORDER BY record) FILTER (type <> 'NS' AND len(answers) > 0)),
            flatten(list(answers ORDER BY record))) AS answers,
        min(ttl) FILTER (len(answers) > 0) AS ttl, min(rcode) AS rcode
    FROM lines WHERE is_piece GROUP BY exchange, written_at
), messages AS (
    FROM lines WHERE NOT is_piece
    UNION ALL BY NAME
    SELECT * REPLACE (own_answers AS answers, own_ttl AS ttl, own_rcode AS rcode, NULL AS type)
    FROM (SELECT unnest(line), answers AS own_answers, ttl AS own_ttl, rcode AS own_rcode
        FROM replies)
), nested AS (
    -- As with brackets, a reply belongs to the latest question that is still open.
    SELECT *, sum(if(asked, 1, -1)) OVER (PARTITION BY exchange ORDER BY record)
        + (NOT asked)::INTEGER AS depth
    FROM messages
), neighbours AS (
    SELECT *, lead({'asked': asked, 'query': if(is_piece, NULL, query), 'rcode': rcode,
        'answers': answers, 'ttl': ttl}) OVER (PARTITION BY exchange, depth ORDER BY record) AS next
    FROM nested
)
SELECT * REPLACE (
    if(is_answered, next.rcode, rcode) AS rcode, if(is_answered, next.ttl, ttl) AS ttl,
    nullif(if(is_answered, next.answers, answers), []) AS answers)
FROM (
    SELECT *, asked AND NOT next.asked AND coalesce(next.query = query, true) AS is_answered
    FROM neighbours)
QUALIFY lag(is_answered) OVER (PARTITION BY exchange, depth ORDER BY record) IS NOT true"""
DNS = LogMap(
    (
        Output(
            c.Dns,
            {
                **m.turned(AS_WRITTEN, _TURNED),
                "protocol": m.dns_protocol("port(dest_port)", "port(src_port)"),
                "query": m.domain("coalesce(text(dns.queries.0.rrname), text(dns.rrname))"),
                "type": "coalesce(text(dns.queries.0.rrtype), text(dns.rrtype))",
                "rcode": f"if({_ASKS}, NULL, text(dns.rcode))",
                "answers": f"list_filter({_ANSWERS}, lambda it: it IS NOT NULL)",
                "ttl": f"""coalesce(number(dns.ttl), list_min(
                    list_transform({_objects("dns.answers")}, lambda it: {_ttl("it")})))""",
                "asked": _ASKS,
                "is_piece": _IS_PIECE,
                "written_at": f"if({_IS_PIECE}, text(timestamp), NULL)",
                "exchange": """concat_ws(' ', number(dns.id), coalesce(text(flow_id), concat_ws(' ',
                    least(address(src_ip), address(dest_ip)),
                    greatest(address(src_ip), address(dest_ip)),
                    port(src_port) + port(dest_port))))""",
            },
            where="text(dns.type) IS NOT NULL AND coalesce(number(dns.opcode), 0) = 0",
            then=_EXCHANGES,
            finish=_with_standard_addresses,
        ),
    ),
    m.NOT_A_LOOK_UP,
)

# A reply goes to the whole network and can speak of many names, so each record is a row.
_MDNS_ASKS = "text(mdns.type) = 'request'"
_MDNS_TYPE = """upper(coalesce(json_extract_string(item, '$.rrtype'), list_filter(json_keys(item),
    lambda it: NOT regexp_matches(it, '^(rrname|ttl)$|truncated'))[1]))"""
_MDNS_DATA = _first_of("item", "a", "aaaa", "ptr", "cname", "srv.name", "txt[0]", "rdata")
_ITEMS = f"if({_MDNS_ASKS}, {_objects('mdns.queries')}, {_objects('mdns.answers')})"
_MDNS = {**AS_WRITTEN, "protocol": "'mdns'", "asked": _MDNS_ASKS, "items": _ITEMS}
_EACH = "(SELECT *, unnest(items) AS item FROM lines)"
MDNS = LogMap(
    (
        Output(
            c.Dns,
            {**_MDNS, "rcode": f"if(NOT {_MDNS_ASKS} AND number(mdns.rcode) = 0, 'NOERROR', NULL)"},
            where=f"len({_ITEMS}) > 0",
            then=f"""
                SELECT *, {m.domain(_first_of("item", "rrname"))} AS query, {_MDNS_TYPE} AS type,
                    if({_MDNS_DATA} IS NULL, NULL, [{_MDNS_DATA}]) AS answers, {_ttl("item")} AS ttl
                FROM {_EACH}""",
            finish=_with_standard_addresses,
        ),
        Output(
            c.OwnName,
            {**_MDNS, "written": "text(src_ip)"},
            where=f"NOT {_MDNS_ASKS} AND len({_ITEMS}) > 0",
            then=f"""
                SELECT *, src_ip AS address, {_first_of("item", "rrname")} AS name FROM {_EACH}
                WHERE {_first_of("item", "a", "aaaa")} IN (src_ip, written) AND name IS NOT NULL""",
        ),
    ),
    "an mDNS message with no question or answer",
)
