"""IP protocol numbers and their names, and the flags of TCP."""

ICMP, TCP, UDP, ICMPV6 = 1, 6, 17, 58
ANY_ICMP = (ICMP, ICMPV6)
WITH_PORTS = (TCP, UDP, 33, 132, 136)
FIN, SYN, RST, PSH, ACK, URG, ECE, CWR = (1 << bit for bit in range(8))
# By protocol: the types of each request and of its reply, and the types that report an error.
ICMP_PAIRS = {
    ICMP: ((8, 0), (10, 9), (13, 14), (15, 16), (17, 18)),
    ICMPV6: ((128, 129), (130, 131), (133, 134), (135, 136), (139, 140), (144, 145)),
}
ICMP_ERRORS = {ICMP: (3, 4, 5, 11, 12), ICMPV6: (1, 2, 3, 4, 137)}
# The digest, and also the bit, of a ping whose payload is short and binary, as a timestamp is.
TIMESTAMP_ONLY = 1

_SHOWN = {ICMP: "ICMP", 2: "IGMP", TCP: "TCP", UDP: "UDP", 47: "GRE", 50: "ESP", ICMPV6: "ICMPv6"}

# In order of number, from 0. A dot is a number with no name; a slash separates spellings.
_NAMES = """
hopopt icmp igmp ggp ipv4/ipip/ipnip/ipencap st/st2 tcp cbt egp igp bbnrcc nvp pup argus emcon xnet
chaos udp/rtp/rtcp/udt mux dcn hmp prm xnsidp trunk1 trunk2 leaf1 leaf2 rdp irtp isotp4 netblt
mfensp meritinp dccp 3pc idpr xtp ddp idprcmtp tp++ il ipv6 sdrp ipv6route ipv6frag idrp rsvp gre
dsr/mhrp bna esp ah inlsp swipe narp mobile tlsp skip ipv6icmp/icmp6/icmpv6 ipv6nonxt/ipv6no
ipv6opts . cftp . satexpak kryptolan rvd ippc . satmon visa ipcv cpnx cphb wsn pvp brsatmon sunnd
wbmon wbexpak isoip vmtp securevmtp vines ttp nsfnetigp dgp tcf eigrp ospf/ospfigp spriterpc larp
mtp ax25 . micp sccsp etherip encap . gmtp ifmp pnni pim aris scps qnx an ipcomp snp compaqpeer
ipxinip/ipxnip vrrp pgm . l2tp ddx iatp . srp uti smp sm ptp . fire crtp crudp sscopmce iplt sps
pipe sctp fc . . udplite
"""
NUMBERS = {
    name: number
    for number, spellings in enumerate(_NAMES.split())
    for name in spellings.split("/")
    if name != "."
}


def protocol_name(protocol: int | None) -> str:
    return "" if protocol is None else _SHOWN.get(protocol, f"IP protocol {protocol}")
