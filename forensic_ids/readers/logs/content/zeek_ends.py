"""The fields with which most of Zeek's logs begin."""

from forensic_ids.readers.logs.content import maps as m

ENDS = {
    "time": "time(ts)",
    "uid": "text(uid)",
    "src_ip": "address(id.orig_h)",
    "src_port": "port(id.orig_p)",
    "dst_ip": "address(id.resp_h)",
    "dst_port": "port(id.resp_p)",
}
OVER_TCP, OVER_UDP = ({**ENDS, "transport": it} for it in (m.TCP, m.UDP))
WITH_PROTO = {**ENDS, "transport": "protocol(proto)"}
