"""The full listings: complete, inside the signature, and recomputed on replay."""

import csv
import hashlib
import io
import shutil
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyhanko.pdf_utils import embed
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter

from forensic_ids import Case
from forensic_ids.findings.describe import MEMBER_SCHEMA
from forensic_ids.reporting import record_runs
from tests.commands import fids, fids_json, new_case
from tests.record.packing import tarred
from tests.record.test_signed_files import assert_pdfsig_accepts
from tests.reports.reading import scan_log, text_of
from tests.tools import need, need_pango, tool

FORMULA = "=HYPERLINK(1)"


@pytest.fixture(scope="module")
def issued(tmp_path_factory):
    need_pango()
    folder = tmp_path_factory.mktemp("attached")
    (folder / "a.tar").write_bytes(tarred({"inner.txt": b"inner"}))
    (folder / "back\\slash é").write_text("odd")
    files = scan_log(folder / f"{FORMULA}.log", 2), folder / "a.tar", folder / "back\\slash é"
    case = Case(new_case(folder / "case", *files))
    case.analyze()
    case.review("F001", "dismissed", "At first")
    case.review("F001", "confirmed", FORMULA)
    case.transfer("E001", to="The store")
    return case.report()


def listing(issued, name):
    with issued.pdf.with_name(f"report-001-{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_pdf_holds_the_files_that_lie_beside_the_html_and_both_give_their_hashes(
    issued, tmp_path
):
    tool("pdfdetach", "-saveall", "-o", tmp_path, issued.pdf)
    detached = {it.name: it.read_bytes() for it in tmp_path.glob("report-*")}
    assert detached == {it.name: it.read_bytes() for it in issued.attachments}
    for text in (text_of(issued.pdf), text_of(issued.html)):
        assert all(hashlib.sha256(it).hexdigest() in text for it in detached.values())
    assert_pdfsig_accepts(issued.pdf)


def test_they_list_everything_and_hold_no_formula(issued):
    exhibits = {it["exhibit"]: it for it in listing(issued, "exhibits")}
    assert sorted(exhibits) == ["E001", "E002", "E002.1", "E003"]
    assert exhibits["E002.1"]["sha256"] == hashlib.sha256(b"inner").hexdigest()
    assert exhibits["E003"]["md5"] == hashlib.md5(b"odd").hexdigest()
    first = listing(issued, "findings")[0]
    assert (first["id"], first["review"]) == ("F001", "confirmed")
    assert (exhibits["E001"]["name"], first["review_note"]) == (f"'{FORMULA}.log", f"'{FORMULA}")
    assert [it["state"] for it in listing(issued, "reviews")] == ["superseded", "current"]
    assert listing(issued, "custody")[-1]["details"] == "Recipient: The store"
    assert {it["numbers"] for it in listing(issued, "records")} == {"4 to 33", "34 to 63"}
    entries = Case(issued.pdf.parents[1]).workspace.entries()[:-1]
    assert [it["sha256"] for it in listing(issued, "ledger")] == [it.sha256 for it in entries]


def test_sha256sum_checks_the_copies(issued):
    need("sha256sum")
    command = ["sha256sum", "--strict", "-c", "reports/report-001-exhibits.sha256"]
    checked = subprocess.run(command, cwd=issued.pdf.parents[1], capture_output=True, check=True)
    assert checked.stdout.count(b": OK") == 3


def changed(pdf):
    at = pdf.index(b"stream\n", pdf.index(b"/text#2fcsv")) + 20
    return pdf[:at] + bytes([pdf[at] ^ 1]) + pdf[at + 1 :]


def with_one_more(pdf):
    writer, out = IncrementalPdfFileWriter(io.BytesIO(pdf)), io.BytesIO()
    data = embed.EmbeddedFileObject.from_file_data(writer, data=b"planted")
    embed.embed_file(writer, embed.FileSpec("more.csv", embedded_data=data))
    writer.write(out)
    return out.getvalue()


@pytest.mark.parametrize(
    ("tamper", "said"), [(changed, "has changed since"), (with_one_more, "was added")]
)
def test_a_changed_or_added_attachment_fails(issued, tmp_path, tamper, said):
    (tmp_path / "r.pdf").write_bytes(tamper(issued.pdf.read_bytes()))
    assert said in fids_json("verify", tmp_path / "r.pdf", exits=1)["problems"][0]
    fids("verify", issued.pdf)


def numbers_in(cell):
    for run in cell.split(", "):
        low, _, high = run.partition(" to ")
        yield from range(int(low), int(high or low) + 1)


@settings(max_examples=40)
@given(
    st.sets(st.tuples(st.sampled_from("AB"), st.sampled_from("XY"), st.integers(1, 25))),
    st.sampled_from([5, 1000]),
)
def test_runs_give_each_record_or_count_it_as_left_out(tmp_path_factory, members, most):
    path = tmp_path_factory.getbasetemp() / "members.parquet"
    rows = [dict(zip(MEMBER_SCHEMA.names, it, strict=True)) for it in members]
    pq.write_table(pa.Table.from_pylist(rows, MEMBER_SCHEMA), path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(record_runs, "MOST_RUNS", most)
        patch.setattr(record_runs, "_RUNS_IN_A_CELL", 3)
        table, unlisted = record_runs.record_runs(path, ["B", "A"], {"X": "line", "Y": "packet"})
    rows = table.to_pylist()
    listed = [(it["finding"], it["exhibit"], n) for it in rows for n in numbers_in(it["numbers"])]
    assert set(listed) <= members
    assert {it[:2] for it in listed} == {it[:2] for it in members}
    assert len(listed) == sum(it["count"] for it in rows) == len(members) - unlisted
    assert unlisted == sum(it["not_listed"] for it in rows)
    assert sum(it["numbers"].count(",") + 1 for it in rows) <= most
    assert most == 5 or not unlisted


def test_verify_checks_the_attachments_beside_an_html_report(issued, tmp_path):
    folder = shutil.copytree(issued.html.parent, tmp_path / "handed-over")
    report, count = folder / "report-001.html", len(issued.attachments)
    assert f"the {count} attachments beside it" in " ".join(fids("verify", report).stdout.split())
    (folder / "report-001-ledger.csv").unlink()
    assert "report-001-ledger.csv" in fids_json("verify", report)["remarks"][0]
    (folder / "report-001-custody.csv").chmod(0o644)
    (folder / "report-001-custody.csv").write_text("entry\n")
    assert "report-001-custody.csv is not" in fids("verify", report, exits=1).output
