"""A small case with a step and a report, made by the record alone."""

import os
import time
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from forensic_ids.api.case import Case
from forensic_ids.custody.recorder import Output, recording
from forensic_ids.custody.runner import Request, Runner
from forensic_ids.custody.steps import Step
from forensic_ids.documents import to_json, write_json
from forensic_ids.reporting.issuing import sign_html
from forensic_ids.reporting.rendering import checkpoint_element
from tests.tools import need_pango

ADDRESSES = ("192.0.2.17", "198.51.100.4", "2001:db8::5")


class Counting(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    letter: str = ","
    device: str = "cpu"
    stall_once: str = ""  # a file in which the first attempt leaves its process id, and then hangs


def _count(job):
    text = job.inputs["exhibit"].read_text()
    marker = Path(job.parameters.stall_once)
    if job.parameters.stall_once and not marker.exists():
        (job.out / "half-written.txt").write_text("of an attempt that is killed")
        marker.write_text(str(os.getpid()))
        time.sleep(60)
    job.progress(0.5)
    write_json(
        job.out / "count.json", {"count": text.count(job.parameters.letter), "of": len(text)}
    )
    (job.out / "upper.txt").write_text(text.upper())


COUNT = Step("count", Counting, _count, ("msgspec",), shareable=("count.json",))


def requests(case, **parameters):
    return [
        Request(COUNT, Counting(**parameters), {"exhibit": each.file}, f"Counting {each.id}")
        for each in case.exhibits()
    ]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
    return path


def with_exhibits(folder):
    case = Case.create(folder / "case", id="2027-001", examiner="Examiner")
    case.add_evidence(
        write(folder / "in" / "flows.csv", f"src,dst\n{ADDRESSES[0]},{ADDRESSES[1]}\n"),
        write(folder / "in" / f"host-{ADDRESSES[0]}.log", f"{ADDRESSES[2]}\n"),
        description=f"From the gateway at {ADDRESSES[1]}",
    )
    return case


def add_report(case, pdf=False, timestamp_url=None):
    if pdf:
        need_pango()
    workspace = case.workspace
    with recording(workspace) as recorder, workspace.scratch() as scratch:
        stem = f"report-{1 + sum(e.action == 'report' for e in case.entries()):03}"
        checkpoint = recorder.checkpoint()
        page = f"<p>Report</p>{checkpoint_element(checkpoint)}".encode()
        contents = {".html": page, ".html.sig": sign_html(page, recorder.signer)}
        if pdf:
            from forensic_ids.reporting.signing import sign_pdf
            from forensic_ids.reporting.typesetting import typeset

            pages = typeset("<p>Report</p>", to_json(checkpoint), {}, datetime.now(UTC), 1)
            contents[".pdf"] = sign_pdf(pages.content, recorder.signer, timestamp_url)
        outputs = {}
        for suffix, content in contents.items():
            (scratch / suffix).write_bytes(content)
            outputs[suffix] = Output(scratch / suffix, f"reports/{stem}{suffix}")
        recorder.record("report", outputs=outputs)
    return case.folder / "reports" / f"{stem}.{'pdf' if pdf else 'html'}"


def finished(folder):
    """Entries: 1 opens, 2 and 3 add, 4 and 5 count, 6 reports."""
    case = with_exhibits(folder)
    with recording(case.workspace) as recorder:
        Runner(recorder).run_all(requests(case))
    add_report(case)
    return case.folder
