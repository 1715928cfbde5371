"""Logs cut or changed at random never crash a reader. FIDS_FUZZ_ROUNDS makes the run longer."""

import gzip
import io
import json
import os
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from forensic_ids.flows.summary import ReadOptions
from forensic_ids.readers.exhibit import original_records
from forensic_ids.readers.logs import lines
from tests.tables import firewall_samples, samples
from tests.tables.exports import EXPORTS
from tests.tables.samples import eve_event, json_lines, nfdump_row, table

pytestmark = pytest.mark.slow

ROUNDS = int(os.environ.get("FIDS_FUZZ_ROUNDS", "12"))
PIECES = [
    *(
        b"\n",
        b"\r",
        b",",
        b"\t",
        b" ",
        b'"',
        b"{",
        b"}",
        b"[",
        b"\\",
        b"#",
        b"-",
        b":",
        b".",
        b"\0",
    ),
    *(b"\xff", b"\xef\xbb\xbf", b"1e999", b"NaN", b"null", b"9" * 30, b"0x", "²٣İ".encode()),
]


def parquet():
    pq.write_table(pa.Table.from_pylist(samples.cic_rows(9)), file := io.BytesIO())
    return file.getvalue()


ENDS = ("10.0.0.1:40000", "10.0.0.2:80")
LOGS = {
    "zeek": samples.zeek_tsv(samples.zeek_rows(15)) * 2,
    "zeek json": json_lines(samples.zeek_rows(9)),
    "json array": json.dumps(samples.zeek_rows(5), indent=1),
    "cicflowmeter": table(samples.cic_rows(15)) * 2,
    "argus": samples.ARGUS * 3,
    "nfdump": table(
        [nfdump_row(*ENDS[::way], "...A..S.", 9 * n) for n in range(6) for way in (1, -1)]
    ),
    "vpc": samples.VPC * 3,
    "suricata": json_lines(
        [eve_event(k, 1, alert={"signature": "A"}) for k in ("alert", "flow") * 3]
    ),
    "other": table([{"src ip": "::1", "size": n, "kind": "a", "label": n % 2} for n in range(90)]),
    "parquet": parquet(),
    **firewall_samples.LOGS,
    **{name: export([firewall_samples.pfsense()] * 4) for name, export in EXPORTS.items()},
}


def damaged(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 2, 5, 20])):
        at, span = chance.randrange(len(data) + 1), chance.choice([0, 1, 1, 4, 60])
        elsewhere = chance.randrange(len(data) + 1)
        changes = [b"", chance.randbytes(span), data[elsewhere : elsewhere + span]]
        data[at : at + span] = chance.choice([*changes, *chance.sample(PIECES, 3)])
    return bytes(data[: chance.randrange(len(data) + 1)] if chance.random() < 0.2 else data)


@pytest.mark.parametrize("name", LOGS)
def test_a_damaged_log_is_accounted_for(read, tmp_path, monkeypatch, name):
    sound = LOGS[name].encode() if isinstance(LOGS[name], str) else LOGS[name]
    assert read(sound).summary.flows
    for seed in range(ROUNDS):
        chance = random.Random(f"{name} {seed}")
        monkeypatch.setattr(lines, "BLOCK_BYTES", chance.choice([600, 1 << 16]))
        content = damaged(gzip.compress(sound, mtime=0) if seed % 6 == 5 else sound, chance)
        found = read(content, timezone="Europe/Berlin")
        if found.summary.flows:
            assert original_records(tmp_path / "exhibit", ReadOptions(), found["record"][-1:])
