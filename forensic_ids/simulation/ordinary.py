"""What the office does on any day."""

import struct

from forensic_ids.simulation.network import (
    FILE_SERVER,
    INTRANET,
    MAIL_SERVER,
    NAME_SERVER,
    SHELL_SERVER,
    SITES,
    TIME_SERVER,
    Connection,
    Network,
)
from forensic_ids.simulation.wire import End

_POPULARITY = [1 / rank for rank in range(1, len(SITES) + 1)]
_NTP_REQUEST, _NTP_REPLY = b"\x23\x00\x0a\xec", b"\x24\x02\x0a\xec"
_SSDP_SEARCH = b"M-SEARCH * HTTP/1.1\r\nHOST: 239.255.255.250:1900\r\n"


def ordinary_day(network: Network) -> None:
    for host in network.hosts:
        for activity, mean_gap in ((_browse, 240), (_mail, 900), (_share, 1200), (_discover, 700)):
            for time in network.moments(mean_gap):
                activity(network, time, host)
        _keep_time(network, host)
    for time in [network.seconds * network.random.uniform(0.1, 0.5), *network.moments(2400)]:
        _log_in(network, time, network.hosts[0])


def _dns_message(number: int, flags: int, answers: int, name: str) -> bytes:
    labels = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
    return struct.pack(">6H", number, flags, 1, answers, 0, 0) + labels + b"\0\0\1\0\1"


def _look_up(network: Network, time: float, host: str, address: str) -> float:
    """Returns when the answer came."""
    random = network.random
    client, server = network.client(host), End(NAME_SERVER, 53)
    prefix = random.choice(("www", "static", "api", "images.cdn"))
    name = f"{prefix}.site{address.rpartition('.')[2]}.example"
    number, answers = random.getrandbits(16), random.choice((1, 1, 1, 2, 4))
    query = _dns_message(number, 0x0100, 0, name)
    network.wire.udp(time, client, server, query, len(query))
    time += network.about(0.0006 if random.random() < 0.6 else 0.025, 0.5)
    answer = _dns_message(number, 0x8180, answers, name)
    network.wire.udp(time, server, client, answer, len(query) + 16 * answers)
    return time


def start_tls(network: Network, connection: Connection) -> None:
    connection.exchange(network.random.choice((517, 517, 583, 1760)), network.size(4200, 0.25))
    connection.exchange(network.random.choice((80, 93, 126)), network.size(280, 0.4))


def start_ssh(connection: Connection, offer: int) -> None:
    """Banners, key exchange, and the request to authenticate."""
    for asked, answered in ((41, 41), (offer, 1080), (48, 620), (60, 44), (68, 52)):
        connection.exchange(asked, answered)


def _browse(network: Network, time: float, host: str) -> None:
    random = network.random
    servers = random.choices(SITES, _POPULARITY, k=random.randint(1, 5))
    for server in [INTRANET] if random.random() < 0.12 else servers:
        if random.random() < 0.8:
            time = _look_up(network, time, host, server)
        is_plain = server == INTRANET or random.random() < 0.08
        connection = Connection(network, time, host, server, 80 if is_plain else 443)
        if not is_plain:
            start_tls(network, connection)
        for _ in range(random.choice((1, 1, 1, 2, 3, 6))):
            connection.exchange(network.size(480, 0.6), network.size(6000, 1.4), thinking=0.02)
            connection.wait(network.about(0.15, 1.5))
        connection.wait(random.choice((0, 0, 5, 15, 45)) * random.uniform(0.9, 1.1))
        if random.random() < 0.12:
            connection.abort()
        else:
            connection.close(random.randrange(2))
        time += network.about(0.2, 1)


def _mail(network: Network, time: float, host: str) -> None:
    is_sending = network.random.random() < 0.3
    time = _look_up(network, time, host, MAIL_SERVER)
    connection = Connection(network, time, host, MAIL_SERVER, 465 if is_sending else 993)
    start_tls(network, connection)
    for _ in range(network.random.randint(2, 5)):
        connection.exchange(network.size(60, 0.4), network.size(180, 0.8), thinking=0.01)
    message = network.size(12_000, 1.3)
    connection.exchange(*((message, 70) if is_sending else (70, message)), thinking=0.05)
    connection.close()


def _share(network: Network, time: float, host: str) -> None:
    connection = Connection(network, time, host, FILE_SERVER, 445)
    for _ in range(network.random.randint(3, 7)):
        connection.exchange(network.size(190, 0.5), network.size(240, 0.6))
    document = network.size(70_000, 1.1)
    connection.exchange(*((document, 84) if network.random.random() < 0.3 else (117, document)))
    connection.wait(network.about(12, 0.7))
    connection.abort()


def _discover(network: Network, time: float, host: str) -> None:
    if network.random.random() < 0.5:
        service = network.random.choice(("_ipp._tcp", "_scanner._tcp", "_companion-link._tcp"))
        source, group = End(host, 5353), End("224.0.0.251", 5353)
        message = _dns_message(0, 0, 0, f"{service}.local")
        size = len(message)
    else:
        source, group = network.client(host), End("239.255.255.250", 1900)
        message, size = _SSDP_SEARCH, network.random.randint(165, 176)
    for repeat in range(network.random.randint(1, 4)):
        network.wire.udp(time + repeat * network.about(1, 0.01), source, group, message, size)


def _keep_time(network: Network, host: str) -> None:
    time, server = network.random.uniform(0, 1024), End(TIME_SERVER, 123)
    while time < network.seconds:
        client = network.client(host)
        network.wire.udp(time, client, server, _NTP_REQUEST, 48)
        network.wire.udp(time + network.round_trip(TIME_SERVER), server, client, _NTP_REPLY, 48)
        time += network.about(1024, 0.002)


def _log_in(network: Network, time: float, host: str) -> None:
    connection = Connection(network, time, host, SHELL_SERVER, 22)
    start_ssh(connection, offer=1504)
    connection.exchange(500, 28, thinking=0.03)
    for _ in range(network.random.randint(3, 10)):
        connection.wait(network.about(6, 1))
        for _ in range(network.random.randint(2, 12)):
            connection.wait(network.about(0.18, 0.5))
            connection.exchange(36, 36)
        connection.exchange(36, network.size(700, 1.2), thinking=0.02)
    connection.close()
