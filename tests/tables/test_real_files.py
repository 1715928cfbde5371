import gzip

import pytest

NOT_CONNECTION_LOGS = {"conn-summary.00_00_00-01_00_00.log.gz", "not-conn-dhcp.log.gz"}
FORMATS = {
    "argus": "argus",
    "cicflowmeter": "cicflowmeter",
    "suricata": "suricata-eve",
    "tables": ("bot-iot", "cicflowmeter"),
    "zeek": "zeek-conn",
}


@pytest.mark.parametrize("folder", FORMATS)
def test_every_log_is_read_in_full_or_declined(read, shared, folder):
    for path in sorted((shared / "formats" / folder).iterdir()):
        summary = read(path).summary
        if path.name in NOT_CONNECTION_LOGS:
            assert "conn.log" in summary.declined or "`content = true`" in summary.declined
            continue
        assert summary.format.startswith(FORMATS[folder]), path.name
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            lines = sum(1 for line in file if line.strip() and not line.startswith(b"#"))
        assert summary.records_read == lines - (folder not in ("zeek", "suricata")), path.name
        assert folder == "suricata" or not summary.skipped


def test_cicids2017_and_2018_share_their_features_and_class_names(read, shared):
    earlier = read(shared / "data/cicids2017/thursday-web.csv.gz")
    later = read(shared / "data/cse-cic-ids2018.csv.gz")
    assert set(later.keys.values()) == {*earlier.keys.values(), "protocol"}
    assert len(earlier.keys) == 77 and set(earlier["label"]) < set(later["label"])


@pytest.mark.parametrize(
    ("name", "build"),
    [("2017-names", "legacy"), ("v3-2018-names", "legacy"), ("v4-ampm", "v4")],
)
def test_builds_of_cicflowmeter(read, shared, name, build):
    assert read(shared / f"formats/cicflowmeter/{name}.csv").summary.format.endswith(build)


def test_darknet_labels_are_not_attacks_and_its_idle_columns_hold_the_clock(read, shared):
    found = read(shared / "formats/tables/darknet2020.csv")
    assert set(found["label"]) == {None} and "Idle Max" not in found.keys


def test_underscore_names_with_real_times(read, shared):
    log = (shared / "formats/zeek/scope-sep-conn.log").read_text()
    found = read(log.replace("XXXXXXXXXX.XXXXXX", "1300475167.096535"))
    assert (found.summary.flows, found.times()[0]) == (34, "2011-03-18 19:06:07.096535")
