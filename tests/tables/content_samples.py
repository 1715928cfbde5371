"""Lines of Zeek's logs and Suricata's events that record what the traffic says."""

import json

from tests.tables.samples import ZEEK_ROW, zeek_tsv

SECRET = "hunter2secret"
SHA256 = "ab" * 32
_ID = {name: ZEEK_ROW[name] for name in list(ZEEK_ROW)[:6]}


def _line(fields, values, ends=_ID):
    return ends | dict.fromkeys(fields.split()) | values


DNS = _line(
    """proto trans_id rtt query qclass qclass_name qtype qtype_name rcode rcode_name AA TC RD RA Z
    answers TTLs rejected""",
    {"id.resp_p": 53, "proto": "udp", "trans_id": 7, "query": "WWW.Example.org", "qtype": 1}
    | {"qtype_name": "A", "rcode": 0, "rcode_name": "NOERROR", "TTLs": [300.0, 20.0]}
    | {"answers": ["a,b.example.org", "192.0.2.7"]}
    | dict.fromkeys(("AA", "TC", "RD", "RA", "rejected"), False),
)
HTTP = _line(
    """trans_depth method host uri referrer version user_agent origin request_body_len
    response_body_len status_code status_msg info_code info_msg tags username password proxied
    orig_fuids orig_filenames orig_mime_types resp_fuids resp_filenames resp_mime_types""",
    {"trans_depth": 1, "method": "GET", "host": "Example.org:8080", "uri": f"/a?token={SECRET}"}
    | {"user_agent": '"Odd" \\ agent; é, 1', "request_body_len": 0, "response_body_len": 12}
    | {"status_code": 200, "tags": [], "username": "LAB\\ann", "password": SECRET},
)
SSL = _line(
    """version cipher curve server_name resumed last_alert next_protocol established ssl_history
    cert_chain_fps client_cert_chain_fps sni_matches_cert""",
    {"version": "TLSv12", "cipher": "TLS_RSA_WITH_RC4_128_MD5", "server_name": "Example.org"}
    | {"resumed": False, "established": True, "cert_chain_fps": [SHA256, "cd" * 32]},
)
FILES = {"ts": _ID["ts"], "fuid": "FaGjhv1ozACeoEnwg5"} | _line(
    """source depth analyzers mime_type filename duration local_orig is_orig seen_bytes total_bytes
    missing_bytes overflow_bytes timedout parent_fuid md5 sha1 sha256""",
    {"source": "HTTP", "mime_type": "application/x-dosexec", "filename": "dir\\a.exe"}
    | {"is_orig": False, "seen_bytes": 9, "total_bytes": 9, "missing_bytes": 0}
    | {"timedout": False, "sha256": SHA256},
)
KERBEROS = _line(
    """request_type client service success error_msg from till cipher forwardable renewable
    client_cert_subject client_cert_fuid server_cert_subject server_cert_fuid""",
    {"request_type": "AS", "client": "ann/LAB.TEST", "service": "krbtgt/LAB.TEST", "success": True},
)
FTP = _line(
    """user password command arg mime_type file_size reply_code reply_msg data_channel.passive
    data_channel.orig_h data_channel.resp_h data_channel.resp_p fuid""",
    {"user": "ann", "password": SECRET, "command": "RETR", "arg": "ftp://10.0.0.2/pub/a.txt"}
    | {"reply_code": 226},
)
X509 = _line(
    """fingerprint certificate.version certificate.serial certificate.subject certificate.issuer
    certificate.not_valid_before certificate.not_valid_after certificate.key_alg certificate.sig_alg
    certificate.key_type certificate.key_length certificate.exponent certificate.curve san.dns
    san.uri san.email san.ip basic_constraints.ca basic_constraints.path_len host_cert
    client_cert""",
    {"fingerprint": SHA256, "certificate.version": 3, "certificate.serial": "01"}
    | {"certificate.subject": "CN=a,O=b", "certificate.not_valid_before": 1500000000.0}
    | {"san.dns": ["A.test", "b.test"]},
    {"ts": _ID["ts"]},
)
DHCP = _line(
    """uids client_addr server_addr mac host_name client_fqdn domain requested_addr assigned_addr
    lease_time client_message server_message msg_types duration""",
    {"uids": [_ID["uid"], "C4J4Th3PJpwUYZZ6gc"], "mac": "08:00:27:00:00:01", "host_name": "PC-1"}
    | {"assigned_addr": "10.0.0.9", "lease_time": 600.0, "msg_types": ["REQUEST", "ACK"]},
    {"ts": _ID["ts"]},
)
LOGS = {
    "dns": DNS,
    "http": HTTP,
    "ssl": SSL,
    "files": FILES,
    "kerberos": KERBEROS,
    "ftp": FTP,
    "x509": X509,
    "dhcp": DHCP,
    "quic": _line(
        "version client_initial_dcid client_scid server_scid server_name client_protocol history",
        {"client_initial_dcid": "95412c47", "server_name": "q.test", "client_protocol": "h3"}
        | {"history": "ISis"},
    ),
    "ssh": _line(
        """version auth_success auth_attempts direction client server cipher_alg mac_alg
        compression_alg kex_alg host_key_alg host_key""",
        {"version": 2, "auth_success": False, "auth_attempts": 3, "client": "SSH-2.0-a"},
    ),
    "ntlm": _line(
        """username hostname domainname server_nb_computer_name server_dns_computer_name
        server_tree_name success""",
        {"username": "ann", "hostname": "PC-1", "domainname": "LAB", "success": False},
    ),
    "smb_files": _line(
        """fuid action path name size prev_name times.modified times.accessed times.created
        times.changed""",
        {"action": "SMB::FILE_RENAME", "path": "\\\\dc\\C$", "name": "x\\b", "prev_name": "a"},
    ),
    "smb_mapping": _line(
        "path service native_file_system share_type", {"path": "\\\\dc\\IPC$", "share_type": "PIPE"}
    ),
    "dce_rpc": _line(
        "rtt named_pipe endpoint operation",
        {"named_pipe": "\\pipe\\svcctl", "endpoint": "svcctl", "operation": "CreateServiceW"}
        | {"id.resp_p": 445},
    ),
    "smtp": _line(
        """trans_depth helo mailfrom rcptto date from to cc reply_to msg_id in_reply_to subject
        x_originating_ip first_received second_received last_reply path user_agent tls fuids""",
        {"trans_depth": 1, "mailfrom": "<a@a.test>", "rcptto": ["b@b.test"], "tls": False}
        | {"from": '"A" <a@a.test>', "subject": "=?utf-8?q?caf=C3=A9?=", "last_reply": "550 No"},
    ),
    "notice": _line(
        """fuid file_mime_type file_desc proto note msg sub src dst p n peer_descr actions
        email_dest suppress_for""",
        {"note": "Site::Odd", "msg": f"Got ftp://ann:{SECRET}@h/ with password: {SECRET}"}
        | {"sub": SECRET, "proto": "tcp", "actions": ["Notice::ACTION_LOG"]},
    ),
}


def _cell(value):
    if isinstance(value, list):
        return ",".join(str(_cell(it)).replace(",", "\\x2c") for it in value) or "(empty)"
    if isinstance(value, str):
        return value.replace("\\", "\\\\").replace("é", "\\xc3\\xa9")
    return "FT"[value] if isinstance(value, bool) else value


def tsv(rows, path="log"):
    return zeek_tsv([{name: _cell(it) for name, it in row.items()} for row in rows], path)


def without_header(log):
    return "".join(line for line in log.splitlines(True) if not line.startswith("#"))


def event(kind, fields, flow=1, port=80, turned=False, **more):
    """From 10.0.0.1:40000 to 10.0.0.2, or back."""
    ends = [("10.0.0.1", 40000), ("10.0.0.2", port)][:: -1 if turned else 1]
    named = dict(zip(("src_ip", "src_port", "dest_ip", "dest_port"), sum(ends, ()), strict=True))
    head = {"timestamp": "2025-09-16T10:00:00.250000-0400", "flow_id": flow, "event_type": kind}
    return json.dumps(head | named | {"proto": "TCP", kind: fields} | more) + "\n"
