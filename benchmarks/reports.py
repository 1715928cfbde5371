"""Reports on simulated cases of many files, many findings, and a long history."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.cases import case_of, fids, warm_up
from benchmarks.measure import DATA, Row

FILES, FINDINGS, EVENTS = 5_000, 10_000, 1_000
MOST_PAGES, MOST_SECONDS, MOST_MB = 40, 15, 1_000

_FIELDS = """ts uid id.orig_h id.orig_p id.resp_h id.resp_p proto duration conn_state
orig_pkts orig_ip_bytes resp_pkts resp_ip_bytes"""
_HEADER = "#separator \\x09\n#path\tconn\n" + "\t".join(["#fields", *_FIELDS.split()]) + "\n"


def _connections(number: int, is_scan: bool) -> str:
    """Thirty, between two hosts of their own."""
    host, state = f"{number // 250}.{number % 250 + 1}", "REJ" if is_scan else "SF"
    return "".join(
        f"{1.7e9 + 60 * number + n:.6f}\tC{number}x{n}\t10.1.{host}\t{40_000 + n}\t10.200.{host}"
        f"\t{n if is_scan else 443}\ttcp\t0.001\t{state}\t1\t44\t1\t40\n"
        for n in range(1, 31)
    )


def many_logs(folder: Path, count: int) -> Path:
    """One in ten cannot be read, one in ten has a damaged line, and one in 100 holds a scan."""
    folder.mkdir()
    for number in range(count):
        log = _HEADER + _connections(number, number % 100 == 0) + "damaged\n" * (number % 10 == 3)
        (folder / f"conn.{number:04}.log").write_text(f"\0{number}" if number % 10 == 9 else log)
    return folder


def many_scans(path: Path, count: int) -> Path:
    """Each is a finding and an incident."""
    path.write_text(_HEADER + "".join(_connections(number, True) for number in range(count)))
    return path


def lengthen_history(folder: Path, rounds: int) -> None:
    """So many notes and transfers, and as many findings confirmed and dismissed."""
    from forensic_ids import Case

    case = Case(folder, key_home=DATA / "home")
    case.review_many(f"F001-F{rounds:03}", "confirmed", "Simulated review. " * 5)
    case.review_many(f"F{rounds + 1:03}-F{2 * rounds:03}", "dismissed", "Simulated review. " * 5)
    for number in range(rounds):
        case.note(f"Simulated note {number}. " * 5)
        case.transfer("E001", to=f"Store {number}", purpose="Simulated transfer")


def _reported(work: str, case: Path) -> Row:
    from pypdf import PdfReader

    ours = fids(case, "report")
    pages = len(PdfReader(max(case.glob("reports/*.pdf"))).pages)
    met = pages < MOST_PAGES and ours.seconds < MOST_SECONDS and ours.peak_mb < MOST_MB
    return Row(f"`report`, {work}: {pages} pages", ours, "40 pages, 15 s, 1 GB", met)


def rows(scale: float = 1.0) -> Iterator[Row]:
    files, findings, events = (max(1, round(it * scale)) for it in (FILES, FINDINGS, EVENTS))
    warm_up()
    with tempfile.TemporaryDirectory(dir=DATA) as scratch:
        logs = many_logs(Path(scratch) / "logs", files)
        scans = many_scans(Path(scratch) / "scans.log", findings)
        cases = {
            "one file": [logs / "conn.0000.log"],
            f"{files:,} files named one by one": sorted(logs.iterdir()),
            f"{files:,} files in a folder": [logs],
            f"{files:,} files in a zip": [shutil.make_archive(str(logs), "zip", logs)],
            f"{findings:,} findings": [scans],
        }
        for work, evidence in cases.items():
            with case_of(*evidence) as case:
                fids(case, "analyze")
                yield _reported(work, case)
                if evidence == [scans]:
                    lengthen_history(case, events)
                    yield _reported(
                        f"the same, {2 * events:,} reviews, {2 * events:,} events", case
                    )
