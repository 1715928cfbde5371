"""No name, user, MAC, URL, file or password from the traffic gets into a copy that withholds it."""

import io
import json
import re
from pathlib import Path
from types import NoneType
from typing import Annotated, get_args, get_origin, get_type_hints

import pyarrow.parquet as pq
import pytest
from pypdf import PdfReader

from forensic_ids.detectors.catalogue import KIND_NAMES
from forensic_ids.flows import content
from forensic_ids.identifying import Holds
from forensic_ids.reporting.pseudonyms import LEFT_OUT, without_addresses
from tests.commands import fids, fids_json, new_case
from tests.findings.traffic import flow, refused, zeek_log
from tests.reports import planted
from tests.reports.planted import FILE, MAC, MACHINE, MARK, PASSWORD, SHA256, SITE, USER
from tests.reports.reading import text_of
from tests.reports.test_leaks import report_files, unzipped
from tests.tools import need_pango

pytestmark = pytest.mark.slow

TELLING = (
    *(MARK, "quagga", "merger", r"cut\W+zip", PASSWORD, planted.BASIC, SHA256[:12], planted.MAKER),
    *(r"\b00\W?1a\W?a0", "7d.?94.?6e", r"\b10\.9\.", r"203\.0\.113", "fe80:"),
)
QUOTE_NOTHING = {
    "examiner",
    "indicator",
    *("flood", "port_scan", "host_sweep", "model", "anomaly"),
    *("bulk_upload", "long_session"),  # but for their peers, as a beacon does
}
OPINION = (
    f"A {USER.upper()}, at {MACHINE.lower()} ({MAC.upper().replace(':', '-')}) in 10.9.0.0/24, got "
    f"{FILE} ({SHA256.upper()}) from {MARK}-files[.]example, that is http://{SITE}/x?who=quagga."
)


def told(text):
    return re.findall(rf"(?i)(?:{'|'.join(TELLING)}).{{0,30}}", text)


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    (folder / "t.pcap").write_bytes(planted.capture(planted.everything()))
    case = new_case(folder / "case", folder / "t.pcap")
    (case / "case.toml").write_text("[network]\ninside = ['10.9.0.0/24', 'fe80::/10']")
    (case / "examiner.toml").write_text(f"opinion = '{OPINION}'")
    for command in (
        ["case", "note", f"Asked {USER} about 001a.a07d.946e"],
        ["analyze"],
        ["review", "F001", "--confirm", "--note", f"It is {MACHINE}$"],
        ["finding", "add", "--title", "A look-up", "--query", f"FROM dns WHERE query = '{SITE}'"],
        ["export", "file", SHA256, "-o", folder / FILE],
    ):
        fids(*command, "--case", case)
    return case


def test_the_plain_report_has_them_and_its_plots_have_none(case):
    page, model = report_files(case)
    assert [it for it in TELLING if not re.search(it, page + model)] == [PASSWORD, planted.BASIC]
    figures = "".join(re.findall(r'(?s)<svg[^>]* role="img".*?</svg>', page))
    assert "Connections" in figures
    assert told(figures) == []


def test_a_pseudonymised_report_has_none(case):
    page, model = report_files(case, "--pseudonymise")
    assert told(page) + told(model) == []
    assert re.search(r"host-\w{10} \(looked up as name-\w{10}\)", page)
    assert len(set(re.findall(r"<td>(user-\w{10})", page))) == 1  # however it was capitalised
    assert "application/x-dosexec, 1,092 bytes" in page


def test_kept_text_gets_the_pseudonyms_of_the_tables(case):
    need_pango()
    issued = fids_json("report", "--pseudonymise", "--keep-text", "--case", case)
    page, text = Path(issued["html"]), text_of(issued["html"])
    files = page.read_text("utf-8"), page.with_suffix(".json").read_text("utf-8")
    attached = repr(dict(PdfReader(issued["pdf"]).attachments))
    assert "review_note" in attached
    assert told("".join([*files, attached, text_of(issued["pdf"])])) == []
    user, name, mac = (
        re.search(rf" {it} (\w+-\w{{10}})", text)[1] for it in ("User", "Name", "MAC")
    )
    network = re.search(r"stated \((network-\w{10})", text)[1]
    assert (
        f"A {user}, at {name} ({mac}) in {network}, got {LEFT_OUT} ({LEFT_OUT}) from name-" in text
    )
    assert f"Asked {user} about {mac}" in text


@pytest.fixture(scope="module")
def intrusion(tmp_path_factory):
    """Every finding is set out, and without its plot, which is slow to draw."""
    folder = tmp_path_factory.mktemp("intrusion")
    exhibits = {"t.pcap": planted.attacks, "arp.pcap": planted.spoofed, "eve.json": planted.alerts}
    for name, made in exhibits.items():
        (folder / name).write_bytes(made())
    case = new_case(folder / "case", *(folder / it for it in exhibits))
    (case / "own").mkdir()
    (case / "own/finding.html").write_text(
        '{% with figures = {"finding_plot": cycler, "place": cycler} %}'
        '{% include "default/finding.html" %}{% endwith %}'
    )
    (case / "case.toml").write_text(
        f"[network]\nwell_known = ['{MARK}-ours.example']\n[anomalies]\nleads = 0\n"
        "[report]\ndetailed_findings = 50\ntemplates = 'own'"
    )
    fids("analyze", "--case", case)
    return case


def test_findings_show_their_details_defanged(intrusion):
    page, model = report_files(intrusion)
    findings = json.loads(model)["analysis"]["findings"]
    quoting = {it["kind"] for it in findings if told(json.dumps(it["details"]))}
    assert quoting >= set(KIND_NAMES) - QUOTE_NOTHING
    pages = "".join(re.findall(r"(?s)<article.*?</article>", page))
    for shown in (f"{MARK}-t[.]net", USER, MAC, SHA256, "with no connection in the evidence"):
        assert shown in pages
    assert re.search(
        r"relies on the content of 30 records, the first of which are <a[^>]*>E001:1<", pages
    )
    query = "SELECT details FROM findings WHERE kind = 'tunnel'"
    [row] = fids_json("query", query, "--case", intrusion)["rows"]
    assert row["details"].startswith(f"Domain: {MARK}-t[.]net; ")


@pytest.mark.parametrize("options", [[], ["--keep-text"]])
def test_no_kind_of_finding_and_no_story_passes_the_pseudonyms(intrusion, options):
    page, model = report_files(intrusion, "--pseudonymise", *options)
    assert told(page) + told(model) == []
    for pattern in (
        r"under “name-\w{10}”",
        "logins name user-",
        "address mac-",
        "examiner added name-",
    ):
        assert re.search(pattern, page)


def test_a_withholding_bundle_has_none(case, tmp_path):
    fids("export", "bundle", "--withhold-evidence", "-o", tmp_path / "b.zip", "--case", case)
    bundle = repr(unzipped(tmp_path / "b.zip"))
    assert "dissect" in bundle
    assert told(bundle) == []


def test_the_password_is_nowhere_but_in_the_evidence(case):
    def holds_it(path):
        data = repr(pq.read_table(path).to_pylist()) if path.suffix == ".parquet" else ""
        data += path.read_bytes().decode("latin-1")
        return PASSWORD in data or planted.BASIC in data

    files = [it for it in case.rglob("*") if it.is_file()]
    assert "logins.parquet" in {it.name for it in files}
    assert {it.relative_to(case).parts[0] for it in files if holds_it(it)} == {"evidence"}


def test_a_sensors_ids_and_services_leave_with_no_synthetic_row_or_model(tmp_path):
    benign = [flow(n, fwd_bytes=500 + n, duration=1 + n / 7) for n in range(150)]
    attacks = [refused(n, port=n, duration=n / 1e4) for n in range(1, 151)]
    log = zeek_log(tmp_path / "conn.log", benign + attacks)
    rows = [json.loads(it) for it in log.read_text().splitlines()]
    for n, row in enumerate(rows):
        # Zeek's own word is a feature. The store's word for it, tls, is a detail of the flow.
        row |= {"uid": f"{MARK}{n}", "service": "ssl", "label": "benign" if n < 150 else "scan"}
    log.write_text("".join(json.dumps(it) + "\n" for it in rows))
    case = new_case(tmp_path / "case", log)
    (case / "case.toml").write_text("[detector]\ntrees = 10")
    fids("evidence", "set", "E001", "--role", "reference", "--case", case)
    fids("analyze", "--case", case)
    for kind, name in (("synthetic", "rows.csv"), ("model", "model.zip")):
        fids("export", kind, "-o", tmp_path / name, "--override-privacy", "--case", case)
    package = unzipped(tmp_path / "model.zip")
    packed = pq.read_table(io.BytesIO(package["synthetic.parquet"]))
    [read] = (pq.read_table(it).to_pylist()[0] for it in case.rglob("flows.parquet"))
    assert (read["uid"], read["service"]) == (f"{MARK}0", "tls")
    for text in ((tmp_path / "rows.csv").read_text(), repr(package), repr(packed.to_pylist())):
        assert re.findall(rf"{MARK}|\btls\b", text) == []


def test_a_network_has_a_pseudonym_that_hides_its_size():
    assert re.fullmatch(r"network-\w{10}", without_addresses("2001:db8::/32", b"k"))
    assert re.fullmatch(r"host-\w{10}/443", without_addresses("10.0.0.1/443", b"k"))


def marks_of(hint):
    """Those of each text within a type."""
    if get_origin(hint) is Annotated:
        return [get_args(hint)[1]] if get_args(hint)[0] is str else []
    if hint is str:
        return [None]
    return [mark for it in get_args(hint) if it is not NoneType for mark in marks_of(it)]


@pytest.mark.parametrize("row", content.Row.__subclasses__())
def test_each_text_field_of_a_record_says_whether_it_identifies(row):
    allowed = {*Holds, *marks_of(content.Term), *marks_of(content.Address)}
    hints = get_type_hints(row, include_extras=True)
    assert any(map(marks_of, hints.values()))
    assert [name for name, hint in hints.items() if not allowed.issuperset(marks_of(hint))] == []
