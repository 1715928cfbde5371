"""What a capture shows of hardware addresses: the senders of frames, and ARP."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from forensic_ids.flows.protocols import TCP, UDP
from forensic_ids.readers.arrays import strings, to_arrow
from forensic_ids.readers.capture.addresses import address_text
from forensic_ids.readers.capture.links import ETHERNET
from forensic_ids.readers.capture.packets import NO_TIME, OPENING, Bytes, Records, Skip

_ARP = np.dtype(
    [
        ("kinds", ">u4"),
        ("sizes", ">u2"),
        ("operation", ">u2"),
        ("mac", "u1", 6),
        ("source", ">u4"),
        ("target_mac", "u1", 6),
        ("target", ">u4"),
    ]
)
_IPV4_OVER = (0x0001_0800, 0x0006_0800)  # Ethernet, and IEEE 802
_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)


def frame_rows(packets: Records, macs: NDArray[np.int64]) -> dict[str, pa.Array]:
    has_ports = np.isin(packets["protocol"], (TCP, UDP)) & (packets["src_port"] >= 0)
    return _where(packets, packets) | {
        "src_port": to_arrow(packets["src_port"], has_ports),
        "dst_port": to_arrow(packets["dst_port"], has_ports),
        "transport": to_arrow(packets["protocol"]),
        "mac": _mac_text(macs.astype(">i8").view(np.uint8).reshape(-1, 8)[:, 2:]),
        "hop_limit": to_arrow(packets["hop_limit"]),
    }


def arp_messages(data: Bytes, packets: Records) -> tuple[Records, Bytes]:
    """The packets that hold a whole message, and each one's bytes, after its frame's sender."""
    found = packets.compress(packets["skip"] == Skip.ARP.value)
    found = found.compress(found["body"] + _ARP.itemsize <= found["captured"])
    start = found["start"][:, None]
    senders = data[start + np.arange(6, 12)] * (found["link"] == ETHERNET)[:, None]
    messages = data[start + found["body"][:, None] + np.arange(_ARP.itemsize)]
    return found, np.hstack([senders, messages])


def arp_rows(packets: Records, octets: Bytes) -> dict[str, pa.Array]:
    messages = np.ascontiguousarray(octets[:, 6:]).view(_ARP)[:, 0]
    usual = np.isin(messages["kinds"], _IPV4_OVER) & (messages["sizes"] == 0x0604)
    usual &= np.isin(messages["operation"], (1, 2))
    packets, messages, senders = packets[usual], messages[usual], octets[usual, :6]
    ends = np.zeros(len(messages), OPENING)
    ends["version"], ends["src_low"], ends["dst_low"] = 4, messages["source"], messages["target"]
    operations = to_arrow(messages["operation"].astype(np.int32) - 1)
    return _where(packets, ends) | {
        "operation": strings(["request", "reply"]).take(operations),
        "mac": _mac_text(messages["mac"]),
        "target_mac": _mac_text(messages["target_mac"]),
        "frame_mac": _mac_text(senders),
    }


def _where(packets: Records, ends: Records) -> dict[str, pa.Array]:
    source, target = (address_text(ends, np.full(len(ends), side)) for side in (0, 1))
    return {
        "record": to_arrow(packets["number"]),
        "time": to_arrow(packets["time"] // 1000, packets["time"] != NO_TIME),
        "src_ip": source,
        "dst_ip": target,
    }


def _mac_text(octets: Bytes) -> pa.Array:
    """Null where it is all zeros."""
    text = np.full((len(octets), 17), ord(":"), np.uint8)
    text[:, 0::3], text[:, 1::3] = _HEX[octets >> 4], _HEX[octets & 15]
    bounds = np.arange(len(octets) + 1, dtype=np.int32) * 17
    spelled = pa.StringArray.from_buffers(len(octets), pa.py_buffer(bounds), pa.py_buffer(text))
    return spelled.take(to_arrow(np.arange(len(octets)), np.asarray(octets.any(axis=1))))
