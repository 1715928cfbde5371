"""Reading a labelling rule from what the examiner typed."""

import re
from dataclasses import replace
from datetime import datetime
from ipaddress import ip_network
from pathlib import Path

from forensic_ids.arguments import Several, several, time_of
from forensic_ids.errors import UsageError, stated_reason
from forensic_ids.flows.protocols import NUMBERS
from forensic_ids.model.label_rules import OUTLIER, LabelRule
from forensic_ids.readers.indicators.lists import REPEATED, read_list
from forensic_ids.readers.indicators.values import networks_of, refanged


def rule_from(
    label: str | None,
    *,
    reason: str,
    address: Several,
    src: Several,
    dst: Several,
    port: Several,
    protocol: int | str | None,
    since: datetime | str | None,
    until: datetime | str | None,
    indicators: str | Path | None,
    alerts: bool,
    signature: str | None,
    alerts_from: str | None,
    isolation_forest: bool,
    rest_benign: bool,
) -> LabelRule:
    known, unused = read_indicators(Path(indicators)) if indicators else ([], 0)
    rule = LabelRule(
        reason=stated_reason(reason, "--reason"),
        label=label,
        addresses=[network(it) for it in several(address)],
        sources=[network(it) for it in several(src)],
        destinations=[network(it) for it in several(dst)],
        indicators=known,
        other_indicator_lines=unused,
        ports=[port_range(it) for it in several(port)],
        protocol=None if protocol is None else protocol_number(protocol),
        since=None if since is None else time_of(since),
        until=None if until is None else time_of(until),
        signature=signature or ("" if alerts or alerts_from else None),
        alerts_from=alerts_from,
        forest_seed=0 if isolation_forest else None,
        rest_benign=rest_benign,
    )
    return _checked(rule)


def _checked(rule: LabelRule) -> LabelRule:
    """The rule with its class in plain form, if its parts make sense together."""
    label = " ".join((rule.label or "").split())
    if rule.forest_seed is not None:
        if label or rule.conditions or rule.rest_benign:
            raise UsageError("Use --isolation-forest alone, with no class, condition or --rest.")
        return replace(rule, label=OUTLIER)
    if label and not rule.conditions:
        raise UsageError("Say which flows to mark, with a condition such as --address or --port.")
    if not label and (rule.conditions or not rule.rest_benign):
        raise UsageError("Name the class of these flows: benign, or an attack such as port_scan.")
    if rule.since and rule.until:
        if bool(rule.since.tzinfo) != bool(rule.until.tzinfo):
            raise UsageError("Give --from and --until both with a zone, or both without.")
        if rule.since >= rule.until:
            raise UsageError("--from must be earlier than --until.")
    benign = label.casefold() in ("benign", "normal")
    return replace(rule, label="benign" if benign else label or None)


def network(text: str) -> str:
    """An address or a network, in its one spelling."""
    plain = re.sub(r"(?i)^::ffff:(?=[\d.]+$)", "", refanged(text.strip()))
    try:
        found = ip_network(plain, strict=False)
    except ValueError:
        raise UsageError(
            f"{text!r} is not an address or a network. Write it like 192.0.2.7 or 192.0.2.0/24."
        ) from None
    return str(found.network_address if found.num_addresses == 1 else found)


def port_range(text: str | int) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,5})(?:-([0-9]{1,5}))?", str(text).strip())
    if not found or not int(found[1]) <= int(found[2] or found[1]) <= 65535:
        raise UsageError(f"{text!r} is not a port or a range. Write it like 22 or 6660-6669.")
    return int(found[1]), int(found[2] or found[1])


def protocol_number(text: str | int) -> int:
    name = str(text).strip().lower()
    if name.isdecimal() and int(name) < 256:
        return int(name)
    if name not in NUMBERS:
        raise UsageError(f"{text!r} is not a protocol. Give tcp, udp, icmp, icmpv6 or a number.")
    return NUMBERS[name]


def read_indicators(path: Path) -> tuple[list[str], int]:
    """The addresses and networks in a list, and how many of its entries held none."""
    found, reading = read_list(path)
    held = list(filter(None, map(networks_of, found)))
    if not held:
        problem = f"{path.name} holds no address or network, and only those can label flows."
        raise UsageError(" ".join([problem, *reading.reasons]))
    repeats = sum(it.count for it in reading.skipped if it.reason == REPEATED)
    return sorted({it for own in held for it in own}), reading.read - repeats - len(held)
