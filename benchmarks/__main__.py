"""Print every figure beside its peer: python -m benchmarks [TOPIC...] [--scale 0.1]"""

import argparse
import importlib
import os
import platform

from benchmarks.measure import DATA, Row, Run

TOPICS = (
    "custody",
    "captures",
    "content",
    "agreement",
    "logs",
    "synthesis",
    "explanation",
    "verdicts",
    "analysis",
    "commands",
    "findings",
    "reports",
    "growth",
)


def _cost(run: Run | None) -> str:
    if run is None:
        return ""
    seconds = f"{run.seconds:.2f}" if run.seconds < 100 else f"{run.seconds:,.0f}"
    return f"{seconds} s, {run.peak_mb:,.0f} MB"


def _line(row: Row) -> str:
    ratio = f"{row.peer.seconds / row.ours.seconds:,.2f}" if row.peer else ""
    cells = (row.work, _cost(row.ours), row.peer_name, _cost(row.peer), ratio, row.target)
    return "| " + " | ".join((*cells, "yes" if row.met else "**no**")) + " |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=", ".join(TOPICS))
    parser.add_argument("--scale", type=float, default=1.0, help="shrink the inputs")
    asked = parser.parse_args()
    if unknown := set(asked.topics) - set(TOPICS):
        parser.error(f"no topic {min(unknown)}")
    DATA.mkdir(parents=True, exist_ok=True)
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print("| Work | fids | Peer | Peer's cost | Peer ÷ fids | Target | Met |\n" + "|---" * 7 + "|")
    missed = 0
    for topic in asked.topics or TOPICS:
        for row in importlib.import_module(f"benchmarks.{topic}").rows(asked.scale):
            print(_line(row), flush=True)
            missed += not row.met
    return 1 if missed else 0


if __name__ == "__main__":
    raise SystemExit(main())
