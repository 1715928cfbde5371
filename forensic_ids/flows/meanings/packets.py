"""Statistics of a flow's packets, by their correct definitions.

The initiator (`fwd`) is the end that the source names first, and the responder (`bwd`) the other.
"""

from collections.abc import Iterator

from forensic_ids.flows.meanings.feature import DIRECTIONS, MICROSECONDS, Family, Feature

TCP_FLAGS = ("fin", "syn", "rst", "psh", "ack", "urg", "ece", "cwr")
SET_BY_SYSTEM = (
    "It is set by the sender's operating system, so it tells machines apart, not conduct."
)

_LAYERS = {
    "payload": ("payload", "bytes above the TCP or UDP header"),
    "ip": ("IP packet", "bytes from the IP header on"),
    "frame": ("frame", "bytes from the link-layer header on"),
}
_STATISTICS = {
    "min": ("smallest", "Minimum"),
    "max": ("largest", "Maximum"),
    "mean": ("mean", "Mean"),
    "std": ("spread of the", "Sample standard deviation"),
    "variance": ("variance of the", "Sample variance"),
    "total": ("total", "Sum"),
}
_SCOPES = {"": "", **{f"{side}_": f" {words}" for side, words in DIRECTIONS.items()}}

_VOLUME = "Unusual volume can mean data being taken out, or a service being exhausted."
_PACE = "A fast stream of packets is typical of scanning and flooding."
_BALANCE = "An imbalance between the two directions is typical of probing and password guessing."
_PROBE = "Empty or unusually sized packets are typical of probes and scripted requests."
_TIMING = "Very short or very even gaps suggest a program; long ones, a connection held open."
_HANDSHAKE = "Flags show how the connection was opened, refused or broken off."


def packet_features() -> Iterator[Feature]:
    yield Feature(
        "duration",
        "flow duration",
        "Time from the flow's first packet to its last.",
        MICROSECONDS,
        "time",
        indicator="Long flows can mean a connection held open or repeated attempts at access; "
        "very short ones, probing.",
    )
    yield Feature(
        "dst_port",
        "destination port",
        "The responder's TCP or UDP port.",
        "",
        "other",
        shortcut="A test bed aims each attack at a few ports, so the port alone can give it away.",
        indicator="It names the service that was aimed at; many ports in turn mean enumeration.",
    )
    yield Feature("protocol", "IP protocol", "The IP protocol number: 6 is TCP.", "", "other")
    for group in (_counts, _sizes, _times, _flags, _headers, _bursts):
        yield from group()


def _counts() -> Iterator[Feature]:
    for scope, words in _SCOPES.items():
        name = f"packets{words}"
        meaning = f"All {name}, retransmissions included."
        yield Feature(
            f"{scope}packets", f"number of {name}", meaning, "packets", "count", indicator=_BALANCE
        )
        yield Feature(
            f"{scope}packets_per_s",
            f"packet rate{words}",
            f"The {name}, divided by the whole flow's duration.",
            "packets per second",
            "rate",
            indicator=_PACE,
        )
    for side, words in DIRECTIONS.items():
        yield Feature(
            f"{side}_data_packets",
            f"number of packets with payload {words}",
            f"Packets {words} that carry at least one byte of payload.",
            "packets",
            "count",
            indicator=_PROBE,
        )
    yield Feature(
        "down_up_ratio",
        "ratio of responder's to initiator's packets",
        "Packets from the responder, divided by packets from the initiator.",
        "",
        "count",
        indicator=_BALANCE,
    )


def _sizes() -> Iterator[Feature]:
    for layer, (noun, counted) in _LAYERS.items():
        for scope, words in _SCOPES.items():
            packets = f"all packets{words}"
            yield Feature(
                f"{scope}{layer}_bytes",
                f"{noun} volume{words}",
                f"Sum of the {counted}, over {packets}.",
                "bytes",
                "size",
                indicator=_VOLUME,
            )
            for statistic in ("min", "max", "mean", "std", "variance"):
                adjective, title = _STATISTICS[statistic]
                yield Feature(
                    f"{scope}{layer}_{statistic}",
                    f"{adjective} {noun} size{words}",
                    f"{title} of the {counted}, over {packets}.",
                    "square bytes" if statistic == "variance" else "bytes",
                    "size",
                    indicator=_PROBE,
                )
        yield Feature(
            f"{layer}_bytes_per_s",
            f"{noun} data rate",
            f"The {counted} in both directions, divided by the flow's duration.",
            "bytes per second",
            "rate",
            indicator=_VOLUME,
        )


def _times() -> Iterator[Feature]:
    series = {
        f"{scope}gap": (f"gap between packets{words}", f"times between successive packets{words}")
        for scope, words in _SCOPES.items()
    }
    series["idle"] = ("idle period", "gaps of more than 5 seconds between packets")
    series["active"] = ("active period", "lengths of the bursts that idle periods separate")
    for prefix, (noun, samples) in series.items():
        for statistic in ("min", "max", "mean", "std", "total"):
            adjective, title = _STATISTICS[statistic]
            yield Feature(
                f"{prefix}_{statistic}",
                f"{adjective} {noun}",
                f"{title} of the {samples}; 0 if there are too few.",
                MICROSECONDS,
                "time",
                indicator=_TIMING,
            )


def _flags() -> Iterator[Feature]:
    for flag in TCP_FLAGS:
        for scope, words in _SCOPES.items():
            yield Feature(
                f"{scope}{flag}_packets",
                f"number of {flag.upper()} packets{words}",
                f"TCP packets{words} with the {flag.upper()} flag set.",
                "packets",
                "flags",
                indicator=_HANDSHAKE,
            )
        yield Feature(
            f"first_packet_{flag}",
            f"{flag.upper()} flag on the first packet",
            f"1 if the flow's first packet has the {flag.upper()} flag set, otherwise 0.",
            "",
            "flags",
            indicator=_HANDSHAKE,
        )
    for scope, words in _SCOPES.items():
        yield Feature(
            f"{scope}tcp_flags",
            f"set of TCP flags{words}",
            f"The flags of all packets{words}, as bits: FIN 1, SYN 2, RST 4, PSH 8, ACK 16.",
            "",
            "flags",
            indicator=_HANDSHAKE,
        )


def _headers() -> Iterator[Feature]:
    for side, words in DIRECTIONS.items():
        yield Feature(
            f"{side}_header_bytes",
            f"transport header volume {words}",
            f"Sum of the TCP or UDP header lengths {words}, options included.",
            "bytes",
            "size",
        )
        yield Feature(
            f"{side}_header_min",
            f"smallest transport header {words}",
            f"Length of the shortest TCP or UDP header {words}, options included.",
            "bytes",
            "size",
            shortcut=SET_BY_SYSTEM,
        )
        yield Feature(
            f"{side}_initial_window",
            f"first TCP window {words}",
            f"The unscaled window field of the first TCP packet {words}.",
            "bytes",
            "other",
            shortcut=SET_BY_SYSTEM,
        )


def _bursts() -> Iterator[Feature]:
    bulk = "A bulk is 4 or more payload packets one way, at most 1 second apart, with no reply."
    subflow = "A gap of more than 1 second starts a new subflow."
    kinds: list[tuple[str, str, str, str, Family]] = [
        ("bulk_bytes", "payload per bulk", bulk, "bytes", "size"),
        ("bulk_packets", "packets per bulk", bulk, "packets", "count"),
        ("bulk_rate", "data rate within bulks", bulk, "bytes per second", "rate"),
        ("subflow_bytes", "payload per subflow", subflow, "bytes", "size"),
        ("subflow_packets", "packets per subflow", subflow, "packets", "count"),
    ]
    for side, words in DIRECTIONS.items():
        for key, noun, definition, unit, family in kinds:
            name = f"mean {noun} {words}"
            yield Feature(f"{side}_{key}", name, f"The {name}. {definition}", unit, family)
