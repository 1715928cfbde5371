"""A small office, the same whatever the seed, and the TCP connections that cross it."""

import math
from dataclasses import dataclass, field
from random import Random

from forensic_ids.flows.protocols import ACK, FIN, PSH, RST, SYN
from forensic_ids.simulation.wire import End, Wire

OFFICE = "10.20.0."
NAME_SERVER, FILE_SERVER, INTRANET, SHELL_SERVER = (OFFICE + str(n) for n in (2, 3, 4, 5))
TIME_SERVER, MAIL_SERVER = "192.0.2.123", "192.0.2.25"
SITES = tuple(f"198.51.100.{n}" for n in range(10, 130))
STRANGERS = tuple(f"203.0.113.{n}" for n in range(10, 250))
MOST_HOSTS = 200

_SEGMENT = 1448
_COALESCED = 10 * _SEGMENT  # the capturing host's network card joins segments
_WINDOWS = (64240, 65535, 29200)
_FIRST_PORT, _PORTS = 32768, 28000


def workstations(count: int) -> list[str]:
    return [OFFICE + str(20 + n) for n in range(count)]


@dataclass
class Network:
    random: Random
    wire: Wire
    hosts: list[str]
    seconds: float
    _ports: dict[str, int] = field(default_factory=dict)

    def client(self, address: str) -> End:
        """The host's next ephemeral port."""
        last = self._ports.get(address) or self.random.randrange(_PORTS)
        self._ports[address] = last + 1
        return End(address, _FIRST_PORT + last % _PORTS, _WINDOWS[_host_number(address) % 3])

    def round_trip(self, *addresses: str) -> float:
        outside = [address for address in addresses if not address.startswith(OFFICE)]
        usual = 0.008 + _host_number(outside[0]) * 37 % 90 / 1000 if outside else 0.0005
        return self.about(usual, 0.15)

    def about(self, median: float, spread: float) -> float:
        return self.random.lognormvariate(math.log(median), spread)

    def size(self, median: float, spread: float) -> int:
        return math.ceil(self.about(median, spread))

    def moments(self, mean_gap: float) -> list[float]:
        """Times at random through the whole capture."""
        times = [self.random.expovariate(1 / mean_gap)]
        while times[-1] < self.seconds:
            times.append(times[-1] + self.random.expovariate(1 / mean_gap))
        return times[:-1]


def _host_number(address: str) -> int:
    return int(address.rpartition(".")[2])


class Connection:
    """Opens at once. `time` is that of its latest packet."""

    def __init__(self, network: Network, time: float, client: str, server: str, port: int) -> None:
        self.time = time
        self.ends = network.client(client), End(server, port, 65160)
        self._network = network
        self._round_trip = network.round_trip(client, server)
        self._sent = [network.random.getrandbits(32), network.random.getrandbits(32)]
        self._side = 0
        self._packet(0, SYN)
        self._packet(1, SYN | ACK)
        self._packet(0, ACK)

    def wait(self, seconds: float) -> None:
        self.time += seconds

    def exchange(self, asked: int, answered: int, thinking: float = 0.002) -> None:
        self._transfer(0, asked)
        self.wait(self._network.about(thinking, 0.3))
        self._transfer(1, answered)

    def close(self, side: int = 0) -> None:
        self._packet(side, FIN | ACK)
        self._packet(1 - side, FIN | ACK)
        self._packet(side, ACK)

    def abort(self) -> None:
        self._packet(0, RST | ACK)

    def _transfer(self, side: int, size: int) -> None:
        pieces = range(size, 0, -_COALESCED)
        for count, left in enumerate(pieces, 1):
            piece = min(left, _COALESCED)
            self._packet(side, ACK | PSH if piece == left else ACK, piece)
            if count % 4 == 0 or (piece == left and (side or count > 1)):
                self._packet(1 - side, ACK)

    def _packet(self, side: int, flags: int, size: int = 0) -> None:
        turn = self._round_trip / 2 if side != self._side else 0
        self.time += turn + size / 12e6 + self._network.random.uniform(2e-5, 2e-4)
        numbers = self._sent[side], self._sent[1 - side] if flags & ACK else 0
        self._network.wire.tcp(
            self.time, self.ends[side], self.ends[1 - side], flags, numbers, size
        )
        self._sent[side] += size + bool(flags & (SYN | FIN))
        self._side = side
