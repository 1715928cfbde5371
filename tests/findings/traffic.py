"""Simulated flows, written as flow tables or as Zeek logs."""

import itertools
import json
import random
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq

from forensic_ids.detectors.behaviour import by_behaviour
from forensic_ids.detectors.catalogue import BehaviourSettings
from forensic_ids.flows.summary import ReadSummary
from forensic_ids.flows.table import CORE
from forensic_ids.progress import no_progress
from forensic_ids.traffic.assembly import assemble
from forensic_ids.traffic.loading import open_store
from forensic_ids.traffic.store import Assembled, ExhibitTables

EPOCH = datetime(2024, 3, 1, 9, tzinfo=UTC).timestamp()
CLIENT, SERVER, OUTSIDE = "10.0.0.5", "10.0.0.80", "203.0.113.7"

_ports = itertools.cycle(range(32768, 61000))


def flow(t, src=CLIENT, dst=SERVER, port=443, **changes):
    return {
        "t": t,
        "src_ip": src,
        "src_port": next(_ports),
        "dst_ip": dst,
        "dst_port": port,
        "protocol": 6,
        "duration": 0.2,
        "fwd_packets": 8,
        "bwd_packets": 7,
        "fwd_bytes": 600,
        "bwd_bytes": 3000,
        "outcome": "answered",
    } | changes


def silent(*where, **changes):
    nothing = {"fwd_packets": 1, "bwd_packets": 0, "fwd_bytes": 0, "bwd_bytes": 0, "duration": 0.0}
    return flow(*where, **nothing | {"outcome": "unanswered"} | changes)


def refused(*where, **changes):
    return silent(*where, **{"bwd_packets": 1, "outcome": "rejected"} | changes)


def lookup(t, src=CLIENT, dst="10.0.0.1", port=53, **changes):
    small = {"fwd_packets": 1, "bwd_packets": 1, "fwd_bytes": 40, "bwd_bytes": 90, "protocol": 17}
    return flow(t, src, dst, port, **small | {"duration": 0.01} | changes)


def scan(start=0, gap=0.01, ports=range(1, 301), src=CLIENT, dst=SERVER):
    return [refused(start + n * gap, src, dst, port) for n, port in enumerate(ports)]


def beacon(period=60, count=120, jitter=0.0, port=4444, start=0, dst=OUTSIDE):
    chance = random.Random(1)
    waits = (period * chance.uniform(1 - jitter, 1 + jitter) for _ in range(count - 1))
    return [flow(t, CLIENT, dst, port) for t in itertools.accumulate(waits, initial=start)]


def office(hosts=8, hours=3, seed=0):
    """Browsing with its lookups and failures, time, and service discovery."""
    chance = random.Random(seed)
    sites = [f"198.{chance.randrange(18, 20)}.{n}.{chance.randrange(1, 250)}" for n in range(200)]
    flows = []
    for host in (f"10.0.0.{100 + n}" for n in range(hosts)):
        t = 0
        while (t := t + chance.expovariate(1 / 90)) < hours * 3600:
            for site in chance.choices(sites, [1 / n for n in range(1, 201)], k=8):
                at = t + chance.random() * 2
                flows.append(lookup(at, host))
                for _ in range(chance.randint(1, 4)):
                    sizes = {
                        "fwd_bytes": chance.randint(500, 4000),
                        "bwd_bytes": int(chance.lognormvariate(10, 2)),
                    }
                    made = flow(at + chance.random(), host, site, **sizes)
                    flows.append(silent(at, host, site) if chance.random() < 0.03 else made)
        for t in range(0, hours * 3600, 64):
            flows.append(lookup(t, host, "192.0.2.123", 123, src_port=123))
            for group, port in (("224.0.0.251", 5353), ("ff02::c", 1900), ("10.0.0.255", 137)):
                flows.append(silent(t, host, group, port, protocol=17, fwd_bytes=120))
    return flows


def flow_file(
    path, flows, evidence="E001", times="utc", resolution=1e-6, basis="payload", lacks=()
):
    rows = []
    for record, given in enumerate(flows, 1):
        t = round((EPOCH + given["t"]) * 1e6)
        t -= t % round(resolution * 1e6)
        row = given | {"record": record} | dict.fromkeys(lacks)
        row |= {"start": t if times == "utc" else None, "clock": None if times == "none" else t}
        if basis == "ip":
            for side in ("fwd", "bwd"):
                row[f"{side}_bytes"] += 52 * row[f"{side}_packets"]
        rows.append(row)
    pq.write_table(pa.Table.from_pylist(rows, CORE), path)
    summary = ReadSummary(
        flows=len(rows),
        byte_basis=basis,
        has_addresses="src_ip" not in lacks,
        times=times,
        time_resolution=resolution,
    )
    return ExhibitTables(evidence, summary, {"flows": path})


def assembled(folder, files):
    tables = folder / "joined.parquet", folder / "pieces.parquet"
    with open_store(files, folder) as store:
        return Assembled(assemble(store, 5, *tables), *tables)


def drafted(folder, files, detect, *arguments):
    with open_store(files, folder, [assembled(folder, files)]) as store:
        return detect(store, folder / "members.parquet", *arguments)


def examined(folder, *exhibits, settings=None, **source):
    files = [
        flow_file(folder / f"{n}.parquet", flows, f"E{n:03}", **source)
        for n, flows in enumerate(exhibits, 1)
    ]
    return drafted(
        folder, files, by_behaviour, "questioned", settings or BehaviourSettings(), no_progress
    )


def zeek_log(path, flows):
    states = {"answered": "SF", "rejected": "REJ", "unanswered": "S0", "partial": "OTH"}
    lines = [
        {
            "ts": round(EPOCH + it["t"], 6),
            "uid": f"C{n}",
            "id.orig_h": it["src_ip"],
            "id.orig_p": it["src_port"],
            "id.resp_h": it["dst_ip"],
            "id.resp_p": it["dst_port"],
            "proto": {1: "icmp", 6: "tcp", 17: "udp"}[it["protocol"]],
            "duration": it["duration"],
            "orig_bytes": it["fwd_bytes"],
            "resp_bytes": it["bwd_bytes"],
            "conn_state": states[it["outcome"]],
            "orig_pkts": it["fwd_packets"],
            "orig_ip_bytes": it["fwd_bytes"] + 40 * it["fwd_packets"],
            "resp_pkts": it["bwd_packets"],
            "resp_ip_bytes": it["bwd_bytes"] + 40 * it["bwd_packets"],
        }
        for n, it in enumerate(flows)
    ]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path
