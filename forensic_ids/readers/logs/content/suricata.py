"""The fields of Suricata's events, by each event's type."""

from forensic_ids.flows import content as c
from forensic_ids.readers.logs.content import maps as m
from forensic_ids.readers.logs.content import suricata_names as names
from forensic_ids.readers.logs.content import suricata_windows as windows
from forensic_ids.readers.logs.content.maps import LogMap, Output
from forensic_ids.readers.logs.content.suricata_ends import (
    AS_WRITTEN,
    CLIENT,
    ORIENTED,
    SAYS_TURNED,
    served_at,
)

# Its `length` is that of the body as it was sent, perhaps compressed, and so is not read.
_HTTP = {
    **AS_WRITTEN,
    "method": "text(http.http_method)",
    "host": m.host("text(http.hostname)"),
    "uri": "text(http.url)",
    "user_agent": "text(http.http_user_agent)",
    "status": "number(http.status)",
    "version": r"nullif(regexp_extract(text(http.protocol), '^HTTP/(\d(\.\d)?)$', 1), '')",
    "referrer": "text(http.http_refer)",
    "response_type": "text(http.http_content_type)",
    "location": "text(http.redirect)",
}


def _distinguished(name: str) -> str:
    """Suricata writes the parts in the certificate's order, and RFC 4514 in the reverse."""
    parts = rf"string_split(regexp_replace({name}, ', ([\w.]+=)', chr(31) || '\1', 'g'), chr(31))"
    escaped = (
        rf"""list_transform({parts}, lambda it: regexp_replace(it, '[,+"\\<>;]', '\\\0', 'g'))"""
    )
    return f"array_to_string(list_reverse({escaped}), ',')"


_TLS = {
    **AS_WRITTEN,
    "protocol": "'tls'",
    "server_name": "lower(text(tls.sni))",
    "version": m.tls_version("text(tls.version)"),
    "alpn_offered": "texts(tls.client_alpns)",
    "alpn": "texts(tls.server_alpns)[1]",
    "ja3": "text(tls.ja3.hash)",
    "ja4": "text(tls.ja4)",
    "subject": _distinguished("text(tls.subject)"),
    "issuer": _distinguished("text(tls.issuerdn)"),
    "not_before": m.moment("text(tls.notbefore)"),
    "not_after": m.moment("text(tls.notafter)"),
    "certificate_names": "list_transform(texts(tls.subjectaltname), lambda it: lower(it))",
    "certificate": "replace(text(tls.fingerprint), ':', '')",
}
_QUIC = Output(
    c.Tls,
    {
        **AS_WRITTEN,
        "protocol": "'quic'",
        "server_name": "lower(text(quic.sni))",
        "ja3": "text(quic.ja3.hash)",
        "ja4": "text(quic.ja4)",
    },
    where="coalesce(text(quic.sni), text(quic.ja3.hash), text(quic.ja4)) IS NOT NULL",
    then="""FROM lines QUALIFY record = min(record) OVER (
        PARTITION BY coalesce(uid, record::VARCHAR), server_name, ja3, ja4)""",
)
_SSH_VERSIONS = "[text(ssh.client.proto_version), text(ssh.server.proto_version)]"
_SSH = {
    **AS_WRITTEN,
    **{
        end: f"'SSH-' || text(ssh.{end}.proto_version) || '-' || text(ssh.{end}.software_version)"
        for end in ("client", "server")
    },
    # 1.99 offers both.
    "version": f"list_min(list_filter({_SSH_VERSIONS}, lambda it: it <> '1.99'))[1]",
}
_DHCP_ENDS = m.turned(AS_WRITTEN, "text(dhcp.type) = 'reply'")
_DHCP = {
    **_DHCP_ENDS,
    "src_ip": f"nullif({_DHCP_ENDS['src_ip']}, '255.255.255.255')",
    "messages": "upper(text(dhcp.dhcp_type))",
    "mac": "lower(text(dhcp.client_mac))",
    "address": """coalesce(
        if(text(dhcp.dhcp_type) = 'ack', nullif(address(dhcp.assigned_ip), '0.0.0.0'), NULL),
        nullif(address(dhcp.client_ip), '0.0.0.0'))""",
    "host_name": "text(dhcp.hostname)",
    "vendor": "text(dhcp.vendor_class_identifier)",
    "lease_seconds": "number(dhcp.lease_time)",
    "subnet_mask": "address(dhcp.subnet_mask)",
    "routers": "texts(dhcp.routers)",
}

_CARRIER = m.mapped(
    "text(app_proto)",
    {"http": "http", "http2": "http", "ftp-data": "ftp", "smtp": "smtp", "smb": "smb"},
)
# A client can close a file on a share after reading only its start.
_WHOLE = """CASE WHEN flag(fileinfo.gaps) OR text(fileinfo.state) = 'TRUNCATED' THEN false
    WHEN number(http.status) = 206 OR number(fileinfo.start) IS NOT NULL THEN NULL
    WHEN text(fileinfo.state) = 'CLOSED' AND text(app_proto) <> 'smb' THEN true END"""
_NAME = f"""if({_CARRIER} = 'http' AND prefix(text(fileinfo.filename), '/'),
    regexp_replace(text(fileinfo.filename), '[?;&=].*', ''), text(fileinfo.filename))"""
# Of the descriptions that libmagic gives, only those of programs are read.
_BY_MAGIC = " ".join(
    f"WHEN regexp_matches(text(fileinfo.magic), '^({start})') THEN 'application/x-{kind}'"
    for start, kind in (
        ("PE32|MS-DOS executable", "dosexec"),
        ("ELF .*executable", "executable"),
        ("ELF .*shared object", "sharedlib"),
        ("Mach-O", "mach-o-executable"),
    )
)
# From the hash of a login form, its password could be guessed.
_UNLESS_A_FORM = ", ".join(
    f"if(is_nameless AND is_turned IS NOT true, NULL, {it}) AS {it}" for it in m.HASHES
)
_FILES = Output(
    c.File,
    {
        **AS_WRITTEN,  # from the sender of the file
        "says_turned": "NULL::BOOLEAN",
        "seems_turned": f"""CASE {_CARRIER} WHEN 'smtp' THEN false
            WHEN 'smb' THEN {served_at(139, 445)}
            WHEN 'http' THEN {served_at("coalesce(number(http.http_port), 80)")} END""",
        "protocol": _CARRIER,
        "name": m.base_name(_NAME),
        "size": f"if({_WHOLE}, number(fileinfo.size), NULL)",
        "type": f"CASE {_BY_MAGIC} END",
        "complete": _WHOLE,
        "seen_bytes": "number(fileinfo.size)",
        "reply_type": "text(http.http_content_type)",
        "source": f"""CASE {_CARRIER} WHEN 'smb' THEN text(fileinfo.filename)
            WHEN 'http' THEN if(prefix(text(http.url), '/'), concat('http://' ||
                text(http.hostname) || concat(':' || nullif(number(http.http_port), 80)),
                text(http.url)), text(http.url)) END""",
        **{it: f"if({_WHOLE}, text(fileinfo.{it}), NULL)" for it in m.HASHES},
        "is_nameless": f"{_CARRIER} = 'http' AND coalesce(prefix({_NAME}, '/'), true)",
    },
    where=f"{_CARRIER} IS NOT NULL",
    # Either end can open FTP's data connection.
    then=f"""
        SELECT * REPLACE ({_UNLESS_A_FORM}), if(is_turned, reply_type, NULL) AS claimed_type,
            CASE WHEN protocol <> 'ftp' THEN
                CASE is_turned WHEN true THEN '{c.DOWNLOAD}' WHEN false THEN '{c.UPLOAD}' END
            END AS direction
        FROM ({ORIENTED})""",
)

_COMMAND = "upper(text(ftp.command))"
_FTP_LINES = {
    **AS_WRITTEN,
    "command": _COMMAND,
    "named": f"if({_COMMAND} = 'USER', text(ftp.command_data), NULL)",
    "path": f"if({_COMMAND} IN {m.FILE_COMMANDS}, text(ftp.command_data), NULL)",
    "reply": "try_cast(texts(ftp.completion_code)[-1] AS INTEGER)",
}
_SESSION = "(PARTITION BY uid, src_ip, src_port, dst_ip ORDER BY record)"
_FTP_USER = m.account("account")
_FTP = (
    Output(
        c.Ftp,
        _FTP_LINES,
        where=f"{_COMMAND} IN {('USER', *m.FILE_COMMANDS)}",
        then=f"""SELECT *, last(named IGNORE NULLS) OVER {_SESSION} AS "user" FROM lines
            QUALIFY command <> 'USER'""",
    ),
    Output(
        c.Login,
        _FTP_LINES,
        where=f"{_COMMAND} IN ('USER', 'PASS')",
        then=f"""
            SELECT *, 'ftp' AS protocol, {_FTP_USER["user"]} AS "user",
                {_FTP_USER["domain"]} AS domain,
                CASE reply WHEN 230 THEN true WHEN 530 THEN false END AS success,
                if(reply >= 400, reply::VARCHAR, NULL) AS reason, command = 'PASS' AS secret_seen
            FROM (SELECT *, last(named IGNORE NULLS) OVER {_SESSION} AS account FROM lines
                QUALIFY command = 'PASS'
                    OR lead(command) OVER {_SESSION} IS DISTINCT FROM 'PASS')""",
    ),
)
_SMTP = Output(
    c.Mail,
    {
        **AS_WRITTEN,
        "sender": m.mailbox("text(smtp.mail_from)"),
        "recipients": f"list_transform(texts(smtp.rcpt_to), lambda it: {m.mailbox('it')})",
        "subject": "header(email.subject)",
        "attachments": "texts(email.attachment)",
        "header_from": "header(email.from)",
        "header_to": "nullif(list_concat(texts(email.to), texts(email.cc)), [])",
        "message_id": "text(email.message_id)",
        "helo": "text(smtp.helo)",
        "user_agent": "coalesce(text(email.user_agent), text(email.x_mailer))",
    },
    where="coalesce(text(smtp.mail_from), texts(smtp.rcpt_to)[1], header(email.from)) IS NOT NULL",
)
_ARP = Output(
    c.Arp,
    {
        "time": "time(timestamp)",
        "src_ip": "address(arp.src_ip)",
        "dst_ip": "address(arp.dest_ip)",
        "operation": "text(arp.opcode)",
        "mac": "lower(text(arp.src_mac))",
        "target_mac": m.unicast_mac("text(arp.dest_mac)"),
        "frame_mac": "lower(text(ether.src_mac))",
    },
    where="text(arp.opcode) IN ('request', 'reply') AND text(arp.src_mac) IS NOT NULL",
)
_ALERTS = Output(
    c.Alert,
    {
        **AS_WRITTEN,
        "says_turned": SAYS_TURNED,
        "seems_turned": "NULL::BOOLEAN",
        "sensor": "'Suricata'",
        "signature": "text(alert.signature)",
        "signature_id": "text(alert.signature_id)",
        "category": "text(alert.category)",
        "severity": "number(alert.severity)",
        "action": "text(alert.action)",
    },
    then=ORIENTED,
)


def _frames(side: str, way: str, ends: dict[str, str]) -> Output:
    """The MAC address of one end, if the flow event lists just one for it.

    A longer list can hold a router's. Other events give the addresses of one packet, which need not
    have come from the event's source.
    """
    macs = f"texts(ether.{side}_macs)"
    mac = m.unicast_mac(f"{macs}[1]")
    return Output(
        c.Frame,
        {**ends, "time": "time(flow.start)", "mac": mac},
        f"len({macs}) = 1 AND {mac} IS NOT NULL AND number(flow.pkts_{way}) > 0",
    )


FLOWS_WITH_FRAMES = LogMap(
    (
        CLIENT,
        _frames("src", "toserver", AS_WRITTEN),
        _frames("dest", "toclient", m.turned(AS_WRITTEN)),
    ),
    is_flow=True,
)
MAPS = {
    "flow": LogMap((CLIENT,), is_flow=True),
    "netflow": LogMap((), is_flow=True),
    "alert": LogMap((_ALERTS,), is_flow=True),
    "dns": names.DNS,
    "mdns": names.MDNS,
    "http": LogMap((CLIENT, Output(c.Http, _HTTP))),
    "tls": LogMap((CLIENT, Output(c.Tls, _TLS))),
    "quic": LogMap((_QUIC,), "a QUIC packet without a ClientHello"),
    "ssh": LogMap((CLIENT, Output(c.Ssh, _SSH))),
    "dhcp": LogMap((Output(c.Dhcp, _DHCP),)),
    "fileinfo": LogMap((_FILES,), "a file carried by a protocol other than HTTP, FTP, SMTP or SMB"),
    "krb5": windows.KERBEROS,
    "smb": windows.SMB,
    "dcerpc": windows.DCERPC,
    "ftp": LogMap(_FTP, m.OTHER_FTP_COMMAND),
    "smtp": LogMap((CLIENT, _SMTP), m.NO_CLEAR_MAIL),
    "arp": LogMap((_ARP,), "an ARP message that is neither a request nor a reply"),
}
