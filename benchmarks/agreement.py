"""What fids reads in the real cases, against tshark and against their published answers."""

import json
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.cases import case_of, fids
from benchmarks.measure import SHARED, Row
from forensic_ids import Case
from forensic_ids.casework.analysis import current_analysis

_ENDS = ("ip.src", "ipv6.src", "tcp.srcport", "udp.srcport")
# For each kind: tshark's filter and field, and the same from fids. A repeated packet is no news.
_KINDS = {
    "DNS questions": (
        "(dns || mdns || llmnr) && dns.flags.response == 0 && dns.flags.opcode == 0",
        "dns.qry.name",
        "SELECT src_ip, src_port, query FROM dns WHERE asked AND protocol <> 'nbns'",
    ),
    "HTTP requests": (
        "http.request && tcp",
        "http.request.uri",
        "SELECT src_ip, src_port, uri FROM http WHERE method IS NOT NULL",
    ),
    "TLS names": (
        "tls.handshake.type == 1",
        "tls.handshake.extensions_server_name",
        "SELECT src_ip, src_port, server_name FROM tls WHERE server_name IS NOT NULL",
    ),
}
Said = Counter[tuple[str, int, str]]


def _comparable(kind: str, said: list[tuple[str, int, str]]) -> Said:
    """fids masks secrets in a query string, so requests are compared by their paths."""
    if kind == "HTTP requests":
        return Counter(
            (ip, port, text.partition("?")[0].partition(";")[0]) for ip, port, text in said
        )
    return Counter({(ip, port, text.lower()) for ip, port, text in said})


def _by_tshark(capture: Path, kind: str) -> Said:
    shown, field, _ = _KINDS[kind]
    command = [
        "tshark",
        "-n",
        "-r",
        capture,
        "-Y",
        f"({shown}) && !icmp && !icmpv6",
        "-T",
        "fields",
    ]
    command += ["-E", "aggregator=\x01", "-o", "tcp.reassemble_out_of_order:TRUE"]
    command += [word for name in (*_ENDS, field) for word in ("-e", name)]
    said = []
    for line in subprocess.run(command, capture_output=True).stdout.split(b"\n")[:-1]:
        ip, ip_6, tcp, udp, texts = line.decode(errors="replace").split("\t")
        ends = (ip or ip_6).split("\x01")[-1], int((tcp or udp).split("\x01")[-1])
        said += [(*ends, text) for text in texts.split("\x01") if text]
    return _comparable(kind, said)


def _missing_facts(case: Path, answer: Path) -> tuple[int, list[str]]:
    hosts = {it["ip"]: it for it in json.loads(fids(case, "hosts", "--json").output)["hosts"]}
    facts = [
        (it["ip"], *fact) for it in json.loads(answer.read_text())["hosts"] for fact in it.items()
    ]
    return len(facts), [
        f"{key} {value} in {answer.parent.name}"
        for ip, key, value in facts
        if ip not in hosts
        or (key != "ip" and value.lower() not in map(str.lower, hosts[ip][f"{key}s"]))
    ]


def rows(scale: float = 1.0) -> Iterator[Row]:
    """Differences are printed as comments."""
    totals = {kind: Counter() for kind in _KINDS}
    facts, missing = 0, []
    for answer in sorted(
        it for part in ("incidents", "benign") for it in SHARED.glob(f"{part}/*/answer.json")
    ):
        evidence = sorted((answer.parent / "evidence").iterdir())
        captures = [it for it in evidence if ".pcap" in it.name]
        with case_of(*evidence, "--role", "questioned") as case:
            fids(case, "analyze")
            count, lacking = _missing_facts(case, answer)
            facts, missing = facts + count, missing + lacking
            with current_analysis(Case(case).workspace).traffic() as store:
                for kind, (*_, query) in _KINDS.items() if captures else ():
                    ours = _comparable(kind, store.rows(query))
                    theirs = sum((_by_tshark(it, kind) for it in captures), Counter())
                    totals[kind].update(
                        both=(ours & theirs).total(), ours=ours.total(), theirs=theirs.total()
                    )
                    for who, only in (("fids", ours - theirs), ("tshark", theirs - ours)):
                        if only:
                            where = f"{answer.parent.name}, {kind}: {only.total()} only by {who}"
                            print(f"<!-- {where}, such as {min(only)!a:.150} -->")
    for kind, it in totals.items():
        work = (
            f"{kind}: {it['both']:,} agree, of tshark's {it['theirs']:,} and fids's {it['ours']:,}"
        )
        yield Row(work, None, "99% both ways", it["both"] >= 0.99 * max(it["ours"], it["theirs"]))
    work = f"Hosts, MACs, names and users of the answers: {facts - len(missing)} of {facts}"
    yield Row("; ".join([work, *missing]), None, "all", not missing)
