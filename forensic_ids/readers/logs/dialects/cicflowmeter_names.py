"""CICFlowMeter's column names in 2017, in 2018 and since, by what they were meant to hold."""

from forensic_ids.readers.logs.source import fold

_SINGLE = """
duration: Flow Duration
fwd_packets: Total Fwd Packets, Tot Fwd Pkts, Total Fwd Packet
bwd_packets: Total Backward Packets, Tot Bwd Pkts, Total Bwd packets
payload_bytes_per_s: Flow Bytes/s, Flow Byts/s
packets_per_s: Flow Packets/s, Flow Pkts/s
payload_min: Min Packet Length, Pkt Len Min, Packet Length Min
payload_max: Max Packet Length, Pkt Len Max, Packet Length Max
payload_mean: Packet Length Mean, Pkt Len Mean
payload_std: Packet Length Std, Pkt Len Std
payload_variance: Packet Length Variance, Pkt Len Var
average_size: Average Packet Size, Pkt Size Avg, Avg Packet Size
down_up_ratio: Down/Up Ratio
cwr_packets: CWE Flag Count, CWR Flag Count, CWE Flag Cnt
fwd_initial_window: Init_Win_bytes_forward, Init Fwd Win Byts, FWD Init Win Bytes
fwd_initial_window: Init Fwd Win Bytes
bwd_initial_window: Init_Win_bytes_backward, Init Bwd Win Byts, Bwd Init Win Bytes
bwd_initial_window: Init Bwd Win Bytes
fwd_data_packets: act_data_pkt_fwd, Fwd Act Data Pkts, Fwd Act Data Packets
bwd_data_packets: Bwd Act Data Pkts
fwd_header_min: min_seg_size_forward, Fwd Seg Size Min
bwd_header_min: Bwd Seg Size Min
icmp_code: ICMP Code
icmp_type: ICMP Type
connection_duration: Total TCP Flow Time, Total Connection Flow Time
retransmitted_packets: Total TCP Retrans. Count
"""
_EACH_DIRECTION = """
{}_payload_bytes: Total Length of {} Packets, TotLen {} Pkts, Total Length of {} Packet
{}_payload_bytes: {} Packets Length Total
{}_packets_per_s: {} Packets/s, {} Pkts/s
{}_gap_total: {} IAT Total, {} IAT Tot
{}_psh_packets: {} PSH Flags
{}_urg_packets: {} URG Flags
{}_rst_packets: {} RST Flags
{}_header_bytes: {} Header Length, {} Header Len
{}_segment_mean: Avg {} Segment Size, {} Seg Size Avg, {} Segment Size Avg
{}_bulk_bytes: {} Avg Bytes/Bulk, {} Byts/b Avg, {} Bytes/Bulk Avg
{}_bulk_packets: {} Avg Packets/Bulk, {} Pkts/b Avg, {} Packet/Bulk Avg
{}_bulk_rate: {} Avg Bulk Rate, {} Blk Rate Avg, {} Bulk Rate Avg
{}_subflow_packets: Subflow {} Packets, Subflow {} Pkts
{}_subflow_bytes: Subflow {} Bytes, Subflow {} Byts
{}_retransmitted_packets: {} TCP Retrans. Count
"""
_EACH_STATISTIC = """
fwd_payload_{}: Fwd Packet Length {}, Fwd Pkt Len {}
bwd_payload_{}: Bwd Packet Length {}, Bwd Pkt Len {}
gap_{}: Flow IAT {}
fwd_gap_{}: Fwd IAT {}
bwd_gap_{}: Bwd IAT {}
active_{}: Active {}
idle_{}: Idle {}
"""
_EACH_FLAG = """
{}_packets: {} Flag Count, {} Flag Cnt
"""
_TABLE = _SINGLE + "".join(
    template.replace("{}", word)
    for template, words in [
        (_EACH_DIRECTION, "fwd bwd"),
        (_EACH_STATISTIC, "min max mean std"),
        (_EACH_FLAG, "fin syn rst psh ack urg ece"),
    ]
    for word in words.split()
)
_ROWS = [line.split(":") for line in _TABLE.splitlines() if line]

FEATURES = tuple(dict.fromkeys(name for name, _ in _ROWS))
ALIASES = {
    **{fold(spelling): name for name, spellings in _ROWS for spelling in spellings.split(",")},
    "sourceip": "srcip",
    "sourceport": "srcport",
    "destinationip": "dstip",
    "destinationport": "dstport",
}
