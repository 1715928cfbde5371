"""fids reads its own column names, and the tables that it exports."""

import pytest

from tests.captures import build
from tests.commands import fids, new_case
from tests.tables.samples import table

ENDS = {"src_ip": "10.0.0.1", "dst_ip": "10.0.0.2"}
COUNTS = {"fwd_packets": 6, "bwd_packets": 5, "fwd_bytes": 400, "bwd_bytes": 900}
EXPORTED = ENDS | COUNTS | {"byte_basis": "ip"}


def test_a_plain_table_with_the_names_of_the_flow_table_is_understood(read):
    found = read(table([ENDS | COUNTS]))
    assert {name: found[name][0] for name in COUNTS} == COUNTS
    assert not found.summary.not_understood and found.summary.byte_basis is None


def test_a_plain_table_has_a_byte_basis_only_if_that_column_gives_the_counts(read):
    found = read(table([ENDS | {"fwd_ip_bytes": 640}]))
    assert (found["fwd_bytes"], found.summary.byte_basis) == ([640], "ip")
    found = read(table([ENDS | COUNTS | {"fwd_ip_bytes": 640}]))
    assert (found["fwd_bytes"], found.summary.byte_basis) == ([400], None)


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    packets = [
        *build.connection(),
        build.tcp(build.CLIENT, ("10.0.0.3", 22), build.SYN),
        build.icmp("10.0.0.1", "10.0.0.4", 8),
    ]
    (folder / "a.pcap").write_bytes(build.pcap(build.timed(packets)))
    fids("analyze", "--case", new_case(folder / "case", folder / "a.pcap"))
    return folder / "case"


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("kind", ["flows", "connections"])
def test_an_export_is_read_back_as_it_was(read, case, tmp_path, kind, suffix):
    fids("export", kind, "-o", tmp_path / f"out.{suffix}", "--case", case)
    found, original = read(tmp_path / f"out.{suffix}"), read(case.parent / "a.pcap")
    assert found.summary.flows == 3
    for name in (*ENDS, *COUNTS, "src_port", "dst_port", "protocol", "start", "outcome"):
        assert found[name] == original[name], name
    assert found["duration"] == pytest.approx(original["duration"])
    assert found.summary.byte_basis == original.summary.byte_basis
    assert not found.summary.notes and not found.summary.time_questions


def test_a_models_verdict_does_not_become_a_label(read):
    verdict = {"label": None, "score": 0.9, "verdict": "flagged", "attack_type": "PortScan"}
    found = read(table([EXPORTED | verdict]))
    assert found["label"] == [None]
    assert not found.keys.keys() & verdict.keys()


def test_rows_that_count_bytes_differently_have_no_byte_basis(read):
    found = read(table([EXPORTED, EXPORTED | {"byte_basis": "frame"}]))
    assert (found["fwd_bytes"], found.summary.byte_basis) == ([400, 400], None)
    assert found.says("not known whether the byte counts include headers")


def test_a_time_that_was_exported_without_a_zone_still_needs_one(read):
    content = table([EXPORTED | {"start": None, "start_as_written": "2025-03-04 14:00:05"}])
    assert read(content).says("--timezone")
    assert read(content, timezone="+01:00").times() == ["2025-03-04 13:00:05"]
