"""Which end of one of Suricata's events is the client. Some events follow the packet instead."""

from forensic_ids.readers.logs.content.maps import Output, turned

AS_WRITTEN = {
    "time": "time(timestamp)",
    "uid": "text(flow_id)",
    "src_ip": "address(src_ip)",
    "src_port": "port(src_port)",
    "dst_ip": "address(dest_ip)",
    "dst_port": "port(dest_port)",
    "transport": "protocol(proto)",
}
CLIENT = Output(
    None,
    {name: AS_WRITTEN[name] for name in ("uid", "src_ip", "src_port")},
    where="text(flow_id) IS NOT NULL",
)
"""For an event whose source is always the client."""

SAYS_TURNED = """CASE WHEN address(flow.src_ip) IS NOT NULL
    THEN (address(flow.src_ip), port(flow.src_port)) IS DISTINCT FROM
        (address(src_ip), port(src_port))
    ELSE text(direction) = 'to_client' END"""
"""Whether the event says that its source is the server. Null if it does not say."""

_ENDS = {name: name for name in ("src_ip", "src_port", "dst_ip", "dst_port")}
ORIENTED = f"""
    SELECT * REPLACE ({", ".join(f"{it} AS {n}" for n, it in turned(_ENDS, "is_turned").items())})
    FROM (
        SELECT lines.*, coalesce(says_turned, CASE
            WHEN (opener.src_ip, opener.src_port) IS NOT DISTINCT FROM
                (lines.src_ip, lines.src_port) AND opener.uid IS NOT NULL THEN false
            WHEN (opener.src_ip, opener.src_port) IS NOT DISTINCT FROM
                (lines.dst_ip, lines.dst_port) AND opener.uid IS NOT NULL THEN true
        END, seems_turned) AS is_turned
        FROM lines LEFT JOIN (
            SELECT uid, min(src_ip) AS src_ip, min(src_port) AS src_port
            FROM clients SEMI JOIN lines USING (uid)
            GROUP BY uid HAVING count(DISTINCT (src_ip, src_port)) = 1
        ) opener USING (uid))"""
"""The lines, with the client as the source: by `says_turned`, or else by the other events of the
flow, or else by `seems_turned`. Where none of them tells, `is_turned` is null."""


def served_at(*ports: int | str) -> str:
    """Whether the source is the server, if just one end has a port of the service."""
    source, other = (f"port({it}_port) IN ({', '.join(map(str, ports))})" for it in ("src", "dest"))
    return f"if(({source}) <> ({other}), {source}, NULL)"
