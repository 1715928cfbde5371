"""Suricata's events of Kerberos, SMB and DCE/RPC."""

import pyarrow as pa

from forensic_ids.flows import content as c
from forensic_ids.readers.arrays import Categories, combinations, whole
from forensic_ids.readers.logs.content import maps as m
from forensic_ids.readers.logs.content.maps import LogMap, Output
from forensic_ids.readers.logs.content.suricata_ends import AS_WRITTEN, CLIENT, ORIENTED, served_at

_ERROR = "text(krb5.error_code)"
_ASKS_FOR_RETRY = m.asks_for_retry(_ERROR)
_IS_REQUEST = f"suffix(text(krb5.msg_type), '_REQ') AND {_ERROR} IS NULL"
_METHOD = """nullif(regexp_extract(
    concat(text(krb5.failed_request), text(krb5.msg_type)), 'KRB_(AS|TGS|AP)_', 1), '')"""
KERBEROS = LogMap(
    (
        Output(
            c.Login,
            {
                **AS_WRITTEN,
                "says_turned": "NULL::BOOLEAN",
                "seems_turned": served_at(88),
                "protocol": "'kerberos'",
                "user": m.account("nullif(text(krb5.cname), '<empty>')")["user"],
                "domain": "nullif(text(krb5.realm), '<empty>')",
                "service": "nullif(text(krb5.sname), '<empty>')",
                "method": _METHOD,
                "success": f"if({_IS_REQUEST} OR {_ASKS_FOR_RETRY}, NULL, {_ERROR} IS NULL)",
                "reason": f"if({_ASKS_FOR_RETRY}, NULL, {m.term(_ERROR)})",
                "is_request": _IS_REQUEST,
            },
            where=f"{_METHOD} IS NOT NULL OR {_ERROR} IS NOT NULL",
            # Newer versions log the request too, and an error often names no user.
            then=f"""
                WITH paired AS (
                    SELECT *, lead({{'is_request': is_request, 'name': "user", 'success': success,
                            'reason': reason}}) OVER (PARTITION BY uid ORDER BY record) AS next
                    FROM ({ORIENTED}))
                SELECT * REPLACE (coalesce("user", if(is_answered, next.name, NULL)) AS "user",
                    if(is_answered, next.success, success) AS success,
                    if(is_answered, next.reason, reason) AS reason)
                FROM (
                    SELECT *, is_request AND NOT next.is_request AND uid IS NOT NULL AS is_answered
                    FROM paired)
                QUALIFY lag(is_answered) OVER (PARTITION BY uid ORDER BY record) IS NOT true""",
        ),
    ),
    "a Kerberos message that is neither a request for a ticket nor the reply to one",
)


def _call(rpc: str) -> dict[str, str]:
    """`bound` is the interface of a bind or a call, where it names just one."""
    uuids = f"list_distinct(try(json_extract_string(text({rpc}.interfaces), '$[*].uuid')))"
    return {
        "is_bind": f"text({rpc}.request) IN ('BIND', 'ALTER_CONTEXT')",
        "bound": f"if(len({uuids}) = 1, {uuids}[1], NULL)",
        "operation": f"coalesce(number({rpc}.opnum), number({rpc}.req.opnum))::VARCHAR",
        "status": m.mapped(f"text({rpc}.response)", {"RESPONSE": "ANSWERED", "FAULT": "FAULT"}),
    }


def _with_names(calls: pa.Table) -> pa.Table:
    """Well-known interfaces and operations, by the names that they have in a capture."""
    from forensic_ids.readers.protocols.rpc.interfaces import known

    columns = [Categories.of(whole(calls[it])) for it in ("interface", "operation")]
    codes, pairs, _ = combinations(columns)
    interfaces, operations = [], []
    for uuid, number in pairs:
        found = known().get(uuid)
        interfaces.append(found.name if found else uuid)
        operations.append(found.operations.get(int(number), number) if found and number else number)
    for name, values in (("interface", interfaces), ("operation", operations)):
        calls = calls.drop_columns(name).append_column(name, Categories(codes, values).to_arrow())
    return calls


# Older versions name the interface in the bind alone. With several, the call's is not known.
_INTERFACE = """CASE WHEN action = 'call' THEN coalesce(bound, if(
    count(DISTINCT coalesce(bound, '')) FILTER (is_bind) OVER whole = 1,
    min(bound) FILTER (is_bind) OVER whole, NULL)) END"""
_FLOW = "coalesce(uid, record::VARCHAR)"
_STATUS = "regexp_replace(text(smb.status), '^STATUS_', '')"
_ACTION = """CASE
    WHEN text(smb.dcerpc.request) = 'REQUEST' THEN 'call'
    WHEN text(smb.dcerpc.request) IS NOT NULL THEN NULL
    WHEN text(smb.rename.to) IS NOT NULL THEN 'rename'
    WHEN contains(text(smb.command), 'TREE_CONNECT') THEN 'connect'
    WHEN text(smb.access) = 'delete on close' THEN 'delete'
    WHEN regexp_matches(text(smb.command), '_CREATE(_ANDX)?$') THEN 'open'
    WHEN regexp_matches(text(smb.command), '_READ(_ANDX)?$') THEN 'read'
    WHEN regexp_matches(text(smb.command), '_WRITE(_ANDX)?$') THEN 'write' END"""
_USER = m.account("text(smb.ntlmssp.user)")
_BY_NTLM = "coalesce(text(smb.ntlmssp.user), text(smb.ntlmssp.host)) IS NOT NULL"
_SUCCESS = f"if({_STATUS} = 'MORE_PROCESSING_REQUIRED', NULL, {_STATUS} = 'SUCCESS')"
SMB = LogMap(
    (
        CLIENT,
        Output(
            c.Smb,
            {
                **AS_WRITTEN,
                **_call("smb.dcerpc"),
                "action": _ACTION,
                "share": "coalesce(text(smb.share), text(smb.named_pipe))",
                "share_type": m.mapped(
                    "text(smb.share_type)", {"FILE": "disk", "PIPE": "pipe", "PRINT": "printer"}
                ),
                "path": """coalesce(text(smb.rename.from),
                    nullif(text(smb.filename), '<share_root>'), text(smb.directory))""",
                "new_path": "text(smb.rename.to)",
                "user": f"if({_SUCCESS}, {_USER['user']}, NULL)",
                "status": f"if({_ACTION} = 'call', {_call('smb.dcerpc')['status']}, {_STATUS})",
                "session": "text(smb.session_id)",
                "tree": "text(smb.tree_id)",
            },
            where=f"{_ACTION} IS NOT NULL OR {_BY_NTLM} OR {_call('smb.dcerpc')['is_bind']}",
            finish=_with_names,
            then=f"""
                SELECT * REPLACE (
                    if(action = 'connect', share, last(share IGNORE NULLS) OVER tree) AS share,
                    if(action = 'connect', share_type, last(share_type IGNORE NULLS) OVER tree)
                        AS share_type,
                    last("user" IGNORE NULLS) OVER session AS "user"), {_INTERFACE} AS interface
                FROM lines
                WINDOW whole AS (PARTITION BY {_FLOW}),
                    session AS (PARTITION BY {_FLOW}, lines.session ORDER BY record),
                    tree AS (PARTITION BY {_FLOW}, lines.session, lines.tree ORDER BY record)
                QUALIFY action IS NOT NULL""",
        ),
        Output(
            c.Login,
            {
                **AS_WRITTEN,
                "protocol": "'ntlm'",
                "user": _USER["user"],
                "domain": f"coalesce(text(smb.ntlmssp.domain), {_USER['domain']})",
                "workstation": "text(smb.ntlmssp.host)",
                "success": _SUCCESS,
                "reason": f"if(NOT {_SUCCESS}, {m.term(_STATUS)}, NULL)",
                "secret_seen": "if(text(smb.ntlmssp.user) IS NOT NULL, true, NULL)",
            },
            where=_BY_NTLM,
        ),
    ),
    "an SMB command that is not a login, a remote call, or access to a share or file",
)
DCERPC = LogMap(
    (
        Output(
            c.Smb,
            {
                **AS_WRITTEN,
                **_call("dcerpc"),
                "action": "if(text(dcerpc.request) = 'REQUEST', 'call', NULL)",
            },
            where=f"text(dcerpc.request) = 'REQUEST' OR {_call('dcerpc')['is_bind']}",
            finish=_with_names,
            then=f"""SELECT *, {_INTERFACE} AS interface FROM lines
                WINDOW whole AS (PARTITION BY {_FLOW}) QUALIFY action IS NOT NULL""",
        ),
    ),
    "a DCE/RPC message that is neither a bind nor a call",
)
