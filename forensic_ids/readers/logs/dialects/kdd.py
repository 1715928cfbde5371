"""The KDD Cup 1999 data set and its revision NSL-KDD."""

import re

from forensic_ids.flows.catalogue import unknown_key
from forensic_ids.readers.logs.dialects import dialect as d
from forensic_ids.readers.logs.dialects.dialect import Dialect
from forensic_ids.readers.logs.source import fold

_FIELDS = """duration protocol_type service flag src_bytes dst_bytes land wrong_fragment urgent hot
num_failed_logins logged_in num_compromised root_shell su_attempted num_root num_file_creations
num_shells num_access_files num_outbound_cmds is_host_login is_guest_login count srv_count
serror_rate srv_serror_rate rerror_rate srv_rerror_rate same_srv_rate diff_srv_rate
srv_diff_host_rate dst_host_count dst_host_srv_count dst_host_same_srv_rate dst_host_diff_srv_rate
dst_host_same_src_port_rate dst_host_srv_diff_host_rate dst_host_serror_rate
dst_host_srv_serror_rate dst_host_rerror_rate dst_host_srv_rerror_rate label difficulty"""
_NAMES = tuple(_FIELDS.split())


def _headerless(cells: list[str]) -> tuple[str, ...] | None:
    """With the label and NSL-KDD's difficulty, with the label alone, or with neither."""
    width = len(cells) - (cells[-1:] == [""])
    start = " ".join(cell.strip() for cell in cells[:4])
    is_record = 41 <= width <= 43 and re.fullmatch(
        r"(?i)[\d.,]+ (tcp|udp|icmp) \S+ [a-z]\w+", start
    )
    return _NAMES[:width] if is_record else None


KDD = Dialect(
    "kdd",
    "a table of the KDD'99 or NSL-KDD data set",
    {
        # These are the data set's own measures, which no other source shares.
        **{fold(name): d.number(unknown_key(name.replace("_", " "))) for name in _NAMES},
        "duration": d.number("duration.rounded", d.SECONDS),
        "protocoltype": d.PROTOCOL_NAME,
        "service": d.category(unknown_key("service"), d.service_name),
        "flag": d.category(unknown_key("flag"), d.state_name),
        "srcbytes": d.number("fwd_payload_bytes"),
        "dstbytes": d.number("bwd_payload_bytes"),
        "label": d.LABEL,
        "difficulty": d.unread("it says how many classifiers got the row's label right"),
    },
    headerless=_headerless,
    signatures=(("srcbytes", "dstbytes", "serrorrate", "dsthostsrvcount"),),
    aliases=d.spellings(
        """
label: outcome, xAttack, connection_type
difficulty: difficulty_level, level, last_flag, success_pred, score
"""
    ),
    others=d.UNUSED,
    byte_basis="payload",
)
