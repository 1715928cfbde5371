"""What each view and column means, in a few words, and examples of queries.

A field of a kind of record is described by the comment beside it in `flows/content.py`. This has
the words for every other column.
"""

import inspect
import re
from functools import cache

from forensic_ids.flows import content
from forensic_ids.flows.records import CONTENT_KINDS

FUNCTIONS = {
    "in_network(ip, network)": "Whether the address is in a network such as '10.0.0.0/8'.",
    "registered_domain(name)": "Such as example.co.uk for www.example.co.uk.",
    "registered_domain(name, false)": "The same, but all of a provider such as duckdns.org is one.",
}

EXAMPLES = {
    "Which machine and user had each address?": "SELECT ip, macs, names, users, first, last "
    "FROM hosts ORDER BY opened DESC",
    "When did each incident begin?": "SELECT incident, min(first) AS began, list(id ORDER BY id) "
    "AS findings FROM findings WHERE incident IS NOT NULL GROUP BY ALL ORDER BY began",
    "Whom did a host contact, and from when?": "SELECT dst_ip, name, claimed_name, count(*) AS "
    "connections, min(time) AS first FROM connections WHERE src_ip = '10.0.0.5' GROUP BY ALL "
    "ORDER BY first",
    "Which domains were looked up, and from when?": "SELECT registered_domain(query) AS domain, "
    "count(*) AS lookups, min(time) AS first FROM dns GROUP BY ALL ORDER BY first",
    "Who sent the most out of a network?": "SELECT src_ip, dst_ip, name, byte_basis, "
    "sum(fwd_bytes) AS sent FROM connections WHERE in_network(src_ip, '192.168.0.0/16') "
    "AND NOT in_network(dst_ip, '192.168.0.0/16') GROUP BY ALL ORDER BY sent DESC",
    "What happened in these five minutes?": "SELECT time, src_ip, dst_ip, dst_port, service, name "
    "FROM connections WHERE time BETWEEN '2024-03-01 14:05' AND '2024-03-01 14:10' ORDER BY time",
    "Which names led to an address?": "SELECT DISTINCT query FROM dns WHERE '192.0.2.7' IN answers",
    "Which files were moved, and which way?": "SELECT time, src_ip, dst_ip, direction, name, type, "
    "size, sha256 FROM files ORDER BY size DESC",
    "Which logins failed, and which succeeded?": "SELECT src_ip, dst_ip, protocol, user, success, "
    "count(*) AS attempts, min(time) AS first FROM logins GROUP BY ALL ORDER BY first",
    "Which machine used which browser or program?": "SELECT src_ip, names, user_agent, "
    "count(*) AS requests FROM http LEFT JOIN hosts ON ip = src_ip GROUP BY ALL ORDER BY requests",
    "How much went to each TLS server?": "SELECT server_name, byte_basis, sum(fwd_bytes) AS sent "
    "FROM connections JOIN (SELECT DISTINCT connection, server_name FROM tls) USING (connection) "
    "GROUP BY ALL ORDER BY sent DESC",
    "What makes up the first incident?": "SELECT first, id, headline, details FROM findings "
    "WHERE incident = 'I001' ORDER BY first",
    "Which findings involve an address?": "SELECT id, headline FROM findings "
    "WHERE '192.0.2.7' IN addresses",
    "Which findings await review?": "SELECT id, strength, headline FROM findings "
    "WHERE review IS NULL",
}

_VIEWS = {
    "connections": "What happened on the wire, counted once.",
    "flows": "One source's record of a connection, or of a part of one.",
    "hosts": "An address inside the examined network.",
    "sightings": "One way in which the evidence shows a MAC, a name or a user of a host.",
    "findings": "A finding, with its latest review.",
}
_ROWS = {kind.name: row for row, kind in CONTENT_KINDS.items()}

# By the column's name, or by `view.column` where one view means something else by it.
_COLUMNS = {
    "time": "when it began, in UTC; null where the exhibit gives no UTC time",
    "src_ip": "the client's address",
    "src_port": "the client's port",
    "dst_ip": "the server's address",
    "dst_port": "the server's port",
    "evidence": "the exhibit",
    "record": "the line or packet at which it begins there",
    "connection": "the connection, named by its first flow, such as E001:42",
    "protocol transport": "the IP protocol number: 6 is TCP, 17 UDP",
    "uid": "the sensor's own name for the connection",
    "duration": "in seconds",
    "outcome": "answered, rejected, unanswered, or partial (opening not seen)",
    "fwd_packets fwd_bytes": "from the client",
    "bwd_packets bwd_bytes": "from the server",
    "byte_basis": "what the bytes count: frame, ip or payload",
    "flows": "how many flows it rests on",
    "repeats": "how many further flows show the same traffic",
    "one_sided": "whether the sensor may have missed a direction",
    "community_id": "the Community ID, as Zeek and Suricata compute it",
    "service": "the protocols recognised in the content, such as http",
    "name": "the name that the client had looked up for the server's address",
    "claimed_name": "the name in the first Host header or TLS handshake",
    "time_as_written": "the source's own text, where `time` is null",
    "last_record": "the last packet, or the line of a joined reply",
    "start": "the same as `time`",
    "start_as_written": "a log's own text for the time",
    "alerts": "a sensor's signatures, one on each line",
    "label": "the class that the source gives it",
    "sensor": "the point of view, where one file holds several",
    "fwd_flags bwd_flags": "every TCP flag that this side sent, as bits",
    "stage": "for one of several records of a connection: so far, further or last",
    "estimated": "1 where the counts were scaled up from a sample",
    "fwd_echoes bwd_echoes": "in a capture, a bit for each different payload of that side's pings",
    "icmp_type icmp_code": "of the ICMP message that the client sent",
    "tunnel": "the outermost wrapping that was opened, such as VXLAN",
    "tunnel_src tunnel_dst": "an end of that tunnel",
    "gateway": "an address that passed the flow on",
    "local": "whom the sensor took for local: 1 for the client, plus 2 for the server",
    "asked": "false where only the answer was seen",
    "method": "such as GET or POST",
    "uri": "what was asked for, with secrets masked",
    "user_agent": "the program, as it described itself",
    "status": "the reply's code",
    "request_bytes response_bytes": "the size of the body",
    "referrer": "the page that led to the request",
    "response_type claimed_type": "the media type that the sender claimed",
    "client server": "the software, as it described itself",
    "alpn_offered": "the application protocols that the client offered",
    "ja3 ja4": "a fingerprint of the client's software",
    "issuer": "who signed the certificate",
    "not_before not_after": "a limit of the certificate's validity",
    "certificate_names": "the names that the certificate is for",
    "guessed_attempts guessed_success": "a sensor's guess at logins, from sizes of packets",
    "sha256 sha1 md5": "the hash of the whole file",
    "complete": "whether every byte was seen",
    "seen_bytes": "how much of it the evidence holds",
    "success": "null where the evidence does not show",
    "domain": "the domain of the user or machine",
    "new_path": "after a rename",
    "bytes": "how many were read or written",
    "command": "such as RETR or STOR",
    "path": "the file or folder named",
    "user": "who was logged in",
    "sender recipients": "as the envelope gave it",
    "subject header_from message_id": "as the header gave it",
    "attachments": "their file names",
    "helo": "the name that the client gave itself",
    "size": "in bytes",
    "accepted": "whether the server took the message",
    "signature signature_id": "the rule that matched",
    "category message action": "in the sensor's own words",
    "vendor": "the client's software, as it described itself",
    "lease_seconds subnet_mask routers": "as the server granted it",
    "mac": "the hardware address",
    "target_mac": "the hardware address of the destination",
    "ip address": "the host's address",
    "macs names users": "all that the evidence shows for the address",
    "first": "the earliest time, in UTC",
    "last": "the latest time, in UTC",
    "opened": "connections from it",
    "received": "connections to it",
    "inside_because": "why it is taken to be inside",
    "maker": "to whom the MAC's prefix is registered",
    "what": "mac, name or user",
    "value": "the MAC, name or user",
    "how": "the protocol that showed it",
    "count": "how many records show it",
    "id": "its number, such as F001",
    "kind": "such as port_scan",
    "strength": "high, medium or low",
    "technique": "its number in MITRE ATT&CK",
    "attack_type": "the class that a model gave it",
    "review review_note": "from the examiner's latest review",
    "title": "what happened, in the examiner's words",
    "found_as": "the kind that fids gave, if a review corrected it",
    "digest": "the hash to which a review is bound",
    "headline": "the finding in a sentence, with names defanged",
    "first_as_written last_as_written": "the source's own text, where there is no UTC time",
    "source_count destination_count port_count": "how many different ones",
    "measurements": "what was measured, with the thresholds",
    "remarks": "what else was noticed",
    "innocent_explanations": "what else could cause it",
    "representative": "a typical flow",
    "connections": "how many it holds",
    "incident": "the incident that it is part of, such as I001",
    "background": "whether it is attempts from outside, with no sign that any got in",
    "findings.details": "names, files, users and the like from its records, defanged",
    "findings.evidence": "its exhibits, with spaces between",
    "findings.addresses findings.names": "those at both ends, up to 1,000",
    "findings.src_ip findings.dst_ip findings.dst_port": "null if there are several",
}
_WORDS = {name: words for names, words in _COLUMNS.items() for name in names.split()}


def view_meaning(view: str) -> str:
    return _VIEWS.get(view) or str(_ROWS[view].__doc__).replace("None", "null")


def column_meaning(view: str, column: str) -> str:
    own = _comments()[_ROWS[view].__name__] if view in _ROWS else {}
    return own.get(column) or _WORDS.get(f"{view}.{column}") or _WORDS.get(column, "")


@cache
def _comments() -> dict[str, dict[str, str]]:
    classes = (it.partition("(") for it in inspect.getsource(content).split("\nclass ")[1:])
    return {
        name: dict(re.findall(r"(?m)^    (\w+): .*?  # (.+)", body.replace("None", "null")))
        for name, _, body in classes
    }
