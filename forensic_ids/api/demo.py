"""The main job, from start to end, on simulated evidence."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from forensic_ids.api.case import Case
from forensic_ids.api.verification import verify
from forensic_ids.ledger.home import demo_home
from forensic_ids.progress import Watcher, no_watcher

if TYPE_CHECKING:
    from forensic_ids.audit.results import Verification
    from forensic_ids.casework.summary import AnalysisResult
    from forensic_ids.reporting.issuing import Issued
    from forensic_ids.simulation import Planted

_PLANTED = ("port_scan", "brute_force", "beacon", "bulk_upload")


@dataclass(frozen=True)
class Demo:
    case: Path
    planted: "list[Planted]"
    analysis: "AnalysisResult"
    report: "Issued"
    verification: "Verification"


def demo(folder: str | Path, *, watcher: Watcher = no_watcher) -> Demo:
    """Make `folder` a case of simulated traffic, signed with a key that serves nothing else."""
    from forensic_ids.simulation import simulate_capture, simulate_reference

    case = Case.create(
        folder, id="demo", examiner="Demo Examiner", watcher=watcher, key_home=demo_home()
    )
    with case.workspace.scratch() as scratch:
        reference, capture = scratch / "simulated-reference.csv", scratch / "simulated-office.pcap"
        watcher("Simulating an office network", 0)
        simulate_reference(reference, seed=1)
        planted = simulate_capture(capture, seed=2, attacks=_PLANTED)
        watcher("Simulating an office network", 1)
        for path, description in (
            (reference, "Simulated flows of an office, labelled by what the simulator planted"),
            (capture, "A simulated capture of the same office, a week later"),
        ):
            case.add_evidence(path, description=description, simulated=True)
    analysis = case.analyze()
    return Demo(case.folder, planted, analysis, case.report(), verify(case.folder))
