"""Zeek's logs of Kerberos, NTLM, SMB and DCE/RPC."""

from forensic_ids.flows import content as c
from forensic_ids.readers.logs.content import maps as m
from forensic_ids.readers.logs.content.maps import LogMap, Output
from forensic_ids.readers.logs.content.zeek_ends import ENDS, OVER_TCP

_PRINCIPAL = m.account("regexp_replace(text(client), '/[^/]*$', '')")
_ASKS_FOR_RETRY = m.asks_for_retry("text(error_msg)")
_KERBEROS = {
    **ENDS,
    "protocol": "'kerberos'",
    "user": _PRINCIPAL["user"],
    "domain": "nullif(regexp_extract(text(client), '/([^/]*)$', 1), '')",
    "success": f"if({_ASKS_FOR_RETRY}, NULL, flag(success))",
    "service": "text(service)",
    "method": "text(request_type)",
    "reason": f"if({_ASKS_FOR_RETRY}, NULL, {m.term('text(error_msg)')})",
}
_NTLM_USER = m.account("text(username)")
_NTLM = {
    **OVER_TCP,
    "protocol": "'ntlm'",
    "user": _NTLM_USER["user"],
    "domain": f"coalesce(text(domainname), {_NTLM_USER['domain']})",
    "success": "flag(success)",
    "workstation": "text(hostname)",
    "service": "coalesce(text(server_nb_computer_name), text(server_dns_computer_name))",
    "reason": f"if(flag(success), NULL, {m.term('text(status)')})",
    "secret_seen": "if(text(username) IS NOT NULL, true, NULL)",
}

_ACTION = "lower(regexp_extract(text(action), '_(OPEN|READ|WRITE|DELETE|RENAME)$', 1))"
_SHARE_TYPES = {"DISK": "disk", "FILE": "disk", "PIPE": "pipe", "PRINT": "printer"}
_SMB_FILES = {
    **OVER_TCP,
    "action": _ACTION,
    "share": "text(path)",
    "share_type": m.mapped("regexp_extract(text(action), '([A-Z]+)_', 1)", _SHARE_TYPES),
    "path": f"if({_ACTION} = 'rename', text(prev_name), nullif(text(name), '<share_root>'))",
    "new_path": f"if({_ACTION} = 'rename', text(name), NULL)",
}
_SMB_MAPPING = {
    **OVER_TCP,
    "action": "'connect'",
    "share": "text(path)",
    "share_type": m.mapped("text(share_type)", _SHARE_TYPES),
}
_DCE_RPC = {
    **OVER_TCP,
    "action": "'call'",
    # The server names a port or a pipe there, even where the call came over plain TCP.
    "path": r"""CASE WHEN port(id.resp_p) IN (139, 445)
        THEN nullif(regexp_replace(text(named_pipe), '(?i)^\\pipe\\|^\d+$', ''), '') END""",
    "interface": "regexp_replace(text(endpoint), '^unknown-', '')",
    "operation": "regexp_replace(text(operation), '^unknown-', '')",
}

MAPS = {
    "kerberos": LogMap((Output(c.Login, _KERBEROS),)),
    "ntlm": LogMap((Output(c.Login, _NTLM),)),
    "smb_files": LogMap(
        (Output(c.Smb, _SMB_FILES, f"{_ACTION} <> ''"),),
        "an SMB command that does not open, read, write, delete or rename a file",
    ),
    "smb_mapping": LogMap((Output(c.Smb, _SMB_MAPPING),)),
    "dce_rpc": LogMap((Output(c.Smb, _DCE_RPC),)),
}
