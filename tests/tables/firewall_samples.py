"""Simulated records of firewalls and clouds, in the layouts of their vendors' references."""

import json

ENDS = {"src": "10.0.0.1", "dst": "192.0.2.7", "sport": 40000, "dport": 443}
COUNTS = {"sent": 9, "back": 7, "out": 5000, "into": 900}
PALO_ALTO_HEADER = (
    "Domain,Receive Time,Serial #,Type,Threat/Content Type,Config Version,Generate Time,"
    "Source address,Destination address,NAT Source IP,NAT Destination IP,Rule,Source User,"
    "Destination User,Application,Virtual System,Source Zone,Destination Zone,Inbound Interface,"
    "Outbound Interface,Log Action,Time Logged,Session ID,Repeat Count,Source Port,"
    "Destination Port,NAT Source Port,NAT Destination Port,Flags,IP Protocol,Action,Bytes,"
    "Bytes Sent,Bytes Received,Packets,Start Time,Elapsed Time (sec),Category,,Sequence Number,"
    "Action Flags,Source Country,Destination Country,,Packets Sent,Packets Received,"
    "Session End Reason\n"
)
WINDOWS_HEADER = (
    "#Version: 1.5\r\n#Software: Microsoft Windows Firewall\r\n#Time Format: Local\r\n"
    "#Fields: date time action protocol src-ip dst-ip src-port dst-port size tcpflags tcpsyn "
    "tcpack tcpwin icmptype icmpcode info path pid\r\n\r\n"
)


def _writer(template, **usual):
    return lambda **changes: template.format_map(ENDS | COUNTS | usual | changes) + "\n"


palo_alto = _writer(
    "{head}1,2025/03/04 14:01:00,0071,{type},{subtype},2561,2025/03/04 14:01:00,{src},{dst},,,"
    '"in, out",,,ssl,vsys1,a,b,e1,e2,log,2025/03/04 14:01:00,5,{repeats},{sport},{dport},0,0,0x19,'
    'tcp,{action},0,{out},{into},0,2025/03/04 14:00:00,30,malware,0,1,0x0,x,"Korea, Republic of",0,'
    "{sent},{back}{tail}",
    head="",
    type="TRAFFIC",
    subtype="end",
    repeats=1,
    action="allow",
    tail=",tcp-fin",
)
fortigate = _writer(
    '<189>date=2025-03-04 time=15:00:30 devname="Main office" {clock} logid="{logid:010}" '
    'type="{type}" subtype="forward" vd="root" user="{user}" srcip={src} srcport={sport} '
    'dstip={dst} dstport={dport} proto=6 action="{action}" duration=30 sentbyte={out} '
    "rcvdbyte={into} sentpkt={sent} rcvdpkt={back} transport=9",
    logid=13,
    type="traffic",
    action="close",
    user="",
    clock="eventtime=1741096830000000000",
)
windows = _writer(
    "2025-03-04 14:00:00 {action} TCP {src} {dst} {sport} {dport} {size} {flags} "
    "0 0 0 - - - SEND 4\r",
    action="DROP",
    size=60,
    flags="S",
)
iptables = _writer(
    "{head} kernel: [ 12.5] {prefix}IN=eth0 OUT= MAC=02:00 SRC={src} DST={dst} LEN=60 TOS=0x00 "
    "PREC=0x00 TTL=64 ID=1 DF {rest}",
    head="2025-03-04T15:00:00+01:00 gate",
    prefix="[UFW BLOCK] ",
    rest="PROTO=TCP SPT=40000 DPT=443 WINDOW=64240 RES=0x00 SYN URGP=0 ",
)
pfsense = _writer(
    "{head} 4,,,1000,em0,match,{action},in,{ip},{src},{dst},{rest}",
    head='<134>1 2025-03-04T14:00:00Z gate filterlog 7 - [meta sequenceId="1"]',
    action="block",
    ip="4,0x0,,64,1,0,DF,6,tcp,60",
    rest="40000,443,0,S,1,,512,,mss",
)


def nsg(*tuples, mac="020000000001"):
    return {"properties": {"flows": [{"rule": "r", "flows": [{"flowTuples": tuples, "mac": mac}]}]}}


def vnet(*tuples):
    groups = [{"rule": "r", "flowTuples": tuples}]
    return {"macAddress": "020000000002", "flowRecords": {"flows": [{"flowGroups": groups}]}}


def gcp(source, destination, reporter, size):
    (src, sport), (dst, dport) = source.split(":"), destination.split(":")
    ends = {"src_ip": src, "src_port": int(sport), "dest_ip": dst, "dest_port": int(dport)}
    times = {"start_time": "2025-03-04T14:00:00.123456789Z", "end_time": "2025-03-04T14:00:04Z"}
    counts = {"bytes_sent": str(size), "packets_sent": "8", "reporter": reporter}
    return {"insertId": "a", "jsonPayload": {"connection": ends | {"protocol": 6}} | times | counts}


def ecs(dataset="zeek.connection", **more):
    return {
        "@timestamp": "2025-03-04T14:00:00.000Z",
        "event": {"dataset": dataset, "duration": 30 * 10**9, "category": ["network"]},
        "source": {"ip": "10.0.0.1", "port": 40000, "bytes": 5000, "packets": 9},
        "destination": {"ip": "192.0.2.7", "port": 443, "bytes": 900, "packets": 7},
        "network": {"transport": "tcp"},
    } | more


def kdd(label):
    return "2,tcp,http,SF,181,5450," + "0," * 16 + "8,8," + "0.50," * 17 + label + "\n"


AZURE_TUPLE = "1741096800,10.0.0.1,192.0.2.7,40000,443,T,O,A,E,9,5000,7,900"
LOGS = {
    "palo alto": PALO_ALTO_HEADER + palo_alto() * 3,
    "palo alto syslog": palo_alto(head="<14>Mar  4 14:01:00 gate ") * 3,
    "fortigate": fortigate() * 2 + fortigate(clock='tz="+0100"'),
    "windows": WINDOWS_HEADER + windows() * 3,
    "iptables": iptables() * 3,
    "pfsense": pfsense() * 3,
    "azure": json.dumps({"records": [nsg(AZURE_TUPLE)] * 3}),
    "gcp": (json.dumps(gcp("10.0.0.1:40000", "192.0.2.7:443", "SRC", 5000)) + "\n") * 3,
    "ecs": (json.dumps(ecs()) + "\n") * 3,
    "kdd": kdd("normal,21") + kdd("neptune,19") * 2,
}
