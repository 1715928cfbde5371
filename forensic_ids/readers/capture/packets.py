"""The records that pass between the stages of the packet loop."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Records = NDArray[np.void]

SECOND = 1_000_000_000
NO_TIME = -1
NO_PORT = -1


# A packet's marks.
OPENS = 1  # a SYN, a probe that acknowledges nothing, or an ICMP request
ACCEPTS = 2  # a SYN-ACK, or any other ICMP message
FIRST_FRAGMENT = 4
LATER_FRAGMENT = 8
TUNNEL = 16
OVERSTATED = 32  # the IP header claims more bytes than the frame had
FRAGMENT = FIRST_FRAGMENT | LATER_FRAGMENT


class Skip(IntEnum):
    """Why a packet is in no flow."""

    USED = 0
    NOT_A_PACKET = 1
    NO_INTERFACE = 2
    LINK_TYPE = 3
    ARP = 4
    NOT_IP = 5
    SHORT = 6
    MALFORMED = 7


_ENDS = [
    ("src_high", "i8"),
    ("src_low", "i8"),  # an IPv4 address is the low half alone
    ("dst_high", "i8"),
    ("dst_low", "i8"),
    ("src_port", "i4"),  # for ICMP, numbers that pair a request with its reply
    ("dst_port", "i4"),
    ("protocol", "u1"),
    ("version", "u1"),
]

PACKET = np.dtype(
    [
        # From the container. Positions count from the start of the batch's bytes.
        ("number", "i8"),
        ("time", "i8"),  # nanoseconds since 1970, or NO_TIME
        ("block_start", "i4"),
        ("block_end", "i4"),
        ("start", "i4"),
        ("captured", "i4"),
        ("wire", "i4"),  # the frame's length before the snap length cut it
        ("link", "i4"),
        ("place", "i4"),  # a digest of the interface and the VLAN tags
        # From the headers.
        ("ip_size", "i4"),
        ("payload", "i4"),
        *_ENDS,
        ("skip", "u1"),
        ("marks", "u1"),
        ("flags", "u1"),
        ("header", "u1"),
        ("icmp_code", "u1"),
        ("fragment_offset", "u2"),
        ("datagram", "u4"),
        ("sequence", "u4"),
        ("acknowledged", "u4"),
        ("window", "i4"),  # -1 where there is none
    ],
    align=True,
)

OPENING = np.dtype([("number", "i8"), *_ENDS], align=True)
"""A flow's first packet in the file. Its sender is side 0."""

MEMBER = np.dtype(
    [
        ("flow", "i8"),  # flows count from 0, in the order of their first packets
        ("number", "i8"),
        ("time", "i8"),
        ("ip_size", "i4"),
        ("payload", "i4"),
        ("window", "i4"),
        ("place", "i4"),
        ("side", "u1"),
        ("marks", "u1"),
        ("flags", "u1"),
        ("header", "u1"),
        ("icmp_code", "u1"),
    ],
    align=True,
)
"""What the features need of a packet, once its flow is known."""
