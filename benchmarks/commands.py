"""Every other command and API call, on a small case and on a large one."""

import random
import sys
import tempfile
from collections.abc import Iterator
from ipaddress import IPv4Address
from pathlib import Path

from benchmarks.captures import grown_capture
from benchmarks.cases import case_of, fids, warm_up
from benchmarks.logs import TABLE_ROWS, cicids_table
from benchmarks.measure import DATA, FIDS, SHARED, Row, Run, run

_EXPORTS = {
    "flows": "csv",
    "synthetic": "csv",
    "findings": "csv",
    "timeline": "csv",
    "model": "zip",
    "ledger": "jsonl",
    "bundle": "zip",
    "case-uco": "jsonld",
}
_QUERY = """SELECT dst_ip, dst_port, sum(fwd_bytes) AS sent FROM connections
    WHERE NOT in_network(dst_ip, '10.0.0.0/8') GROUP BY ALL ORDER BY sent DESC"""
_CALLS = ("flows", "findings", "results", "log")
_INDICATORS = 1_000_000


def _indicator_list(path: Path) -> Path:
    """Simulated: four in ten are addresses, three domains, two hashes and one a URL."""
    chance = random.Random(0)
    with path.open("w") as file:
        for _ in range(_INDICATORS // 10):
            lines = [str(IPv4Address(chance.getrandbits(32))) for _ in range(4)]
            lines += [f"{chance.randbytes(6).hex()}.com" for _ in range(3)]
            lines += [chance.randbytes(32).hex() for _ in range(2)]
            print(*lines, f"http://{lines[4]}/a.exe", sep="\n", file=file)
    return path


def _each_command(case: Path, capture: str) -> Iterator[tuple[str, Run]]:
    from forensic_ids import Case

    out = case.parent
    fids(case, "analyze")
    finding = next(it for it in Case(case).results().findings if it.exhibits[0].evidence == capture)
    flow = f"{capture}:{finding.representative.record}"
    commands = {
        "analyze, all reused": ["analyze"],
        "status": ["status"],
        "evidence list": ["evidence", "list"],
        "findings": ["findings"],
        "query": ["query", _QUERY],
        "hosts": ["hosts"],
        "hosts ADDRESS": ["hosts", finding.leading_sources[0].ip],
        "explain FINDING": ["explain", finding.id],
        "explain FLOW": ["explain", flow],
        "explain PACKET": ["explain", f"{capture}:{finding.representative.record + 1}"],
        "explain INCIDENT": ["explain", "I001"],
        "explain ADDRESS": ["explain", finding.leading_destinations[0].ip],
        "explain DOMAIN": ["explain", "microsoft.com"],
        "findings --host": ["findings", "--host", finding.leading_sources[0].ip],
        "review": ["review", finding.id, "--confirm", "--note", "Timed"],
        "case checkpoint": ["case", "checkpoint", "-o", out / "checkpoint.json"],
        "report": ["report"],
        "export packets": ["export", "packets", finding.id, "-o", out / "cut.pcap"],
    }
    for kind, suffix in _EXPORTS.items():
        override = ["--override-privacy"] if kind in ("synthetic", "model") else []
        commands[f"export {kind}"] = ["export", kind, "-o", out / f"{kind}.{suffix}", *override]
    for name, command in commands.items():
        yield f"`{name}`", fids(case, *command)
    for name in ("findings", "query", "explain ADDRESS"):
        yield f"`{name}`, on a bundle", fids(out / "bundle.zip", *commands[name])
    for call in _CALLS:
        program = f"import sys, forensic_ids; forensic_ids.Case(sys.argv[1]).{call}()"
        yield f"`Case.{call}()`", run(sys.executable, "-c", program, case)
    yield "`verify`", run(*FIDS, "verify", case)
    yield "`verify --replay`", run(*FIDS, "verify", case, "--replay")
    own = "SELECT time, dst_ip FROM connections ORDER BY fwd_bytes DESC LIMIT 100"
    yield "`finding add`", fids(case, "finding", "add", "--title", "Timed", "--query", own)
    adding = ("indicators", "add", _indicator_list(out / "list.txt"), "--source", "Timed")
    yield f"`indicators add`, {_INDICATORS:,} of them", fids(case, *adding)
    rule = ("label", "scan", "--src", finding.leading_sources[0].ip, "--reason", "Timed")
    yield "`label`", fids(case, *rule)


def rows(scale: float = 1.0) -> Iterator[Row]:
    warm_up()
    with tempfile.TemporaryDirectory(dir=DATA) as folder:
        demo = ("env", f"NUMBA_CACHE_DIR={folder}/cache", *FIDS, "demo")
        for name, case in (("the first run, when Numba compiles", "a"), ("again", "b")):
            ours = run(*demo, Path(folder) / case)
            yield Row(f"`demo`, {name}", ours, "20 s", ours.seconds <= 20)
    yield Row("`doctor`", run(*FIDS, "doctor"), "", True)
    small = SHARED / "data/cicids2017/thursday-web.csv.gz", SHARED / "formats/pcap/synscan.pcap"
    large = cicids_table(int(TABLE_ROWS * scale)), grown_capture(scale, with_scans=True)
    with case_of(*small) as few, case_of(*large) as many:
        pairs = zip(_each_command(few, "E002"), _each_command(many, "E002"), strict=True)
        for (name, on_small), (_, on_large) in pairs:
            met = on_large.peak_mb < 4000
            yield Row(f"{name}, large case", on_large, "4 GB", met, "the small case", on_small)
