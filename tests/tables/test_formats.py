"""Each format's columns reach the flow table with their true meaning."""

import json

import pytest

from forensic_ids.flows.catalogue import describe
from tests.tables import samples
from tests.tables.samples import CIC_ENDS, CIC_ROW, ZEEK_ROW, json_lines, table, zeek_tsv

ZEEK = [
    ZEEK_ROW | {"service": None, "duration": None, "conn_state": "S0", "history": "S"},
    *samples.zeek_rows(12),
]


@pytest.mark.parametrize(
    "content",
    [
        table(ZEEK),
        json_lines(ZEEK),
        json.dumps(ZEEK),
        json.dumps(ZEEK, indent=2),
        json_lines(ZEEK).replace("id.", "id_"),
        json_lines([row | {"ts": "2019-03-01T21:00:00.250000Z"} for row in ZEEK]),
        json_lines([row | {"ts": 1551474000250} for row in ZEEK]),
        json_lines([*ZEEK[:5], {"ts": 1.5, "id.orig_h": "10.0.0.1", "query": "x"}, *ZEEK[5:]]),
        zeek_tsv(ZEEK).replace("id.", "id_"),
        zeek_tsv([{"_node_name": "a"} | row | {"community_id": "1:x"} for row in ZEEK]),
        table(ZEEK, "\t", "-").partition("\n")[2],
    ],
    ids=range(11),
)
def test_every_form_of_a_zeek_log_gives_the_same_flows(read, small_blocks, content):
    found, expected = read(content), read(zeek_tsv(ZEEK))
    for column in set(expected.table.column_names) - {"record", "start_as_written"}:
        assert found.table[column] == expected.table[column], column


def test_a_zeek_log_without_ip_bytes_gives_its_payload_bytes(read):
    row = {key: value for key, value in ZEEK_ROW.items() if "ip_bytes" not in key}
    for content in (json_lines([row]), zeek_tsv([row])):
        assert read(content)["fwd_bytes"] == [row["orig_bytes"]]


def test_zeek_values(read):
    ping = {"proto": "icmp", "id.orig_h": "FE80:0::1", "id.orig_p": 128, "conn_state": "OTH"}
    refused = {"conn_state": "REJ", "history": "Sr"}
    found = read(
        zeek_tsv(
            [ZEEK_ROW, ZEEK[0], ZEEK_ROW | ping, ZEEK_ROW | refused, ZEEK_ROW | {"history": "Dd"}]
        )
    )
    assert found["record"] == [5, 6, 7, 8, 9]
    assert found.times()[0] == "2019-03-01 21:00:00.250000"
    assert found["outcome"] == ["answered", "unanswered", "answered", "rejected", "partial"]
    assert found["duration"][:2] == [1.5, None]
    assert found.table["f.duration"][0].as_py() == 1_500_000
    assert (found["fwd_bytes"][0], found.summary.byte_basis) == (348, "ip")
    assert [found[name][2] for name in ("src_ip", "src_port", "protocol")] == ["fe80::1", None, 58]


def test_iot_23_as_published_has_its_labels_behind_spaces(read):
    labels = ["-   Benign   -", "-   Malicious   PartOfAHorizontalPortScan"]
    log = zeek_tsv([ZEEK_ROW | {"tunnel_parents": text} for text in labels])
    found = read(log.replace("tunnel_parents", "tunnel_parents   label   detailed-label"))
    assert found["label"] == ["benign", "PartOfAHorizontalPortScan"]


def test_the_79_and_85_column_forms_give_the_same_features(read):
    narrow, wide = read(table([CIC_ROW])), read(table([CIC_ENDS | CIC_ROW]))
    assert set(wide.keys.values()) - set(narrow.keys.values()) == {"protocol"}
    assert all(narrow[key] == wide[key] for key in narrow.keys.values())
    assert not narrow.summary.has_addresses and wide.summary.has_addresses


def test_the_legacy_psh_column_is_the_first_packets_syn(read):
    feature = describe(read(table([CIC_ROW])).keys["PSH Flag Count"])
    assert feature.name == "SYN flag on the first packet"


COUNTED = CIC_ROW | {"SYN Flag Count": 2, "ACK Flag Count": 10}


@pytest.mark.parametrize(
    ("row", "build", "mean"),
    [
        (CIC_ROW, "legacy", "payload_mean.first_twice"),
        (COUNTED, "v4", "payload_mean.first_twice"),
        (COUNTED | {"Average Packet Size": 175, "Fwd RST Flags": 0}, "distrinet", "payload_mean"),
        (CIC_ROW | {"Total Fwd Packets": 0.25}, "rescaled", "column.rescaled payload_mean"),
    ],
)
def test_the_values_show_the_build_of_cicflowmeter(read, row, build, mean):
    found = read(table([row]))
    assert (found.summary.format, found.keys["Packet Length Mean"]) == (
        f"cicflowmeter-{build}",
        mean,
    )


def test_a_build_that_shows_only_late_in_the_file_is_found(read):
    undecided = CIC_ROW | {"Total Fwd Packets": 1, "PSH Flag Count": 0}
    assert read(table([undecided] * 2500 + [COUNTED])).keys["PSH Flag Count"] == "psh_packets"


def test_flag_columns_of_two_builds_in_one_file_are_left_out(read):
    found = read(table([CIC_ROW | {"Init_Win_bytes_backward": -1}, COUNTED]))
    assert "PSH Flag Count" not in found.keys and found.says("fill the flag columns differently")


@pytest.mark.parametrize("duration", [0.5, 500_000])
def test_the_python_port_shares_nothing_measured_with_java(read, duration):
    counts = {"tot_fwd_pkts": 3, "tot_bwd_pkts": 2, "totlen_fwd_pkts": 200, "pkt_len_min": 54}
    found = read(table([{"dst_port": 80, "flow_duration": duration, "flow_pkts_s": 10} | counts]))
    assert (found["duration"], found.summary.byte_basis) == ([0.5], "frame")
    assert set(found.keys.values()) & set(read(table([CIC_ROW])).keys.values()) == {"dst_port"}


def test_a_stated_dialect_overrides_the_values(read):
    assert read(table([CIC_ROW]), dialect="cicflowmeter-v4").keys["PSH Flag Count"] == "psh_packets"
    assert (
        "none of the columns of zeek-conn"
        in read(table([CIC_ROW]), dialect="zeek-conn").summary.declined
    )


def test_cicflowmeter_outcomes(read):
    probe = {"Total Fwd Packets": 1, "Total Backward Packets": 1, "Bwd Header Length": 20}
    probe |= {"Init_Win_bytes_backward": 0}
    silent = {"Total Backward Packets": 0}
    legacy = [CIC_ROW | change for change in ({}, probe, silent, {"PSH Flag Count": 0})]
    changes = [
        {},
        probe | {"RST Flag Count": 1, "ACK Flag Count": 1},
        silent | {"ACK Flag Count": 0},
    ]
    counted = [COUNTED | change for change in (*changes, {"SYN Flag Count": 0})]
    for rows in (legacy, counted):
        assert read(table(rows))["outcome"] == ["answered", "rejected", "unanswered", "partial"]


@pytest.mark.parametrize("written", ["-1", "−1", "(1)", "1-"])
def test_a_negative_duration_stays_a_feature_but_is_no_fact(read, written):
    found = read(table([CIC_ROW | {"Flow Duration": written}]))
    assert (found["duration"], found.table["f.duration"].to_pylist()) == ([None], [-1])
    assert found.says("Negative or impossibly long durations")


def test_headerless_unsw_nb15(read):
    def line(ports, attack, label):
        start = (
            f"59.166.0.0,{ports[0]},149.171.126.6,{ports[1]},udp,CON,0.001,132,164,31,29,0,0,dns"
        )
        return f"{start},1,1,2,2{',0' * 10},1421927414,1421927414{',0' * 17},{attack},{label}\n"

    rows = [((1390, 53), "", 0), (("0x000b", "-"), " Backdoors ", 1), ((1, 2), "Backdoor", 1)]
    found = read("\ufeff" + "".join(line(*row) for row in rows))
    assert (found.summary.format, found["record"]) == ("unsw-nb15", [1, 2, 3])
    assert (found["src_port"], found["dst_port"]) == ([1390, 11, 1], [53, None, 2])
    assert found["label"] == ["benign", "Backdoor", "Backdoor"]
    assert (found["src_ip"][0], found.times()[0]) == ("59.166.0.0", "2015-01-22 11:50:14")
    assert not {"stcpb", "Stime", "sport", "Label"} & set(found.keys)


def test_argus(read):
    found = read(samples.ARGUS, timezone="Europe/Prague")
    assert found["outcome"] == ["rejected", "unanswered", "partial", "answered"]
    assert (found["bwd_packets"], found["bwd_bytes"]) == ([1, 0, 2, 1], [64, 0, 200, 72])
    assert found["dst_port"] == [445, 80, 22, None]
    assert found["label"] == ["Bot", None, "benign", None]
    assert found.times()[0] == "2018-12-18 13:00:00.500000"


def test_a_wrapped_netflow_duration_is_unwrapped(read):
    row = {"PROTOCOL": 6, "IN_BYTES": 60, "IN_PKTS": 1, "OUT_BYTES": 40, "OUT_PKTS": 1}
    row |= {"TCP_FLAGS": 22, "DNS_QUERY_ID": 7, "FLOW_DURATION_MILLISECONDS": 4293498}
    found = read(table([row]))
    assert (found["duration"], found["outcome"]) == ([1.469], ["rejected"])
    assert "DNS_QUERY_ID" not in found.keys


def test_kitsunes_packet_index_is_left_out_and_shifts_nothing(read):
    def kitsune(values):
        return table([dict(enumerate(values)) | {"x": 1}] * 3)

    values = [position + 1.5 for position in range(115)]
    plain, indexed = read(kitsune(values)), read(kitsune([761174, *values]))
    assert plain.table == indexed.table and len(plain.keys) == 115
    assert read(kitsune(values).partition("\n")[2].replace(",1\n", "\n"))["kitsune_3"] == [4.5] * 3


def test_a_table_in_the_catalogues_own_keys(read):
    row = {"duration": 2e6, "fwd_packets": 2, "fwd_payload_bytes": 9, "fwd_ip_bytes": 89}
    found = read(table([row | {"gap_mean": 5, "label": "benign"}]))
    assert found["duration"] == [2.0] and list(found.keys) == list(found.keys.values())


OTHER = [
    {"n": n, "Who": f"10.0.0.{n % 3}", "seen": f"2024-05-0{n % 9 + 1} 13:00", "note": f"case {n}x"}
    | {"when_ms": 1714568400000 + n * n, "secs": 2, "kind": "ab"[n % 2], "verdict": "xy"[n % 2]}
    for n in range(40)
]


def test_identifiers_in_an_unknown_table_are_no_features(read):
    found = read(table(OTHER), label_column="Verdict", benign_labels=("X",))
    assert found.keys == {"secs": "column.secs", "kind": "column.kind"}
    assert [left.reason[:9] for left in found.summary.left_out] == [
        *("a row num", "an addres", "a time", "text with", "a time")
    ]
    assert found["label"][:2] == ["benign", "Y"]


def test_a_column_map_gives_meaning(read):
    columns = {"who": "src_ip", "when_ms": "start", "secs": "duration", "kind": "ignore"}
    found = read(table(OTHER), columns=columns | {"n": "fwd_packets", "verdict": "label"})
    assert found.keys == {"n": "fwd_packets", "secs": "duration"}
    assert [found[name][1] for name in ("src_ip", "duration", "fwd_packets")] == ["10.0.0.1", 2, 1]
    assert found.times()[1] == "2024-05-01 13:00:00.001000"


def test_an_unlabelled_table_is_read_if_it_has_the_expected_features(read):
    content = table([{"size": 1.5, "gap": 2}] * 3)
    assert read(content, expected_features=("column.size", "column.other")).summary.declined
    assert read(content, expected_features=("column.size", "column.gap"))["column.gap"] == [2] * 3
