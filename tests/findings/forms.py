"""One simulated incident, and the forms in which an examiner may be handed it."""

import random
import shutil
import subprocess

from tests.captures.build import (
    ACK,
    FIN,
    PSH,
    RST,
    SYN,
    TUNNELS,
    doubled,
    icmp,
    pcap,
    tcp,
    tunnelled,
    udp,
)

INSIDE, SERVER, INTRUDER, DROP = "10.0.0.20", "10.0.0.5", "198.51.100.66", "203.0.113.9"
RESOLVER, LATENCY = ("10.0.0.1", 53), 0.011


def session(start, client, server, turns, gap):
    """A whole TCP connection. Each turn is the sizes that the client and then the server sends."""
    numbers = {client: client[1] * 1000, server: 77}

    def send(sender, flags, size=0):
        receiver = server if sender == client else client
        ack = numbers[receiver] if flags & ACK else 0
        packet = tcp(sender, receiver, flags, size, seq=numbers[sender], ack=ack)
        numbers[sender] += size + bool(flags & (SYN | FIN))
        return packet

    opening = send(client, SYN), send(server, SYN | ACK), send(client, ACK)
    packets = [(start + n * LATENCY, it) for n, it in enumerate(opening)]
    t = start + 3 * LATENCY
    for sent, returned in turns:
        for sender, size in ((client, sent), (server, returned)):
            packets.append((t, send(sender, ACK | PSH * bool(size), size)))
            t += LATENCY
        t += gap
    closing = send(client, FIN | ACK), send(server, FIN | ACK), send(client, ACK)
    return packets + [(t - gap + n * LATENCY, it) for n, it in enumerate(closing)]


def incident(seed):
    """A scan, guessing, a long shell session, a download, a beacon and an upload, among chatter."""
    chance = random.Random(seed)
    ports = iter(chance.sample(range(32768, 61000), 400))
    packets = []
    for port in range(1000, 1040):
        t, scanner = 5 + port % 1000 * 0.31, (INTRUDER, next(ports))
        packets.append((t, tcp(scanner, (SERVER, port), SYN, seq=port)))
        if port % 4:
            packets.append((t + LATENCY, tcp((SERVER, port), scanner, RST | ACK, ack=port + 1)))
        else:
            packets += [(t + wait, packets[-1][1]) for wait in (1, 3, 7)]
    for n in range(14):
        turns = [(40, 40), (900 + chance.randrange(30), 700)]
        packets += session(30 + n * 2.7, (INTRUDER, next(ports)), (SERVER, 22), turns, 0.4)
    typing = [(chance.randrange(40, 90), chance.randrange(400, 900)) for _ in range(40)]
    packets += session(90, (INTRUDER, next(ports)), (SERVER, 22), typing, chance.uniform(19, 23))
    # The server's port is the higher, so only the opening shows which end is which.
    download = [(0, 30_000)] * 210
    packets += session(100, (INSIDE, next(ports)), (DROP, 62_000), download, chance.uniform(2, 3))
    for n in range(30):
        packets += session(120 + n * 31, (SERVER, next(ports)), (DROP, 4444), [(200, 60)], 0)
    upload = [(30_000, 0)] * 210
    packets += session(400, (SERVER, next(ports)), (DROP, 443), upload, chance.uniform(1, 2))
    for _ in range(10):
        t, asker = chance.uniform(0, 900), (INSIDE, next(ports))
        packets += [(t, udp(asker, RESOLVER, 40)), (t + LATENCY, udp(RESOLVER, asker, 90))]
    caller, callee = (INSIDE, 20_000), ("192.0.2.8", 30_000)
    for t in range(200, 700, 20):
        packets += [
            (t + 0.5, udp(caller, callee, 160)),
            (t + 0.5 + LATENCY, udp(callee, caller, 90)),
        ]
    packets += [(50.5, icmp(INSIDE, SERVER, 8)), (50.5 + LATENCY, icmp(SERVER, INSIDE, 0))]
    return sorted(packets, key=lambda pair: pair[0])


def _split(packets, chance):
    cuts = sorted(chance.sample(range(1, len(packets)), 9))
    return [packets[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]


def _captures(*parts):
    return [pcap(part, snap=200) for part in parts]


def _run(*command):
    return subprocess.run(command, check=True, capture_output=True).stdout


def _netflow(folder, packets, chance):
    """As nfpcapd exports them, with short timeouts."""
    (stored := folder / "nfcapd").mkdir()
    (source := folder / "whole.pcap").write_bytes(pcap(packets))
    _run("nfpcapd", "-r", source, "-w", stored, "-e", f"{chance.choice([60, 120])},15")
    return _run("env", "TZ=UTC", "nfdump", "-R", stored, "-o", "json")


def _argus(folder, packets, chance):
    (source := folder / "whole.pcap").write_bytes(pcap(packets))
    status, stored = chance.choice(["5", "60"]), folder / "flows.argus"
    _run(ARGUS, "-X", "-S", status, "-r", source, "-w", stored)
    fields = "stime dur proto saddr sport dir daddr dport state spkts dpkts sbytes dbytes"
    header, *rows = _run(
        "ra",
        "-X",
        "-r",
        stored,
        "-n",
        "-u",
        "-c",
        ",",
        "-Z",
        "b",
        "-p",
        "6",
        "-L",
        "0",
        "-s",
        *fields.split(),
    ).splitlines(keepends=True)
    half = chance.randrange(1, len(rows))
    return [b"".join([header, *part]) for part in (rows[:half], rows[half:])]


def _taps(packets):
    def goes_up(packet):
        return packet[12:16] < packet[16:20]

    return _captures(*([it for it in packets if goes_up(it[1]) == way] for way in (True, False)))


ARGUS = shutil.which("argus") or shutil.which("/usr/sbin/argus")
NEEDS = {"argus": ARGUS and shutil.which("ra"), "netflow": shutil.which("nfpcapd")}

# Each gives the contents of the exhibits.
FORMS = {
    "whole": lambda folder, packets, chance: _captures(packets),
    "split": lambda folder, packets, chance: _captures(*_split(packets, chance)),
    "doubled": lambda folder, packets, chance: _captures(doubled(packets)),
    "a file for each direction": lambda folder, packets, chance: _taps(packets),
    "whole, and split by a sensor whose clock is ahead": lambda folder, packets, chance: _captures(
        packets, *_split([(t + 0.8, it) for t, it in packets], chance)
    ),
    "netflow": lambda *given: [_netflow(*given)],
    "netflow and its capture": lambda *given: [_netflow(*given), *_captures(given[1])],
    "argus": _argus,
    **{
        name: lambda folder, packets, chance, name=name: _captures(
            [(t, tunnelled(it, name)) for t, it in packets]
        )
        for name in TUNNELS
    },
}
