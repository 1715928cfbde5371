"""A file on a share has a hash only if the bytes that were seen are all of it."""

import hashlib
import random
from struct import pack

import pytest

from forensic_ids.readers.protocols.smb import transfer
from tests.captures.build import CLIENT
from tests.protocols.smb_messages import DENIED, Smb1, Smb2
from tests.protocols.talks import said, tcp

both = pytest.mark.parametrize("version", [Smb1, Smb2])
DATA = random.Random(0).randbytes(70_000)


def files(packets):
    return said(packets).values("files", "size", "sha256")


def whole(data):
    return len(data), hashlib.sha256(data).hexdigest()


@both
def test_blocks_are_put_in_order_and_may_be_read_twice(version):
    script = version().start().open("a", len(DATA))
    script.read(DATA[1000:], 1000).read(DATA[:3000]).read(DATA[66_000:67_000], 66_000).close()
    found = said(tcp(script.turns))
    names = ("direction", "seen_bytes", "size", "sha256")
    assert found.values("files", *names) == [("download", len(DATA), *whole(DATA))]
    assert found.values("smb", "action", "bytes")[-1] == ("read", 73_000)


@both
@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (lambda it: it.open("a").write(b"1234").close(), [whole(b"1234")]),
        (lambda it: it.open("a").write(b"1234"), [(None, None)]),
        (lambda it: it.open("a").set(20, pack("<Q", 4)).write(b"1234"), [whole(b"1234")]),
        (lambda it: it.open("a").set(20, pack("<Q", 9)).write(b"1234").close(), [(9, None)]),
        (lambda it: it.open("a", 9).write(b"1234").close(), [(9, None)]),
        (lambda it: it.open("a").write(b"12").write(b"34", 2, DENIED).close(), [(None, None)]),
        (lambda it: it.open("a", 9).read(b"1234").close(), [(9, None)]),
        (lambda it: it.open("a", 2).read(b"12").read(b"34", 2).close(), [(None, None)]),
        (lambda it: it.write(b"12").write(b"34", 2).close(), [(None, None)]),
        (
            lambda it: it.open("a", 4).read(b"12").write(b"xy", 2).read(b"xy", 2).close(),
            [(4, None), (4, None)],
        ),
        (
            lambda it: it.open("a", 2).read(b"12").write(b"345").close(),
            [whole(b"12"), whole(b"345")],
        ),
    ],
)
def test_when_a_file_is_whole(version, steps, expected):
    assert files(tcp(steps(version().start()).turns)) == expected


@pytest.mark.parametrize("staged", [0, 250, transfer.MOST_STAGED])
def test_a_hash_is_that_of_the_file_as_random_writes_left_it(monkeypatch, staged):
    monkeypatch.setattr(transfer, "MOST_STAGED", staged)
    chance, script, expected = random.Random(staged), Smb2().start(), []
    for _ in range(200):
        script.open("a").write(b"at first")
        file = list(b"at first")
        for _ in range(chance.randrange(6)):
            offset, data = chance.randrange(12), chance.randbytes(chance.choice((0, 1, 3, 14)))
            file += [None] * (offset - len(file))
            if data:
                script.write(data, offset)
                file[offset : offset + len(data)] = data
            else:
                script.set(20, pack("<Q", offset))
                del file[offset:]
        script.close()
        expected.append((len(file), None) if None in file else whole(bytes(file)))
    found = files(tcp(script.turns))
    wrong = [(it, right) for it, right in zip(found, expected, strict=True) if it != right]
    assert all(it == (right[0], None) for it, right in wrong)
    assert len(wrong) < (150 if staged < 1000 else 1)


def test_a_byte_written_ahead_to_make_room_does_not_cost_the_hash(monkeypatch):
    monkeypatch.setattr(transfer, "MOST_STAGED", 1000)
    script = Smb1().start().open("a").write(b"\0", len(DATA) - 1)
    for at in range(0, len(DATA), 10_000):
        script.write(DATA[at : at + 10_000], at)
    assert files(tcp(script.close().turns)) == [whole(DATA)]


@both
@pytest.mark.parametrize("move", ["read", "write"])
def test_a_gap_within_a_block_costs_only_that_files_hash(version, move):
    script = getattr(version().start().open("a", len(DATA)), move)(DATA).close()
    packets = tcp(script.open("b", 2).read(b"12").close().turns)
    found = said(packets[:20] + packets[22:])
    assert found.values("files", "seen_bytes", "size", "sha256") == [
        (len(DATA) - 2800, len(DATA), None),
        (2, *whole(b"12")),
    ]
    assert found.values("smb", "action", "bytes", "status")[2] == (move, len(DATA), "SUCCESS")


@both
def test_a_lost_write_may_have_changed_the_file(version):
    script = version().start().open("a").write(b"1234").write(b"xy").close()
    packets = tcp(script.open("b", 2).read(b"12").turns, close=False)
    del packets[-8]
    assert files(packets) == [(None, None), whole(b"12")]


def test_messages_inside_a_file_are_not_taken_up_after_a_gap():
    other = Smb2()
    other.session = 1
    inner = b"".join(data for way, data in other.open("inner").turns if way)
    script = Smb2().start().open("a").write(bytes(2000) + inner).close().open("b", 2)
    packets = tcp(script.turns)
    del packets[11]
    assert said(packets).values("smb", "path") == [(None,), ("a",), ("b",)]


def test_a_file_can_move_over_several_channels_of_one_session():
    first = tcp(Smb2().start().open("a", 4).read(b"12").close().turns, close=False)
    second = Smb2().setup(b"ticket", b"", 0, 0, binding=1).read(b"34", 2)
    joined = tcp(second.turns, client=(CLIENT[0], CLIENT[1] + 1))
    assert files(first[:-2] + joined + first[-2:]) == [whole(b"1234")]


def test_a_block_of_8_mib():
    data = bytes(8 << 20)
    script = Smb2().start().open("a").write(data).write(b"end", len(data)).close()
    assert files(tcp(script.turns, size=60_000)) == [whole(data + b"end")]
