"""What one record says, as a `Sentence`: all text from the traffic stands in quotes."""

import ipaddress
import re
from collections.abc import Callable
from http import HTTPMethod

from forensic_ids.findings.records import SampleFlow
from forensic_ids.flows.protocols import protocol_name
from forensic_ids.reporting.records.reading import Row
from forensic_ids.traffic.highlights import MEDIA_TYPE
from forensic_ids.wording import counted, in_quotes, listed, size, span, without_query

OUTCOMES = {True: "accepted", False: "refused", None: "outcome not shown"}
_MOST_LISTED = 4


def connection_says(flow: SampleFlow, unit: str, name: tuple[str, bool] | None) -> str:
    return _sentence(
        f"{protocol_name(flow.protocol)} {unit}".strip(),
        flow.outcome,
        flow.packets is not None and counted(flow.packets, "packet"),
        flow.bytes is not None and f"{size(flow.bytes)} in all",
        flow.duration and f"lasting {span(flow.duration)}",
        name and f"server {'addressed as' if name[1] else 'looked up as'} {in_quotes(name[0])}",
    )


def content_says(row: Row) -> str:
    return _sentence(*_PHRASES[row["kind"]](row))


def protocol_title(protocol: str) -> str:
    return "Kerberos" if protocol == "kerberos" else protocol.upper()


def _sentence(*phrases: object) -> str:
    text = ", ".join(str(it) for it in phrases if it)
    return f"{text[:1].upper()}{text[1:]}."


def _said(lead: str, text: str | None) -> str:
    return f"{lead} {in_quotes(text)}".strip() if text else ""


def _term(text: str | None) -> str:
    """A log can put any text where the protocol's own word belongs."""
    is_word = re.fullmatch(r"[A-Z][A-Z0-9_]*|[A-Z]+ ?v?[\d.]+|\d+|", text or "")
    return text or "" if is_word else in_quotes(text or "")


def _answer(text: str) -> str:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return in_quotes(text)
    return in_quotes(text) if "%" in text else str(address)


def _dns(it: Row) -> tuple[object, ...]:
    answers = listed(map(_answer, filter(None, it["answers"] or ())), _MOST_LISTED)
    return (
        f"{'look-up' if it['asked'] else 'answer to a look-up'} {_said('of', it['query'])}".strip(),
        it["type"] and f"type {_term(it['type'])}",
        f"reply {_term(it['rcode'])}" if it["rcode"] else not answers and "no reply seen",
        answers and f"with {answers}",
    )


def _http(it: Row) -> tuple[object, ...]:
    method = it["method"] if it["method"] in HTTPMethod.__members__ else _said("", it["method"])
    path = _said("for", it["uri"] and without_query(it["uri"]))
    return (
        " ".join(filter(None, ("web request", method, path))),
        _said("naming the host", it["host"]),
        it["request_bytes"] and f"with a body of {size(it['request_bytes'])}",
        f"reply {it['status']}" if it["status"] else "no reply seen",
        it["response_bytes"] and f"with a body of {size(it['response_bytes'])}",
    )


def _tls(it: Row) -> tuple[object, ...]:
    return (
        f"{protocol_title(it['protocol'])} handshake",
        _said("naming the server", it["server_name"]),
        _term(it["version"]),
        _said("certificate of", it["subject"]),
    )


def _file(it: Row) -> tuple[object, ...]:
    return (
        f"{protocol_title(it['protocol'])} {it['direction'] or 'transfer'} of "
        + (_said("the file", it["name"]) or "content with no file name"),
        re.fullmatch(MEDIA_TYPE, it["type"] or "") and it["type"],
        it["size"] is not None and counted(it["size"], "byte"),
        it["complete"] is False and "not whole",
        it["complete"] and _said("SHA-256", it["sha256"]),
    )


def _login(it: Row) -> tuple[object, ...]:
    attempt = f"{protocol_title(it['protocol'])} login {_said('as', it['user'])}"
    return attempt.strip(), _said("of", it["domain"]), OUTCOMES[it["success"]]


def _smb(it: Row) -> tuple[object, ...]:
    return (
        f"Windows share or remote call: {it['action']}",
        *(_said(name, it[name]) for name in ("share", "path", "interface", "operation", "user")),
        it["status"] and f"result {_term(it['status'])}",
    )


def _ftp(it: Row) -> tuple[object, ...]:
    command = f"FTP command {_term(it['command'])} {_said('', it['path'])}"
    return command.strip(), _said("by", it["user"]), it["reply"] and f"reply {it['reply']}"


def _mail(it: Row) -> tuple[object, ...]:
    to, attached = (
        listed(map(in_quotes, filter(None, it[name] or ())), _MOST_LISTED)
        for name in ("recipients", "attachments")
    )
    return (
        f"mail {_said('from', it['sender'])}".strip(),
        to and f"to {to}",
        _said("subject", it["subject"]),
        attached and f"with {attached}",
        OUTCOMES[it["accepted"]],
    )


def _arp(it: Row) -> tuple[object, ...]:
    return (f"ARP {it['operation']}", _said("claiming the sender’s address for", it["mac"]))


_PHRASES: dict[str, Callable[[Row], tuple[object, ...]]] = {
    "dns": _dns,
    "http": _http,
    "tls": _tls,
    "files": _file,
    "logins": _login,
    "smb": _smb,
    "ftp": _ftp,
    "mail": _mail,
    "arp": _arp,
    "ssh": lambda it: ("SSH session", _said("client", it["client"]), _said("server", it["server"])),
    "alerts": lambda it: (f"{it['sensor']} alert {_said('', it['signature'])}".strip(),),
    "dhcp": lambda it: (
        "DHCP message",
        it["address"] and f"address {_answer(it['address'])}",
        _said("MAC", it["mac"]),
        _said("machine name", it["host_name"]),
    ),
    "own_names": lambda it: (f"announcement of the name {in_quotes(it['name'] or '')}",),
}
