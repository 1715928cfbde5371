"""Captures cut or changed at random. FIDS_FUZZ_ROUNDS makes the run longer."""

import gzip
import os
from random import Random

import pytest

from forensic_ids.readers.capture.tracing import cut_packets, packet_filter
from tests.captures.build import (
    LINKS,
    TUNNEL_ENDS,
    TUNNELS,
    Section,
    doubled,
    fragments,
    medley,
    pcap,
    tunnelled,
)

pytestmark = pytest.mark.slow

ROUNDS = int(os.environ.get("FIDS_FUZZ_ROUNDS", 100))
EXTREMES = b"\0\0\0\0", b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"\0\0\0\x80", b"\x0c\0\0\0"


def spoil(random, content):
    data = bytearray(content)
    for _ in range(random.choice((1, 3, 20, 200))):
        at = random.randrange(min(len(data), random.choice((200, len(data), len(data)))) or 1)
        how = random.random()
        if how < 0.85:
            data[at : at + 1] = random.randbytes(1)
        elif how < 0.97:
            data[at : at + 4] = random.choice(EXTREMES)
        elif how < 0.99:
            data[at : at + random.randrange(40)] = random.randbytes(random.randrange(40))
        else:
            del data[at:]
    return bytes(data)


def spoiled_frames(random):
    """A sound file, so that every spoiled frame is reached."""
    section, packets = Section(random.choice("<>")), medley()
    for index, (number, wrap) in enumerate(LINKS.values()):
        frames = [spoil(random, wrap(packet)) for _, packet in random.sample(packets, 12)]
        cut = [(random.uniform(0, 99), frame[: random.randrange(160)]) for frame in frames]
        section.interface((number, bytes)).packets(cut, index)
    return section.data


def spoiled_tunnels(random):
    packets = []
    for time, packet in medley():
        for tunnel in random.sample(list(TUNNELS), random.choice((0, 0, 1, 4))):
            packet = tunnelled(packet, tunnel)
        protocol, body = TUNNELS[random.choice(list(TUNNELS))](packet)
        for piece in fragments(*TUNNEL_ENDS, protocol, body, random.choice((56, 96, 999))):
            packets.append((time, spoil(random, piece) or b"E" if random.random() < 0.5 else piece))
    return pcap(doubled(packets, copies=random.randrange(3)), snap=random.randrange(40, 400))


def spoiled_file(random):
    link, order = random.choice(list(LINKS)), random.choice("<>")
    section = Section(order).interface(link, 9).timeless(medley()[0][1]).packets(medley()[:20])
    plain = random.choice((pcap(medley(), link, order), section.data * 2))
    return spoil(random, gzip.compress(plain, mtime=0) if random.random() < 0.1 else plain)


def survives(read, content, cut):
    reading = read(content)
    if reading.summary.flows:
        record, last, forward, back = reading.values(
            "record", "last_record", "fwd_packets", "bwd_packets"
        )[-1]
        pieces = sum(count for reason, count, _ in reading.skipped if "later fragment" in reason)
        assert 0 <= cut_packets(reading.source, cut, [record], last) - forward - back <= pieces
        assert str(record) in packet_filter(reading.source, record, last)


@pytest.mark.parametrize("make", [spoiled_frames, spoiled_tunnels, spoiled_file])
def test_spoiled_captures_are_read_or_declined(read, tmp_path, make):
    for seed in range(ROUNDS):
        survives(read, make(Random(seed)), tmp_path / "cut")


def test_spoiled_real_captures_are_read_or_declined(read, tmp_path, shared):
    captures = [path.read_bytes()[:30_000] for path in sorted(shared.glob("formats/**/*.pcap*"))]
    for seed in range(ROUNDS):
        survives(read, spoil(Random(seed), captures[seed % len(captures)]), tmp_path / "cut")
