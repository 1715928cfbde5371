"""Counts, sizes, spans and services in words."""

from datetime import datetime

_PROTOCOLS = {1: "ICMP", 2: "IGMP", 6: "TCP", 17: "UDP", 47: "GRE", 50: "ESP", 58: "ICMPv6"}
_BASES = {"payload": "payload only", "ip": "with IP headers", "frame": "whole frames"}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def including(basis: str | None) -> str:
    """What a count of bytes includes, to put after it. Empty where that is not known."""
    return f" ({_BASES[basis]})" if basis else ""


def size(count: int) -> str:
    text = counted(count, "byte")
    for power, unit in ((3, "kB"), (6, "MB"), (9, "GB"), (12, "TB")):
        if count >= 10**power:
            text = f"{count / 10**power:,.1f} {unit}"
    return text


def span(seconds: float) -> str:
    for length, unit in ((86_400, "days"), (3_600, "hours"), (60, "minutes")):
        if seconds >= 2 * length:
            return f"{seconds / length:,.1f}".removesuffix(".0") + f" {unit}"
    text = f"{seconds:.3g}" if seconds >= 0.001 or not seconds else f"{seconds:.6f}"
    return text + (" second" if text == "1" else " seconds")


def protocol_name(protocol: int | None) -> str:
    return "" if protocol is None else _PROTOCOLS.get(protocol, f"IP protocol {protocol}")


def moment(time: datetime | None, written: str | None = None) -> str | None:
    """UTC to the second, or else the source's own text."""
    if time and time.tzinfo:
        return f"{time:%Y-%m-%d %H:%M:%S} UTC"
    return written and f"{written} (as written)"


def listed(names: list[str], most: int = 6) -> str:
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
