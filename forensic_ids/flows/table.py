"""The common flow table that every reader writes.

One Parquet file for each exhibit: the `CORE` columns, those of `DETAILS` that the source gives, and
one column for each feature. What a source does not give is null, never zero.
"""

import pyarrow as pa

BENIGN = "benign"
FEATURE_PREFIX = "f."


CORE = pa.schema(
    [
        ("record", pa.int64()),  # the line, or the first packet, from 1; unique in an exhibit
        ("last_record", pa.int64()),  # the last packet, or the line of a joined reply
        ("start", pa.timestamp("us", "UTC")),  # null until the time is unambiguous
        ("start_as_written", pa.string()),  # null for captures
        ("clock", pa.timestamp("us")),  # `start` if known; else comparable only within the exhibit
        ("duration", pa.float64()),  # seconds
        ("src_ip", pa.string()),
        ("src_port", pa.int32()),
        ("dst_ip", pa.string()),
        ("dst_port", pa.int32()),
        ("protocol", pa.int16()),  # the IP protocol number
        ("fwd_packets", pa.int64()),
        ("bwd_packets", pa.int64()),
        ("fwd_bytes", pa.int64()),
        ("bwd_bytes", pa.int64()),
        ("outcome", pa.string()),  # answered, rejected, unanswered, or partial (opening not seen)
        ("alerts", pa.string()),  # a sensor's own signatures, one on each line
        ("label", pa.string()),  # BENIGN, an attack class, or null where unlabelled
    ]
)

SO_FAR, FURTHER, LAST = "so far", "further", "last"

DETAILS = pa.schema(
    [
        ("sensor", pa.string()),  # where one file holds several points of view: which this is
        ("fwd_flags", pa.int16()),  # every TCP flag that the source sent; 0 if it sent nothing
        ("bwd_flags", pa.int16()),
        # SO_FAR: the connection was still open, and a later record counts all this again.
        # FURTHER: it adds to an earlier record, and the source is still the end that opened.
        # LAST: the connection ended in it, for a source that says so without giving flags.
        ("stage", pa.string()),
        ("estimated", pa.int8()),  # 1 where the source scaled its counts up from a sample
        ("icmp_type", pa.int16()),  # of what the source sent
        ("icmp_code", pa.int16()),
        ("fwd_echoes", pa.int64()),  # a bit for each digest of a payload in its ICMP echoes
        ("bwd_echoes", pa.int64()),
        ("tunnel", pa.string()),  # the outermost tunnel that was opened, such as VXLAN
        ("tunnel_src", pa.string()),
        ("tunnel_dst", pa.string()),
        ("gateway", pa.string()),  # an address that passed the flow on, perhaps as its own
        ("uid", pa.string()),  # the sensor's name for the connection, such as Suricata's flow_id
        ("service", pa.string()),  # the protocols that the sensor recognised, with commas between
        ("local", pa.int8()),  # which ends the sensor calls local: 1 source, 2 destination, 3 both
    ]
)
SHOWN_DETAILS = ("icmp_type", "icmp_code", "tunnel", "tunnel_src", "tunnel_dst")


def feature_column(key: str) -> str:
    """The column of a catalogue feature: finite numbers in its unit, or text for a category."""
    return FEATURE_PREFIX + key
