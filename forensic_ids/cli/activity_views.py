"""Connections, look-ups and other records as tables. Text from the traffic is defanged."""

from collections.abc import Callable, Sequence
from typing import Any

from forensic_ids.cli.terminal import heading, say, table
from forensic_ids.flows.protocols import protocol_name
from forensic_ids.flows.summary import basis_in_brackets
from forensic_ids.traffic.activity import Section
from forensic_ids.wording import counted, moment, quoted, size

Row = dict[str, Any]


def some(texts: Sequence[str] | None, most: int = 3) -> str | None:
    more = [f"{len(texts) - most:,} more"] if texts and len(texts) > most else []
    return ", ".join([*(from_traffic(it) or "" for it in (texts or [])[:most]), *more]) or None


def from_traffic(text: str | None) -> str | None:
    return text and quoted(text)


def record_summary(record: Row) -> str:
    """A look-up, a request or another record in one line."""
    if not (columns := _COLUMNS.get(record["kind"])):
        return ""
    cells = {name: cell(record) for name, cell in columns.items() if name not in _ENDS}
    return "; ".join(f"{name}: {it}" for name, it in cells.items() if it is not None)


def show_section(section: Section, most: int | None) -> None:
    columns, rows = _COLUMNS[section.kind], section.rows[:most]
    bases = {it.get("byte_basis") for it in rows}
    if len(bases) > 1:
        columns = columns | {"Bytes count": _plain("byte_basis")}
    basis = basis_in_brackets(bases.pop()) if len(bases) == 1 else ""
    heading(section.title + basis.replace("(", "(bytes: "))
    cells = [
        [moment(it["first"], zone=False), it["record"], counted(it["count"])]
        + [cell(it) for cell in columns.values()]
        for it in rows
    ]
    table(("First", "Record", "Count", *columns), cells, right=(2,))
    if more := section.total - len(rows):
        say(f"{counted(more, 'later row')}: {how_to_see_more(most)}", indent=2)


def how_to_see_more(most: int | None) -> str:
    return "add --all." if most else "use fids query."


def _plain(name: str) -> Callable[[Row], object]:
    return lambda row: row[name]


def _quoted(*names: str) -> Callable[[Row], object]:
    return lambda row: from_traffic(" ".join(row[it] for it in names if row[it]) or None)


def _list(name: str) -> Callable[[Row], object]:
    return lambda row: some(row[name])


def _service(row: Row) -> str:
    port = "" if row["dst_port"] is None else f" {row['dst_port']}"
    return f"{protocol_name(row['protocol'])}{port}" + f" ({row['service']})" * bool(row["service"])


def _server_name(row: Row) -> str | None:
    name, claimed = row["name"], row["claimed_name"]
    claim = (
        f"(claimed: {from_traffic(claimed)})"
        if claimed not in (None, name, row["dst_ip"])
        else None
    )
    return " ".join(filter(None, (from_traffic(name), claim))) or None


def _volume(row: Row) -> str | None:
    if row["fwd_bytes"] is None and row["bwd_bytes"] is None:
        return None
    return f"{size(row['fwd_bytes'])} / {size(row['bwd_bytes'])}"


_ENDS = {"Client": _plain("src_ip"), "Server": _plain("dst_ip")}
_TOTALS = {"Service": _service, "Answered": _plain("answered"), "Sent / back": _volume}
_LOOK_UP = {
    "By": _plain("protocol"),
    "Type": _plain("type"),
    "Reply": _plain("rcode"),
    "Name": _quoted("query"),
    "Answers": _list("answers"),
}
_COLUMNS: dict[str, dict[str, Callable[[Row], object]]] = {
    "sought": {"Client": _plain("src_ip"), **_LOOK_UP},
    "resolved": {"Answer": _quoted("answer"), "For": _list("queries")},
    "named": _ENDS | _TOTALS | {"Looked up as": _server_name},
    "unnamed": _ENDS | _TOTALS | {"Looked up as": _server_name},
    "opened": {"To": _plain("dst_ip"), **_TOTALS, "Looked up as": _server_name},
    "received": {"From": _plain("src_ip"), **_TOTALS},
    "dns": _LOOK_UP,
    "http": _ENDS
    | {
        "Status": _plain("status"),
        "Request": _quoted("method", "host", "uri"),
        "User agent": _quoted("user_agent"),
    },
    "tls": _ENDS
    | {
        "Over": _plain("protocol"),
        "Version": _plain("version"),
        "Server name": _quoted("server_name"),
        "JA4": _quoted("ja4"),
    },
    "files": _ENDS
    | {
        "Carried as": _quoted("protocol", "direction"),
        "Type": _plain("type"),
        "Size": lambda row: size(row["size"]),
        "SHA-256": lambda row: row["sha256"] or ("not whole" if row["complete"] is False else None),
        "Name": _quoted("name"),
    },
    "logins": _ENDS
    | {
        "By": _plain("protocol"),
        "Outcome": lambda row: {True: "succeeded", False: "refused", None: "not shown"}[
            row["success"]
        ],
        "User": _quoted("user"),
        "Domain": _quoted("domain"),
    },
    "ssh": _ENDS | {"Client's banner": _quoted("client"), "Server's banner": _quoted("server")},
    "smb": _ENDS
    | {
        "Action": _plain("action"),
        "Status": _plain("status"),
        "What": _quoted("share", "path", "interface", "operation"),
    },
    "ftp": _ENDS
    | {"User": _quoted("user"), "Reply": _plain("reply"), "Command": _quoted("command", "path")},
    "mail": _ENDS
    | {
        "Sender": _quoted("sender"),
        "Recipients": _list("recipients"),
        "Subject": _quoted("subject"),
        "Attachments": _list("attachments"),
    },
    "alerts": _ENDS | {"Sensor": _plain("sensor"), "Alert": _quoted("signature")},
}
