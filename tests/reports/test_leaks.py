"""Nothing that names a person or a machine leaves a case by default."""

import io
import re
import zipfile

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forensic_ids import Case
from forensic_ids.reporting.pseudonyms import pseudonym, without_addresses
from tests.analysis.tables import flows, saved
from tests.captures.build import TUNNEL_ENDS, pcap, tunnelled, udp
from tests.commands import fids, fids_json, new_case
from tests.record.packing import encrypted, hourly_logs, tarred
from tests.reports.reading import scan_log
from tests.study.references import resize

pytestmark = pytest.mark.slow

MARK = "zebra"  # in every text that could name somebody
FILE_NAMES = (f"payroll.{MARK}.example_jdoe.log", "010.001.000.001.40001.log", "2001_db8__5.log")
COLLECTED = [f"{MARK}{end}" for end in ("-logs", "-link", ".txt", ".tar", ".zip", "-000.csv")]


def telling_table(seed):
    table = flows(seed).rename(columns={"Wait": f"Wait of {MARK}", "Label": f"Verdict {MARK}"})
    table[f"Verdict {MARK}"] = table[f"Verdict {MARK}"].replace("DDoS", f"flood by {MARK}")
    is_scan = table[f"Verdict {MARK}"] == "PortScan"
    users = np.where(is_scan, f"{MARK}-admin", f"{MARK}-clerk")
    table["User"] = np.where(table.Kind == "red", users, f"{MARK}-guest")
    table["Bulk"] = table.Bulk.astype(object).mask(table.index == 5, f"ask {MARK}")
    return table.assign(src_ip=np.where(is_scan, "10.66.0.1", "10.66.0.2"), dst_ip="2001:db8::9")


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder = tmp_path_factory.mktemp(MARK)
    case = new_case(folder / "case")
    stated = ("--label-column", f"Verdict {MARK}", "--label", f"{MARK} scan=PortScan")
    words = ("--description", f"From {MARK}", "--acquired-by", MARK, "--case", case)
    fids("evidence", "add", saved(folder / f"{MARK}.csv", telling_table(1)), *stated, *words)
    questioned = saved(folder / "q.csv", telling_table(2))
    fids("evidence", "add", questioned, "--role", "questioned", *stated, *words)
    (folder / "other.csv").write_text(f"{MARK},b\nx,y\n")
    logs = [scan_log(folder / name, prefix=f"10.{n}") for n, name in enumerate(FILE_NAMES, 1)]
    fids("evidence", "add", *logs, folder / "other.csv", *words)
    (collected := folder / f"{MARK}-logs").mkdir()
    (collected / f"{MARK}.txt").write_text(MARK)
    (collected / f"{MARK}-link").symlink_to(folder)
    members = {f"{MARK}-{name}": content for name, content in hourly_logs(3).items()}
    (collected / f"{MARK}.tar").write_bytes(tarred(members))
    locked = encrypted(folder / f"{MARK}.zip", members | {MARK: b"MZ\0"}, MARK)
    fids("evidence", "add", collected, locked, "--password", MARK, *words)
    resize(Case(case))
    with (case / "case.toml").open("a") as settings:
        settings.write(f"\n[case]\ntitle = '{MARK}'\nrequester = '{MARK}'")
        settings.write(f"\n[reference]\ntext_columns = ['User']\nleave_out = ['{MARK}']")
        settings.write(f"\n[columns.all]\n'{MARK} id' = 'ignore'")
    (case / "examiner.toml").write_text(f"opinion = 'It was {MARK}, at 10.1.0.1.'")
    for command in (
        ["label", f"{MARK}'s scan", "--src", "10.2.0.1", "--reason", MARK],
        ["evidence", "set", "E001", "--benign-label", MARK],
        ["evidence", "transfer", "E001", "--to", MARK],
        ["case", "note", MARK],
        ["analyze"],
        ["validate"],
        ["review", "F001", "--confirm", "--note", MARK],
        ["export", "findings", "-o", folder / f"{MARK}-findings.csv"],
    ):
        fids(*command, "--case", case)
    return case


def told(text):
    return re.findall(rf"(?i).{{0,60}}(?:{MARK}|10\.\d+\.0\.\d|2001.db8|010\.001).{{0,30}}", text)


def unzipped(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def report_files(case, *options):
    """The page with its attachments, and the model."""
    issued = fids_json("report", "--format", "html", *options, "--case", case)
    page, *attached = (case / it for it in (issued["html"], *issued["attachments"]))
    assert len(attached) >= 5
    whole = "".join(it.read_text("utf-8") for it in (page, *attached))
    return whole, page.with_suffix(".json").read_text("utf-8")


def test_a_pseudonymised_report_names_nobody_and_says_what_it_leaves_out(case):
    page, model = report_files(case, "--pseudonymise")
    assert told(page) + told(model) == []
    for text in ("[left out of this copy]", "PortScan", "class-", "column-", "host-", "E003"):
        assert text in page
    assert "Validation study" in page


def test_free_text_is_kept_only_on_request_and_file_names_never(case):
    page, _ = report_files(case, "--pseudonymise", "--keep-text")
    assert f"It was {MARK}, at host-" in page
    assert [name for name in (*FILE_NAMES, *COLLECTED, f"{MARK}.csv") if name in page] == []


def test_no_copy_with_pseudonyms_has_a_tunnels_ends_or_a_hash_that_guessing_reverses(tmp_path):
    probes = [udp(("10.1.0.1", 40000), ("10.2.0.1", port)) for port in range(1, 31)]
    (tmp_path / "t.pcap").write_bytes(pcap(enumerate(tunnelled(it, "vxlan") for it in probes)))
    case = new_case(tmp_path / "case", tmp_path / "t.pcap")
    [finding] = fids_json("analyze", "--case", case)["findings"]
    fids("review", "F001", "--confirm", "--note", "Seen", "--case", case)
    telling = [*TUNNEL_ENDS, finding["records"][0]["community_id"], finding["digest"]]
    for options, shown in (
        ([], telling),
        (["--pseudonymise"], []),
        (["--pseudonymise", "--keep-text"], []),
    ):
        text = "".join(report_files(case, *options))
        assert "inside a tunnel: VXLAN between" in text
        assert [it for it in telling if it in text] == shown


def test_a_withholding_bundle_names_nobody(case, tmp_path):
    fids("export", "bundle", "--withhold-evidence", "-o", tmp_path / "b.zip", "--case", case)
    assert told(repr(unzipped(tmp_path / "b.zip"))) == []
    fids("verify", tmp_path / "b.zip")
    fids("verify", tmp_path / "b.zip", "--replay", exits=3)


def test_all_of_it_replays(case):
    assert fids_json("verify", case, "--replay")["reproduced"]


@pytest.mark.parametrize("named", [False, True])
def test_unknown_text_leaves_with_a_model_only_if_its_column_is_named(tmp_path, named):
    table = flows(1).assign(User=lambda it: np.where(it.Kind == "red", f"{MARK}-a", f"{MARK}-b"))
    case = new_case(tmp_path / "case", saved(tmp_path / "r.csv", table))
    (case / "case.toml").write_text("[reference]\ntext_columns = ['user']" * named)
    printed = fids("analyze", "--details", "--case", case).stdout
    assert "text of unknown meaning" in printed or named
    for kind, name in (("synthetic", "rows.csv"), ("model", "model.zip")):
        fids("export", kind, "-o", tmp_path / name, "--override-privacy", "--case", case)
    package = unzipped(tmp_path / "model.zip")
    layout = pq.read_schema(io.BytesIO(package["synthetic.parquet"])).metadata
    held = ((tmp_path / "rows.csv").read_text(), repr(package), repr(layout))
    assert [MARK in text for text in held] == [named] * 3


@given(st.ip_addresses(), st.sampled_from(["{}", "to {}.", "({}), x", "{}: 5", "[{}]:80"]))
def test_an_address_becomes_its_pseudonym_wherever_it_stands(address, frame):
    alias = pseudonym(str(address), b"k")
    assert without_addresses(frame.format(address), b"k") == frame.format(alias)
    assert alias != pseudonym(str(address), b"other")


def test_times_and_versions_are_no_addresses():
    kept = "2025-03-11T09:00:02.5Z, 12:30:45 and 3.11.7"
    assert without_addresses(kept, b"k") == kept


def test_terminal_escapes_from_evidence_are_spelled_out_in_exports(tmp_path):
    alert = r'"event_type":"alert","alert":{"signature":"\u001b]0;x\u0007\u009b2J\u202e"}'
    ends = '"src_ip":"10.0.0.1","src_port":4,"dest_ip":"10.0.0.2","dest_port":80,"proto":"TCP"'
    event = f'{{"timestamp":"2025-01-01T00:00:00+0000","flow_id":1,{ends},{alert}}}'
    (tmp_path / "eve.json").write_text(event + "\n")
    case = new_case(tmp_path / "case", tmp_path / "eve.json")
    fids("analyze", "--case", case)
    fids("export", "flows", "-o", tmp_path / "flows.csv", "--case", case)
    exported = (tmp_path / "flows.csv").read_text("utf-8")
    printed = fids("explain", "E001:1", "--json", "--case", case).stdout
    assert r"\x1b]0;x\x07\x9b2J\u202e" in exported
    assert (exported + printed).replace("\n", "").isprintable()
