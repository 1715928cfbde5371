"""Small logs, written as their tools write them."""

import json

ZEEK_ROW = {
    "ts": 1551474000.25,
    "uid": "CHhAvVGS1DHFjwGM9",
    "id.orig_h": "10.0.0.1",
    "id.orig_p": 40000,
    "id.resp_h": "10.0.0.2",
    "id.resp_p": 80,
    "proto": "tcp",
    "service": "http",
    "duration": 1.5,
    "orig_bytes": 100,
    "resp_bytes": 2000,
    "conn_state": "SF",
    "local_orig": None,
    "local_resp": None,
    "missed_bytes": 0,
    "history": "ShADadFf",
    "orig_pkts": 6,
    "orig_ip_bytes": 348,
    "resp_pkts": 5,
    "resp_ip_bytes": 2208,
    "tunnel_parents": None,
}
CIC_ROW = {
    "Destination Port": 80,
    "Flow Duration": 1500,
    "Total Fwd Packets": 6,
    "Total Backward Packets": 5,
    "Total Length of Fwd Packets": 100,
    "Total Length of Bwd Packets": 2000,
    "Bwd Packet Length Max": 1460,
    "Flow Bytes/s": 1400000.5,
    "Fwd Header Length": 120,
    "Bwd Header Length": 100,
    "Packet Length Mean": 175,
    "SYN Flag Count": 0,
    "RST Flag Count": 0,
    "PSH Flag Count": 1,
    "ACK Flag Count": 0,
    "Average Packet Size": 190.9,
    "Init_Win_bytes_forward": 29200,
    "Init_Win_bytes_backward": 235,
    "min_seg_size_forward": 20,
    "Label": "BENIGN",
}
CIC_ENDS = {
    "Flow ID": "10.0.0.1-10.0.0.2-40000-80-6",
    "Source IP": "10.0.0.1",
    "Source Port": 40000,
    "Destination IP": "10.0.0.2",
    "Protocol": 6,
    "Timestamp": "17/7/2017 13:05:00",
}


def table(rows, separator=",", missing=""):
    lines = [rows[0], *([missing if v is None else v for v in row.values()] for row in rows)]
    return "".join(separator.join(map(str, line)) + "\n" for line in lines)


def zeek_rows(count):
    return [ZEEK_ROW | {"id.orig_p": 40000 + number} for number in range(count)]


def zeek_tsv(rows, path="conn"):
    """The first record is on line 5."""
    header, _, records = table(rows, "\t", "-").partition("\n")
    return f"#separator \\x09\n#path\t{path}\n#fields\t{header}\n#types\ttime\n{records}#close\t1\n"


def json_lines(rows):
    return "".join(json.dumps({k: v for k, v in r.items() if v is not None}) + "\n" for r in rows)


def cic_rows(count):
    return [CIC_ENDS | CIC_ROW | {"Flow Duration": 1500 + number} for number in range(count)]


def nfdump_row(source, destination, flags="........", second=0, protocol="TCP", packets=3):
    (sa, sp), (da, dp) = source.split(":"), destination.split(":")
    time = f"2024-03-01 10:{second // 60:02}:{second % 60:02}"
    ends = {"ts": time, "te": time, "td": "0.000", "sa": sa, "da": da, "sp": sp, "dp": dp}
    counts = {"ipkt": packets, "ibyt": 60 * packets, "opkt": 0, "obyt": 0}
    return ends | {"pr": protocol, "flg": flags} | counts


def eve_event(kind, flow_id, **more):
    ends = {"src_ip": "10.0.0.1", "src_port": 40000, "dest_ip": "10.0.0.2", "dest_port": 80}
    counts = {"pkts_toserver": 6, "pkts_toclient": 5, "bytes_toserver": 400, "bytes_toclient": 900}
    times = {"start": "2025-09-16T10:00:00.000000-0400", "end": "2025-09-16T10:00:02.500000-0400"}
    event = {"timestamp": "2025-09-16T10:01:00.000000-0400", "flow_id": flow_id, "event_type": kind}
    return event | ends | {"proto": "TCP", "flow": counts | times} | more


VPC = """\
2 123456789010 eni-1a 172.31.16.21 203.0.113.5 22 50000 6 18 4000 1418530010 1418530070 ACCEPT OK
2 123456789010 eni-1a 203.0.113.5 172.31.16.21 50000 22 6 20 3000 1418530010 1418530070 ACCEPT OK
2 123456789010 eni-1a 203.0.113.9 172.31.16.21 49761 3389 6 1 40 1418530010 1418530070 REJECT OK
2 123456789010 eni-1a - - - - - - - 1431280876 1431280934 - NODATA
"""
ARGUS = """\
StartTime,Dur,Proto,SrcAddr,Sport,Dir,DstAddr,Dport,State,TotPkts,TotBytes,SrcBytes,SrcPkts,Label
2018/12/18 14:00:00.5,0.5,tcp,10.0.0.1,40000,   ->,10.0.0.2,445,S_RA,2,134,70,1,flow=From-Botnet-V42
2018/12/18 14:00:01.5,0,tcp,10.0.0.1,40001,   ->,10.0.0.2,http,S_,1,70,70,1,flow=Background-TCP
2018/12/18 14:00:02.5,2,tcp,10.0.0.1,40002,  <?>,10.0.0.2,22,PA_PA,4,900,700,2,flow=From-Normal-V42
2018/12/18 14:00:03.5,1,icmp,10.0.0.1,0x0008,  <->,10.0.0.2,0x7208,ECO,2,144,72,1,flow=To-Botnet
"""
