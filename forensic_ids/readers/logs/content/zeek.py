"""The fields of Zeek's logs, from Bro 2 on, by each log's path."""

from forensic_ids.flows import content as c
from forensic_ids.readers.logs.content import maps as m
from forensic_ids.readers.logs.content import zeek_windows
from forensic_ids.readers.logs.content.maps import LogMap, Output
from forensic_ids.readers.logs.content.zeek_ends import ENDS, OVER_TCP, OVER_UDP, WITH_PROTO

_IS_NBNS = f"{m.dns_protocol('port(id.resp_p)', 'port(id.orig_p)')} = 'nbns'"
# Older versions have no name for the newer types, and NetBIOS has its own for two numbers.
_TYPE = f"""CASE WHEN number(qtype) IN (32, 33) AND {_IS_NBNS}
        THEN if(number(qtype) = 32, 'NB', 'NBSTAT')
    WHEN text(qtype_name) = '*' THEN 'ANY'
    WHEN coalesce(prefix(text(qtype_name), 'query-'), true)
        THEN CASE number(qtype) WHEN 1 THEN 'A' WHEN 28 THEN 'AAAA' WHEN 64 THEN 'SVCB'
            WHEN 65 THEN 'HTTPS' ELSE 'TYPE' || number(qtype) END
    ELSE text(qtype_name) END"""
_DNS = Output(
    c.Dns,
    {
        **WITH_PROTO,
        "protocol": m.dns_protocol("port(id.resp_p)", "port(id.orig_p)"),
        "query": m.domain("text(query)"),
        "type": _TYPE,
        "rcode": "text(rcode_name)",
        # Zeek puts the type and the length before each piece of a text.
        "answers": r"""list_transform(texts(answers), lambda it:
            if(prefix(it, 'TXT ') OR prefix(it, 'SPF '),
                regexp_replace(it, '(^| )(TXT|SPF) \d+ ', '', 'g'), it))""",
        "ttl": """try_cast(list_min(try_cast(texts(TTLs) AS DOUBLE[])) AS BIGINT)""",
        "asked": """number(qtype) IS NOT NULL OR text(qtype_name) IS NOT NULL
            OR NOT (logged(qtype) OR logged(qtype_name))""",
    },
    where="coalesce(number(opcode), 0) = 0",
)
_REGISTRATIONS = Output(
    c.OwnName,
    {**WITH_PROTO, "address": "address(id.orig_h)", "name": "text(query)", "protocol": "'nbns'"},
    where=f"""number(opcode) IN (5, 8, 9, 15) AND {_IS_NBNS} AND number(qtype) IS NOT NULL
        AND address(id.orig_h) IS NOT NULL AND text(query) IS NOT NULL""",
    # The log does not say which names are those of a group, but only a group's is shared.
    then="""FROM lines WHERE NOT regexp_matches(upper(name), '^(WORKGROUP|MSHOME)$|__MSBROWSE__')
        QUALIFY count(DISTINCT address) OVER (PARTITION BY upper(name)) = 1""",
)

_HTTP = Output(
    c.Http,
    {
        **OVER_TCP,
        "method": "text(method)",
        "host": m.host("text(host)"),
        "uri": "text(uri)",
        "user_agent": "text(user_agent)",
        "status": "number(status_code)",
        "request_bytes": "if(text(method) IS NULL AND logged(method), NULL, "
        "number(request_body_len))",
        "response_bytes": "if(number(status_code) IS NULL AND logged(status_code), NULL, "
        "number(response_body_len))",
        "referrer": "text(referrer)",
        "response_content": "texts(resp_mime_types)[1]",
        "header_names": "array_to_string(texts(client_header_names), ',')",
        "secret_seen": "if(text(username) IS NOT NULL, true, NULL)",
    },
)
_BASIC = Output(
    c.Login,
    {
        **OVER_TCP,
        **m.account("text(username)"),
        "protocol": "'http'",
        "success": """CASE WHEN number(status_code) IN (401, 407) THEN false
            WHEN number(status_code) < 400 THEN true END""",
        "service": m.host("text(host)"),
        "method": "'Basic'",
        "reason": "if(number(status_code) IN (401, 407), number(status_code)::VARCHAR, NULL)",
        "secret_seen": "true",
    },
    where="text(username) IS NOT NULL",
    # A client repeats accepted credentials in every request of the connection.
    then="""FROM lines QUALIFY success IS false OR lag(success IS false, 1, true) OVER (
        PARTITION BY uid, src_ip, src_port, dst_ip, "user", domain ORDER BY record)""",
)

_VERSION = m.tls_version("text(version)")
_CIPHERS = {
    "unknown-4865": "TLS_AES_128_GCM_SHA256",
    "unknown-4866": "TLS_AES_256_GCM_SHA384",
    "unknown-4867": "TLS_CHACHA20_POLY1305_SHA256",
}
_SSL = {
    **ENDS,
    # The log has QUIC's handshakes too, and does not say which those are.
    "transport": f"""CASE WHEN prefix(text(version), 'DTLS') THEN {m.UDP}
        WHEN {_VERSION} <> 'TLS 1.3' THEN {m.TCP} END""",
    "protocol": "if(prefix(text(version), 'DTLS'), 'dtls', 'tls')",
    "server_name": "lower(text(server_name))",
    "version": _VERSION,
    "cipher": m.mapped("text(cipher)", _CIPHERS, "text(cipher)"),
    "alpn": "text(next_protocol)",
    "ja3": "text(ja3)",
    "ja4": "text(ja4)",
    "subject": "text(subject)",
    "issuer": "coalesce(text(issuer), text(issuer_subject))",
    "not_before": m.moment("text(not_valid_before)"),
    "not_after": m.moment("text(not_valid_after)"),
    "certificate": "coalesce(texts(cert_chain_fps)[1], texts(cert_chain_fuids)[1])",
    "alert": "text(last_alert)",
}
_QUIC = {
    **OVER_UDP,
    "protocol": "'quic'",
    "server_name": "lower(text(server_name))",
    "alpn_offered": "if(text(client_protocol) IS NULL, NULL, [text(client_protocol)])",
}
_CERTIFICATE = "coalesce(text(fingerprint), text(id))"
_X509 = {
    "time": "time(ts)",
    "certificate": _CERTIFICATE,
    "subject": "text(certificate.subject)",
    "issuer": "text(certificate.issuer)",
    "not_before": m.moment("text(certificate.not_valid_before)"),
    "not_after": m.moment("text(certificate.not_valid_after)"),
    "certificate_names": "list_transform(texts(san.dns), lambda it: lower(it))",
}
_SSH = {
    **OVER_TCP,
    "client": "text(client)",
    "server": "text(server)",
    "version": "number(version)::VARCHAR",
    "guessed_attempts": "number(auth_attempts)",
    "guessed_success": "flag(auth_success)",
}
_DHCP = {
    **OVER_UDP,
    "uid": "coalesce(text(uid), texts(uids)[1])",
    "src_ip": "coalesce(address(client_addr), address(id.orig_h))",
    "dst_ip": "coalesce(address(server_addr), address(id.resp_h))",
    # Before 2.6, a line is an acknowledgement.
    "messages": """coalesce(array_to_string(texts(msg_types), ','),
        if(address(assigned_ip) IS NULL, NULL, 'ACK'))""",
    "mac": "lower(text(mac))",
    # Not client_addr, which can be that of a relay.
    "address": "nullif(coalesce(address(assigned_addr), address(assigned_ip)), '0.0.0.0')",
    "host_name": "coalesce(text(host_name), text(client_fqdn))",
    "domain": "text(domain)",
    "vendor": "text(client_software)",
    "lease_seconds": "number(lease_time)",
}

_CARRIER = m.mapped(
    "text(source)", {"HTTP": "http", "FTP_DATA": "ftp", "SMTP": "smtp", "SMB": "smb"}
)
# Zeek does not mark a file whose connection was cut, so only a stated size shows it to be complete.
_WHOLE = """CASE WHEN number(missing_bytes) > 0 OR number(overflow_bytes) > 0
    OR number(seen_bytes) < number(total_bytes) THEN false
    WHEN number(seen_bytes) = number(total_bytes) THEN true END"""
# From the hash of a login form, its password could be guessed.
_MAY_BE_A_FORM = """(text(source) = 'HTTP' AND flag(is_orig) IS NOT false AND text(filename) IS NULL
    AND coalesce(regexp_matches(text(mime_type), '^text/|json|xml|form'), true))"""
_FILES = Output(
    c.File,
    {
        **OVER_TCP,
        "uid": "coalesce(text(uid), texts(conn_uids)[1])",
        "src_ip": """coalesce(address(id.orig_h), CASE flag(is_orig)
            WHEN true THEN address(tx_hosts) WHEN false THEN address(rx_hosts) END)""",
        "dst_ip": """coalesce(address(id.resp_h), CASE flag(is_orig)
            WHEN true THEN address(rx_hosts) WHEN false THEN address(tx_hosts) END)""",
        "protocol": _CARRIER,
        # Either end can open FTP's data connection.
        "direction": f"""CASE WHEN text(source) <> 'FTP_DATA' THEN CASE flag(is_orig)
            WHEN true THEN '{c.UPLOAD}' WHEN false THEN '{c.DOWNLOAD}' END END""",
        "name": m.base_name("text(filename)"),
        "type": "text(mime_type)",
        "size": "number(total_bytes)",
        "complete": _WHOLE,
        "seen_bytes": "number(seen_bytes)",
        "source": "if(text(source) = 'SMB', text(filename), NULL)",
        **{
            it: f"if({_WHOLE} AND NOT {_MAY_BE_A_FORM}, lower(text({it})), NULL)" for it in m.HASHES
        },
        "file": "coalesce(text(fuid), record::VARCHAR)",
    },
    where=f"""{_CARRIER} IS NOT NULL AND NOT (text(source) = 'SMTP' AND text(filename) IS NULL
        AND coalesce(prefix(text(mime_type), 'text/'), true))""",
    # A file that came over several connections has a line for each.
    then="FROM lines QUALIFY record = min(record) OVER (PARTITION BY file, time, seen_bytes)",
)

_FTP_USER = "nullif(text(user), '<unknown>')"
_FTP = Output(
    c.Ftp,
    {
        **OVER_TCP,
        "command": "upper(text(command))",
        # Zeek makes a URL of it, with a dot for a working folder that it does not know.
        "path": r"regexp_replace(text(arg), '^ftp://[^/]*(/\./)?', '')",
        "user": _FTP_USER,
        "reply": "number(reply_code)",
    },
    where=f"upper(text(command)) IN {m.FILE_COMMANDS}",
)
_FTP_LOGINS = Output(
    c.Login,
    {
        **OVER_TCP,
        **m.account(_FTP_USER),
        "protocol": "'ftp'",
        "is_attempt": "upper(text(command)) IS NOT DISTINCT FROM 'PASS'",
        "is_served": f"""number(reply_code) < 300
            AND upper(text(command)) IN {(*m.FILE_COMMANDS, "PASV", "EPSV", "PORT", "EPRT")}""",
        "reply": "number(reply_code)",
    },
    where=f"{_FTP_USER} IS NOT NULL",
    # By default the login has no line. The user's first command then stands for it.
    then="""
        SELECT *, if(is_attempt AND reply >= 400, reply::VARCHAR, NULL) AS reason,
            CASE WHEN NOT is_attempt THEN if(bool_or(is_served) OVER session, true, NULL)
                WHEN reply = 230 THEN true WHEN reply = 530 THEN false END AS success,
            if(is_attempt, true, NULL) AS secret_seen
        FROM lines
        WINDOW session AS (PARTITION BY uid, src_ip, src_port, dst_ip, "user", domain)
        QUALIFY is_attempt
            OR record = min(record) OVER session AND NOT bool_or(is_attempt) OVER session""",
)
_SMTP = Output(
    c.Mail,
    {
        **OVER_TCP,
        "sender": m.mailbox("text(mailfrom)"),
        "recipients": f"list_transform(texts(rcptto), lambda it: {m.mailbox('it')})",
        "subject": "header(subject)",
        "header_from": "header(from)",
        "header_to": "nullif(list_concat(texts(to), texts(cc)), [])",
        "message_id": "text(msg_id)",
        "helo": "text(helo)",
        "user_agent": "text(user_agent)",
        # Without a body, the last reply was to some earlier command.
        "accepted": """CASE WHEN text(last_reply)[1] IN ('4', '5') THEN false
            WHEN prefix(text(last_reply), '250') AND len(texts(fuids)) > 0 THEN true END""",
    },
    where="coalesce(text(mailfrom), texts(rcptto)[1], header(from), header(subject)) IS NOT NULL",
)
_NOTICE = {
    **WITH_PROTO,
    "src_ip": "coalesce(address(id.orig_h), address(src))",
    "dst_ip": "coalesce(address(id.resp_h), address(dst))",
    "sensor": "'Zeek'",
    "signature": "text(note)",
    "message": "prose(msg)",
    "action": "array_to_string(texts(actions), ',')",
}


def _frames(side: str, ends: dict[str, str]) -> Output:
    mac = m.unicast_mac(f"text({side}_l2_addr)")
    return Output(c.Frame, {**ends, "mac": mac}, f"{mac} IS NOT NULL AND number({side}_pkts) > 0")


CONNECTIONS = LogMap(
    (_frames("orig", WITH_PROTO), _frames("resp", m.turned(WITH_PROTO))), is_flow=True
)
MAPS = {
    "dns": LogMap((_DNS, _REGISTRATIONS), m.NOT_A_LOOK_UP),
    "http": LogMap((_HTTP, _BASIC)),
    "ssl": LogMap((Output(c.Tls, _SSL),)),
    "quic": LogMap((Output(c.Tls, _QUIC),)),
    "x509": LogMap(
        (Output(c.Certificate, _X509, f"{_CERTIFICATE} IS NOT NULL"),),
        "a certificate with no fingerprint or identifier",
    ),
    "ssh": LogMap((Output(c.Ssh, _SSH),)),
    "dhcp": LogMap((Output(c.Dhcp, _DHCP),)),
    "files": LogMap(
        (_FILES,), "a certificate, the body of an email, or a file carried by another protocol"
    ),
    **zeek_windows.MAPS,
    "ftp": LogMap((_FTP, _FTP_LOGINS), m.OTHER_FTP_COMMAND),
    "smtp": LogMap((_SMTP,), m.NO_CLEAR_MAIL),
    "notice": LogMap((Output(c.Alert, _NOTICE),)),
}
