"""Each feature against a plain statement of its definition, on captures built at random."""

import itertools
import statistics
from dataclasses import dataclass
from functools import reduce
from operator import or_

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forensic_ids.flows.catalogue import is_known
from forensic_ids.readers.capture import connections, container, groups
from tests.captures.build import ACK, LINKS, SYN, Section, medley, pcap, tcp, udp

FLAGS = "fin", "syn", "rst", "psh", "ack", "urg", "ece", "cwr"


@dataclass(frozen=True)
class Sent:
    time: int  # microseconds
    back: bool
    size: int
    flags: int
    options: int
    window: int


steps = st.tuples(
    st.sampled_from([1, 250, 40_000, 1_000_000, 1_000_001, 5_000_000, 5_000_001, 55_000_000]),
    st.sampled_from([False, False, False, True]),
    st.sampled_from([0, 1, 7, 536, 1400]),
    st.integers(0, 255).map(lambda flags: flags & ~SYN | ACK),
    st.sampled_from([0, 12, 40]),
    st.integers(0, 65535),
)
conversations = st.tuples(st.booleans(), st.booleans(), st.lists(steps, max_size=25))


def summary(name, samples):
    return {
        f"{name}_min": min(samples, default=0),
        f"{name}_max": max(samples, default=0),
        f"{name}_mean": statistics.fmean(samples) if samples else 0,
        f"{name}_std": statistics.stdev(samples) if len(samples) > 1 else 0,
    }


def gaps(packets):
    return [later.time - earlier.time for earlier, later in itertools.pairwise(packets)]


def runs(packets, continues):
    found = []
    for packet in packets:
        if not (found and continues(found[-1][-1], packet)):
            found.append([])
        found[-1].append(packet)
    return found


def ratio(top, bottom, otherwise=0):
    return top / bottom if bottom else otherwise


def defined(packets, is_tcp, is_version_6):
    def header(packet):
        return 20 + packet.options if is_tcp else 8

    def ip_size(packet):
        return (40 if is_version_6 else 20) + header(packet) + packet.size

    seconds, sizes = sum(gaps(packets)) / 1e6, [packet.size for packet in packets]
    bursts = runs(packets, lambda a, b: b.time - a.time <= 5e6)
    subflows = len(runs(packets, lambda a, b: b.time - a.time <= 1e6))
    data = [packet for packet in packets if packet.size]
    one_way = runs(data, lambda a, b: a.back == b.back and b.time - a.time <= 1e6)
    sides = {"fwd_": [p for p in packets if not p.back], "bwd_": [p for p in packets if p.back]}
    active = [sum(gaps(burst)) for burst in bursts if len(burst) > 1 and len(bursts) > 1]
    values = {
        "dst_port": 443,
        "protocol": 6 if is_tcp else 17,
        "duration": seconds * 1e6,
        "payload_variance": summary("", sizes)["_std"] ** 2,
        "payload_bytes_per_s": ratio(sum(sizes), seconds, None),
        "ip_min": min(map(ip_size, packets)),
        "ip_max": max(map(ip_size, packets)),
        "down_up_ratio": len(sides["bwd_"]) / len(sides["fwd_"]),
        **summary("idle", [gap for gap in gaps(packets) if gap > 5e6]),
        **summary("active", active),
    }
    for bit, flag in enumerate(FLAGS):
        values[f"first_packet_{flag}"] = is_tcp * (packets[0].flags >> bit & 1)
    for scope, own in {"": packets, **sides}.items():
        total = sum(packet.size for packet in own)
        values |= summary(f"{scope}payload", [packet.size for packet in own])
        values |= summary(f"{scope}gap", gaps(own))
        values[f"{scope}packets"], values[f"{scope}payload_bytes"] = len(own), total
        values[f"{scope}packets_per_s"] = ratio(len(own), seconds, None)
        values[f"{scope}tcp_flags"] = is_tcp * reduce(or_, (packet.flags for packet in own), 0)
        for flag in FLAGS:
            values[f"{scope}{flag}_packets"] = (
                sum(p.flags >> FLAGS.index(flag) & 1 for p in own) * is_tcp
            )
        if scope:
            headers = [header(packet) for packet in own]
            bulks = [run for run in one_way if len(run) >= 4 and run[0] in own]
            in_bulks = sum(packet.size for run in bulks for packet in run)
            of_side = {
                "gap_total": sum(gaps(own)),
                "data_packets": sum(packet.size > 0 for packet in own),
                "ip_bytes": sum(map(ip_size, own)),
                "header_bytes": sum(headers),
                "header_min": min(headers, default=0),
                "initial_window": own[0].window if own and is_tcp else None,
                "subflow_packets": len(own) / subflows,
                "subflow_bytes": total / subflows,
                "bulk_bytes": ratio(in_bulks, len(bulks)),
                "bulk_packets": ratio(sum(map(len, bulks)), len(bulks)),
                "bulk_rate": ratio(in_bulks, sum(sum(gaps(run)) for run in bulks) / 1e6),
            }
            values |= {scope + key: value for key, value in of_side.items()}
    return values


def converse(number, is_tcp, is_version_6, steps):
    """The ends, what they sent, and that as timed IP packets."""
    prefix = "2001:db8::" if is_version_6 else "10.0.0."
    ends = (prefix + "1", 30_000 + number), (prefix + "2", 443)
    sent = [Sent(number * 10, False, 0, SYN, 20, 512)]
    for gap, *rest in steps:
        sent.append(Sent(sent[-1].time + gap, *rest))
    packets = [
        tcp(ends[p.back], ends[not p.back], p.flags, p.size, options=p.options, window=p.window)
        if is_tcp
        else udp(ends[p.back], ends[not p.back], p.size)
        for p in sent
    ]
    return ends, sent, [(p.time / 1e6, packet) for p, packet in zip(sent, packets, strict=True)]


@given(
    st.lists(conversations, min_size=1, max_size=8),
    st.sampled_from(list(LINKS)),
    st.sampled_from("<>"),
    st.sampled_from(["pcap", "nano", "pcapng"]),
)
def test_random_captures_give_back_their_flows(read, plans, link, order, form):
    built = [converse(number, *plan) for number, plan in enumerate(plans)]
    packets = sorted(packet for _, _, own in built for packet in own)
    if form == "pcapng":
        content = Section(order).interface(link).packets(packets).data
    else:
        content = pcap(packets, link, order, nano=form == "nano")
    for flow, (ends, sent, own), plan in zip(read(content).flows, built, plans, strict=True):
        assert ((flow["src_ip"], flow["src_port"]), (flow["dst_ip"], flow["dst_port"])) == ends
        assert flow["record"] == packets.index(own[0]) + 1
        assert flow["last_record"] == packets.index(own[-1]) + 1
        features = {name[2:]: value for name, value in flow.items() if name.startswith("f.")}
        assert features == pytest.approx(defined(sent, *plan[:2]))


def test_bulks(read):
    there, back = (250, False, 100, ACK, 0, 0), (250, True, 7, ACK, 0, 0)
    nothing_back, pause = (250, True, 0, ACK, 0, 0), (1_000_001, False, 100, ACK, 0, 0)
    steps = [there, there, nothing_back, there, there, pause, there, there, back, *[there] * 6]
    reading = read(pcap(converse(0, True, False, steps)[2]))
    names = "f.fwd_bulk_packets", "f.fwd_bulk_bytes", "f.fwd_bulk_rate", "f.bwd_bulk_packets"
    assert reading.values(*names) == [pytest.approx((5, 500, 1000 / 0.00225, 0))]


def test_the_catalogue_knows_every_feature(read):
    assert all(is_known(feature.key) for feature in read(pcap(medley())).summary.features)


def test_batch_and_table_sizes_change_no_value(read, monkeypatch):
    content = pcap([(time + 70 * turn, packet) for turn in range(4) for time, packet in medley()])
    usual = read(content)
    flows = usual.flows
    monkeypatch.setattr(container, "BATCH_BYTES", 50)
    monkeypatch.setattr(connections, "ROOMY", 1)
    for name in ("GROUP_FLOWS", "ORDERED_PACKETS", "_WAITING_PACKETS"):
        monkeypatch.setattr(groups, name, 7)
    small = read(content)
    assert (small.flows, small.summary) == (flows, usual.summary)
