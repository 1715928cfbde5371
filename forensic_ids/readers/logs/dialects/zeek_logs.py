"""How Zeek's logs of what the traffic says are told apart. `logs.content` has their meanings."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from forensic_ids.readers.logs.source import fold

ALIASES = {name: f"id{name}" for name in ("origh", "origp", "resph", "respp")}
CONNECTION_MARKS = ("conn_state", "orig_pkts", "orig_bytes")
PATH = "_path"


def key_of(name: str) -> str:
    """An underscore in front marks what a platform added, so `_path` is not SMB's `path`."""
    return name if name.startswith("_") else ALIASES.get(fold(name), fold(name))


@lru_cache(1 << 12)
def spelling_of(name: str) -> str:
    """Stricter than `key_of`: DHCP's `host_name` and NTLM's `hostname` can be in one file."""
    return re.sub(r"^(?=(orig|resp)_[hp]$)", "id_", name.lower().replace(".", "_"))


@dataclass(frozen=True)
class ZeekLog:
    """Names are separated by spaces, and those that count only together are joined by `+`."""

    path: str
    title: str
    marks: str  # that no other log has
    cuts: str = ""  # that are enough in a header, where `zeek-cut` has left no mark
    unless: str = ""  # that show a log of another protocol with similar fields

    @cached_property
    def signs(self) -> list[list[str]]:
        return [it.split("+") for it in self.marks.split()]

    @cached_property
    def signatures(self) -> list[tuple[str, ...]]:
        """Something else must show that the table is Zeek's."""
        own = [tuple(map(key_of, it.split("+"))) for it in f"{self.marks} {self.cuts}".split()]
        return [(*names, *context) for names in own for context in _CONTEXTS]


_CONTEXTS = (
    *(("idorigh",), ("idresph",)),
    *(("ts", name) for name in ("uid", "uids", "fuid", "clientaddr", "msgtypes", "suppressfor")),
    *(("ts", f"certificate{name}") for name in ("serial", "subject")),
)
LOGS = (
    ZeekLog("dns", "DNS", "trans_id+rejected qtype_name rcode_name", "query"),
    ZeekLog(
        "http",
        "HTTP",
        "request_body_len method+uri",
        "uri host+user_agent host+method",
        unless="request_path request_from call_id subprotocol",
    ),
    ZeekLog("quic", "QUIC", "client_initial_dcid", "client_protocol"),
    ZeekLog(
        "ssl",
        "TLS",
        "established+resumed ssl_history cipher+server_name",
        "server_name ja3 cert_chain_fps",
    ),
    ZeekLog("x509", "certificate", "certificate.serial certificate.subject"),
    ZeekLog("ssh", "SSH", "auth_attempts auth_success cipher_alg client+server"),
    ZeekLog("dhcp", "DHCP", "msg_types mac+assigned_ip", "mac+assigned_addr mac+host_name"),
    ZeekLog("files", "file", "seen_bytes", "source+mime_type source+filename"),
    ZeekLog("kerberos", "Kerberos", "request_type forwardable success+error_msg", "client+service"),
    ZeekLog("ntlm", "NTLM", "domainname server_nb_computer_name username+hostname"),
    ZeekLog("smb_files", "SMB file", "action+name"),
    ZeekLog("smb_mapping", "SMB share", "share_type"),
    ZeekLog("dce_rpc", "DCE/RPC", "endpoint+operation named_pipe"),
    ZeekLog("ftp", "FTP", "command+reply_code user+command+arg", "user+password", "request.host"),
    ZeekLog("smtp", "SMTP", "helo mailfrom rcptto trans_depth+last_reply"),
    ZeekLog("notice", "notice", "note+actions note+msg", "note"),
)
SIGNATURES = (*(it for log in LOGS for it in log.signatures), (PATH, "ts"))


def logs_in(names: Iterable[str]) -> list[ZeekLog]:
    """Those of which a table with these columns can have lines."""
    return list(_fitting(frozenset(map(key_of, names))))


@lru_cache(64)
def _fitting(keys: frozenset[str]) -> tuple[ZeekLog, ...]:
    return tuple(log for log in LOGS if any(map(keys.issuperset, log.signatures)))


def only_log(names: Collection[str]) -> ZeekLog | None:
    """The log that a table with these columns is, unless it can be several."""
    keys, logs = set(map(key_of, names)), logs_in(names)
    marked = [it for it in logs if any(keys.issuperset(map(key_of, sign)) for sign in it.signs)]
    if len(marked) > 1 or not logs or PATH in keys:
        return None
    return None if is_lookalike(names) else (marked or logs)[0]


def is_lookalike(names: Collection[str]) -> bool:
    """Whether these are the fields of another protocol's log, such as SIP's beside HTTP's."""
    logs = logs_in(names)
    return len(logs) == 1 and not set(map(key_of, names)).isdisjoint(
        map(key_of, logs[0].unless.split())
    )


def has_connections(names: Iterable[str]) -> bool:
    return not set(map(key_of, names)).isdisjoint(map(key_of, CONNECTION_MARKS))


_ID = "ts uid id.orig_h id.orig_p id.resp_h id.resp_p"
_FILE = """source depth analyzers mime_type filename duration local_orig is_orig seen_bytes
total_bytes missing_bytes overflow_bytes timedout parent_fuid"""
_CERTIFICATE = " ".join(
    f"certificate.{name}"
    for name in (
        *("version", "serial", "subject", "issuer", "not_valid_before", "not_valid_after"),
        *("key_alg", "sig_alg", "key_type", "key_length", "exponent", "curve"),
    )
)
_NAMES = "san.dns san.uri san.email san.ip basic_constraints.ca basic_constraints.path_len"
# The default fields of each log. Those in brackets are in some versions only.
_DEFAULTS = (
    f"""{_ID} proto trans_id [rtt] query qclass qclass_name qtype qtype_name rcode rcode_name AA TC
    RD RA Z answers TTLs rejected [opcode opcode_name]""",
    *(
        f"""{_ID} trans_depth method host uri referrer {middle} request_body_len response_body_len
        status_code status_msg info_code info_msg {end}"""
        for middle, end in (
            (
                "version user_agent [origin]",
                """tags username password proxied orig_fuids orig_filenames orig_mime_types
                resp_fuids resp_filenames resp_mime_types""",
            ),
            (
                "user_agent",
                """filename tags username password proxied orig_fuids orig_mime_types resp_fuids
                resp_mime_types""",
            ),
        )
    ),
    f"""{_ID} version cipher curve server_name resumed last_alert next_protocol established
    ssl_history cert_chain_fps client_cert_chain_fps sni_matches_cert [validation_status]""",
    f"""{_ID} version cipher curve server_name resumed last_alert next_protocol established
    cert_chain_fuids client_cert_chain_fuids subject issuer client_subject client_issuer
    [validation_status]""",
    f"""{_ID} version client_initial_dcid [client_scid] server_scid server_name client_protocol
    history""",
    f"ts fingerprint {_CERTIFICATE} {_NAMES} host_cert client_cert",
    f"ts id {_CERTIFICATE} {_NAMES}",
    f"""{_ID} version auth_success auth_attempts direction client server cipher_alg mac_alg
    compression_alg kex_alg host_key_alg host_key [country_code region city latitude longitude]""",
    """ts uids client_addr server_addr mac host_name client_fqdn domain requested_addr
    assigned_addr lease_time client_message server_message msg_types duration""",
    f"{_ID} mac assigned_ip lease_time trans_id",
    *(
        f"ts fuid {ends} {_FILE} {end}"
        for ends in (_ID.removeprefix("ts "), "tx_hosts rx_hosts conn_uids")
        for end in (
            "[md5 sha1 sha256]",
            "md5 sha1 sha256 extracted [extracted_cutoff extracted_size]",
        )
    ),
    f"""{_ID} request_type client service success error_msg from till cipher forwardable renewable
    client_cert_subject client_cert_fuid server_cert_subject server_cert_fuid""",
    f"""{_ID} username hostname domainname server_nb_computer_name server_dns_computer_name
    server_tree_name success""",
    f"""{_ID} fuid action path name size prev_name times.modified times.accessed times.created
    times.changed""",
    f"{_ID} path service native_file_system share_type",
    f"{_ID} rtt named_pipe endpoint operation",
    f"""{_ID} user password command arg mime_type file_size reply_code reply_msg
    data_channel.passive data_channel.orig_h data_channel.resp_h data_channel.resp_p fuid""",
    f"""{_ID} trans_depth helo mailfrom rcptto date from to cc reply_to msg_id in_reply_to subject
    x_originating_ip first_received second_received last_reply path user_agent tls fuids
    [is_webmail]""",
    f"""{_ID} fuid file_mime_type file_desc proto note msg sub src dst p n peer_descr actions
    email_dest suppress_for [country_code region city latitude longitude]""",
)
_SHAPES = {
    r"C\w{8,20}|-": "uid",
    r"C\w{8,20}(,C\w{8,20})*|\(empty\)": "uids conn_uids",
    r"F\w{8,20}|-": "fuid id",
    r"(F\w{8,20},?)+|-|\(empty\)": "cert_chain_fuids orig_fuids resp_fuids fuids",
    r"([0-9a-f]{40,64},?)+|-|\(empty\)": "fingerprint cert_chain_fps sha1 sha256",
    r"[0-9a-f]+|-|\(empty\)": "client_initial_dcid server_scid",
    r"[0-9a-f.:]+|-": "id.orig_h id.resp_h assigned_ip data_channel.orig_h",
    r"([0-9a-f]{2}:){5}[0-9a-f]{2}|-": "mac",
    r"\d+": "trans_id trans_depth request_body_len response_body_len seen_bytes "
    "certificate.version",
    r"\d+|-": "id.orig_p id.resp_p status_code auth_attempts reply_code file_size opcode",
    r"\d+\.\d+|-": "rtt",
    "[TF]": "AA TC RD RA rejected established timedout tls",
    "[TF-]": "resumed success auth_success forwardable sni_matches_cert data_channel.passive",
    "tcp|udp|icmp|-": "proto",
    "AS|TGS|AP|-": "request_type",
    r"SMB::\w+": "action",
    r"\w+::\w+": "note",
    "DISK|PIPE|PRINT": "share_type",
    "[A-Z]{3,4}": "command",
    r"[A-Za-z^]+": "history",
    r"[A-Za-z][\w-]*": "endpoint",
    r"[A-Z][\w-]*[a-z][\w-]*|[a-z]\w*_\w+|unknown-\d+": "operation",
    r"[^.]*": "server_nb_computer_name",
    r"\(empty\)|[\w:,]+": "tags",
}
SHAPES = {name: shape for shape, names in _SHAPES.items() for name in names.split()}
"""What a cell of these fields looks like, by which a line without a header is known."""


def _versions(fields: str) -> list[tuple[str, ...]]:
    if not (optional := re.search(r"\[(.*?)\]", fields)):
        return [tuple(fields.split())]
    before, after = fields[: optional.start()], fields[optional.end() :]
    return _versions(before + after) + _versions(before + optional[1] + after)


_LAYOUTS = [names for fields in _DEFAULTS for names in _versions(fields)]


def default_fields(cells: list[str]) -> tuple[str, ...] | None:
    """The names, if these cells fit the default fields of just one log."""
    fitting = [
        names
        for names in _LAYOUTS
        if len(names) == len(cells)
        and all(
            re.fullmatch(SHAPES[name], cell)
            for name, cell in zip(names, cells, strict=True)
            if name in SHAPES
        )
    ]
    return fitting[0] if len(fitting) == 1 else None
