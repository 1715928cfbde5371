"""Features that particular sensors and data sets bring."""

from collections.abc import Iterator
from itertools import pairwise
from typing import cast

from forensic_ids.flows.meanings.feature import DIRECTIONS, MICROSECONDS, Family, Feature
from forensic_ids.flows.meanings.packets import SET_BY_SYSTEM

_TTL = "It follows from the sender's operating system and distance, so it tells machines apart."
_SHORTCUTS = {
    **dict.fromkeys(("{}ttl", "ttl_min", "ttl_max", "state_and_ttl_class"), _TTL),
    **dict.fromkeys(("{}window_max", "{}last_window", "{}argus_window"), SET_BY_SYSTEM),
}
_REPETITION = "Many like connections in a short time are typical of scans, floods and guessing."

# key | family | unit | name | meaning. With {}, there is one feature for each direction.
_TABLE = """
{}last_window | other | bytes | last TCP window {} | The window field of the last TCP packet {}.
{}window_max | other | bytes | largest TCP window {} | The largest window field {}.
{}ip_header_bytes | size | bytes | IP header volume {} | Sum of the IP header lengths {},
    where a packet that is not TCP counts as 8.
{}ip_header_min | size | bytes | smallest IP header {} | Length of the shortest IP header {},
    where a packet that is not TCP counts as 8.
{}retransmitted_packets | count | packets | number of retransmissions {} | TCP packets {} that
    repeat earlier ones.
{}retransmitted_bytes | size | bytes | retransmitted volume {} | Bytes {} that were sent again.
{}ttl | other | hops | time to live {} | The IP time-to-live field of packets {}.
{}tos | other | | type of service {} | The IP type-of-service byte of packets {}.
{}argus_rate | rate | packets per second | packet rate {} | Packets {} after the first, per second.
{}argus_load | rate | bits per second | bit rate {} | Bits {} per second, as Argus computes it.
{}argus_loss | count | packets | number of lost packets {} | Packets {} that Argus took to be
    retransmitted or dropped.
{}argus_gap | time | microseconds | mean gap between packets {} | Mean time between packets {}, as
    Argus computes it.
{}argus_jitter | time | microseconds | jitter {} | Variation of the time between packets {}.
{}argus_window | other | bytes | advertised TCP window {} | The TCP window {}, as Argus records it.
{}nprobe_second_bytes | rate | | bytes in each second {} | nProbe's byte counts {} for successive
    seconds. In the NF tables their digits run together, so the number is no true rate.
{}nprobe_throughput | rate | bits per second | mean throughput {} | Bits {} per second, as nProbe
    computes it.
retransmitted_packets | count | packets | number of retransmissions | TCP packets that repeat
    earlier ones.
argus_rate | rate | packets per second | packet rate | Packets after the first, per second.
connection_duration | time | microseconds | duration of the whole connection | The duration of the
    TCP connection, over all the flows into which it was split.
ttl_min | other | hops | smallest time to live | The smallest IP time-to-live field in the flow.
ttl_max | other | hops | largest time to live | The largest IP time-to-live field in the flow.
icmp_type | other | | ICMP type | The ICMP message type. CICFlowMeter writes -1 for other protocols.
icmp_code | other | | ICMP code | The ICMP message code. CICFlowMeter writes -1 for other protocols.
icmp_type_and_code | other | | ICMP type and code | The ICMP type times 256, plus the code.
protocol_name | other | | protocol | The protocol's name, as the source writes it.
missed_bytes | size | bytes | volume that the sensor missed | Payload in gaps of the TCP stream.
zeek_service | other | | service | The application protocol that Zeek recognised; - for none.
zeek_state | flags | | connection state | Zeek's summary of how the connection began and ended:
    S0 is unanswered, REJ refused, SF opened and closed normally.
zeek_history | flags | | connection history | Zeek's letters for the kinds of packet in the order
    seen, in capitals for the initiator.
suricata_service | other | | service | The application protocol that Suricata recognised.
unsw_service | other | | service | The application protocol that the data set gives; - for none.
ndpi_protocol | other | | application protocol code | nDPI's number for the application protocol.
argus_state | flags | | connection state | Argus's state of the flow, or each side's TCP flags.
argus_flags | flags | | flow marks | Argus's marks for encapsulation, loss and like events.
handshake_time | time | microseconds | handshake time | From the SYN to the ACK that completes it.
syn_to_synack_time | time | microseconds | time to answer the SYN | From the SYN to the SYN-ACK.
synack_to_ack_time | time | microseconds | time to confirm the SYN-ACK | From the SYN-ACK to
    the ACK.
http_depth | count | | HTTP transaction depth | How many HTTP requests deep the connection is.
http_response_bytes | size | bytes | HTTP response size | The uncompressed body of the response.
http_method_flows | count | flows | number of flows with HTTP methods | Flows with a GET or POST.
ftp_login | other | | FTP login | Whether an FTP session was opened with a user name and password.
ftp_command_flows | count | flows | number of flows with FTP commands | Flows with an FTP command.
ftp_return_code | other | | FTP return code | The server's code in reply to an FTP command.
dns_query_type | other | | DNS query type | The record type asked for: 1 is A.
dns_answer_ttl | other | seconds | lifetime of the DNS answer | The lifetime of the first A record.
same_endpoints | other | | equality of the two ends | 1 if both addresses and both ports are equal.
state_and_ttl_class | other | | class of state and time to live | UNSW-NB15's code for the state
    together with ranges of both time-to-live fields.
bot_iot_state_code | flags | | connection state code | Bot-IoT's number for the Argus state.
bot_iot_protocol_code | other | | protocol code | Bot-IoT's own number for the protocol.
bot_iot_flags_code | flags | | code of the flow marks | Bot-IoT's number for the Argus marks.
"""
_RECENT = {
    "recent_same_service_source": "service and source address",
    "recent_same_service_destination": "service and destination address",
    "recent_same_destination": "destination address",
    "recent_same_source": "source address",
    "recent_same_source_and_port": "source address and destination port",
    "recent_same_destination_source_port": "destination address and source port",
    "recent_same_hosts": "two addresses",
    "window_connections_source": "source address",
    "window_connections_destination": "destination address",
}
_MERGED_DURATIONS = {
    "mean": "mean",
    "stddev": "spread of the",
    "sum": "total",
    "min": "shortest",
    "max": "longest",
}
_SIZE_BOUNDS = (0, 128, 256, 512, 1024, 1514)


def sensor_features() -> Iterator[Feature]:
    for line in _TABLE.replace("\n    ", " ").strip().splitlines():
        key, family, unit, name, meaning = (cell.strip() for cell in line.split("|"))
        for side, words in DIRECTIONS.items() if "{}" in key else [("", "")]:
            texts = key.format(f"{side}_"), name.format(words), meaning.format(words)
            yield Feature(*texts, unit, cast(Family, family), _SHORTCUTS.get(key))
    for key, shared in _RECENT.items():
        name = f"number of recent connections with the same {shared}"
        meaning = f"Of 100 neighbouring records, those with the same {shared}."
        yield Feature(key, name, meaning, "flows", "count", indicator=_REPETITION)
    for key, adjective in _MERGED_DURATIONS.items():
        name = f"{adjective} duration of the merged records"
        meaning = f"The {adjective} duration of the Argus records that were merged into this one."
        yield Feature(f"merged_duration_{key}", name, meaning, MICROSECONDS, "time")
    for low, high in pairwise(_SIZE_BOUNDS):
        name = f"number of packets of {low + 1} to {high} bytes"
        yield Feature(f"packets_to_{high}", name, f"The {name}.", "packets", "count")
