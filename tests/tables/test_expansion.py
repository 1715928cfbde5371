"""Files that unpack to far more than they hold are declined before they are unpacked."""

import gzip
import io
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from forensic_ids.errors import DeclinedError
from forensic_ids.readers.compression import open_content, zstd

HEADER = b"src_ip,dst_ip,dst_port\n10.0.0.1,10.0.0.2,80\n"
MEGABYTE = 1 << 20


def test_a_billion_newlines_are_declined(read):
    content = zstd.compress(HEADER) + zstd.compress(b"\n" * 10 * MEGABYTE) * 100
    assert "unpacks to over 500 times its size" in read(content).summary.declined


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress])
def test_real_data_in_front_buys_no_room_for_a_bomb(tmp_path, compress):
    noise = random.Random(0).randbytes(4 * MEGABYTE)
    (tmp_path / "bomb").write_bytes(compress(noise) + compress(bytes(10 * MEGABYTE)) * 100)
    unpacked = 0
    with open_content(tmp_path / "bomb") as content, pytest.raises(DeclinedError):
        while block := content.read(MEGABYTE):
            unpacked += len(block)
    assert unpacked < 50 * MEGABYTE


def test_a_long_log_that_grows_a_hundredfold_is_read_whole(tmp_path):
    draw = random.Random(0)
    piece = zstd.compress(b"".join(draw.randbytes(10) + bytes(990) for _ in range(10_000)))
    (tmp_path / "log").write_bytes(piece * 30)
    with open_content(tmp_path / "log") as content:
        assert sum(map(len, iter(lambda: content.read(MEGABYTE), b""))) == 300_000_000


def test_a_small_parquet_file_of_very_many_rows_is_declined(read):
    rows = pa.table({"dst_port": pa.repeat(80, 5_000_000), "label": pa.repeat(0, 5_000_000)})
    pq.write_table(rows, content := io.BytesIO())
    assert "5,000,000 rows" in read(content.getvalue()).summary.declined
