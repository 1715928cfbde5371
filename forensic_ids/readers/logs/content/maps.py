"""How the fields of a sensor's log become records, and SQL that the sensors have in common.

A column is an SQL expression, in which a field of the log is written as `how(name)`, with a `how`
from `READINGS`. A field that no expression names is never read.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from forensic_ids.flows.content import Row
from forensic_ids.flows.protocols import TCP as _TCP
from forensic_ids.flows.protocols import UDP as _UDP

READINGS = (
    "text",
    "texts",  # a list
    "number",
    "flag",
    "address",
    "port",
    "protocol",
    "time",  # by the sensor's clock, in microseconds
    "prose",  # a sentence that can quote a URL or a password, which are masked
    "header",  # of a message, with its encoded words decoded
    "logged",  # whether the log has such a field at all
)
FIELD = re.compile(rf"\b({'|'.join(READINGS)})\(([\w.]+)\)")
TCP, UDP = str(_TCP), str(_UDP)

NOT_A_LOOK_UP = "a DNS message that is not a query or its reply"
OTHER_FTP_COMMAND = "an FTP command that names neither a file nor a user"
NO_CLEAR_MAIL = "an SMTP session with no unencrypted message"

Field = tuple[str, str]  # how it is read, and its name


@dataclass(frozen=True, eq=False)
class Output:
    """The records of one kind that the lines of a log give.

    Where a record takes several lines, `then` is a query that makes it from the table `lines`,
    which has these columns for the whole log. It can also read the table `clients`, which holds
    the outputs that have no `row`: each says which end opened a connection.
    """

    row: type[Row] | None
    columns: Mapping[str, str]
    where: str = "true"
    then: str = ""
    finish: Callable[[pa.Table], pa.Table] | None = None  # for the rows that `then` gives


@dataclass(frozen=True, eq=False)
class LogMap:
    outputs: tuple[Output, ...]
    otherwise: str = ""  # why a line that no output takes is skipped
    is_flow: bool = False  # its lines are flows as well

    @cached_property
    def fields(self) -> list[Field]:
        texts = (text for it in self.outputs for text in (*it.columns.values(), it.where))
        return list(dict.fromkeys(found for text in texts for found in FIELD.findall(text)))


def turned(ends: Mapping[str, str], when: str = "true") -> dict[str, str]:
    """With the two ends exchanged where the condition holds."""
    pairs = [(f"src_{it}", f"dst_{it}") for it in ("ip", "port")]
    pairs += [pair[::-1] for pair in pairs]
    return {**ends, **{own: f"if({when}, {ends[other]}, {ends[own]})" for own, other in pairs}}


def mapped(value: str, names: Mapping[str, str], otherwise: str = "NULL") -> str:
    cases = " ".join(f"WHEN '{written}' THEN '{name}'" for written, name in names.items())
    return f"CASE {value} {cases} ELSE {otherwise} END"


def domain(name: str) -> str:
    return f"lower(if(suffix({name}, '.') AND {name} <> '.', {name}[:-2], {name}))"


def host(claimed: str) -> str:
    """Without the port, and without the brackets of an IPv6 address."""
    bare = rf"regexp_replace({claimed}, '^\[(.*)\](?::\d*)?$|^([^:]*):\d*$', '\1\2')"
    return f"lower(if(contains({claimed}, ':'), {bare}, {claimed}))"


def dns_protocol(one: str, other: str) -> str:
    """By the ports. Port 53 wins, since the other is then only a client's."""
    ports = {53: "dns", 5353: "mdns", 5355: "llmnr", 137: "nbns"}
    cases = " ".join(f"WHEN {port} IN ({one}, {other}) THEN '{it}'" for port, it in ports.items())
    return f"CASE {cases} ELSE 'dns' END"


def account(name: str) -> dict[str, str]:
    r"""The user and the domain in `DOMAIN\user` or `user@domain`."""
    parts = rf"regexp_extract({name}, '(?s)^(?:([^\\]*)\\)?(.*?)(?:@([^@]*))?$', ['a', 'b', 'c'])"
    return {
        "user": f"nullif({parts}.b, '')",
        "domain": f"coalesce(nullif({parts}.a, ''), nullif({parts}.c, ''))",
    }


def mailbox(written: str) -> str:
    return rf"nullif(regexp_replace({written}, '^\s*<([^>]*)>.*', '\1'), '')"


def base_name(path: str) -> str:
    return rf"nullif(regexp_extract({path}, '[^/\\]*$'), '')"


def term(written: str) -> str:
    """A server can put any text in place of a protocol's word, and that could name someone."""
    return f"if(regexp_full_match({written}, '[A-Z][A-Z0-9_ ]*'), {written}, NULL)"


def moment(written: str) -> str:
    """A time that is not from the sensor's clock, such as a certificate's.

    A number is seconds or milliseconds since 1970.
    """
    count = f"try_cast({written} AS DOUBLE)"
    return f"""try(epoch_us(coalesce(
        make_timestamp((if({count} > 3e11, 1e3, 1e6) * {count})::BIGINT),
        try_strptime({written}, '%Y-%m-%dT%H:%M:%S%z')::TIMESTAMPTZ,
        try_cast({written} AS TIMESTAMP) AT TIME ZONE 'UTC')))"""


def tls_version(written: str) -> str:
    names = {"SSLv2": "SSL 2.0", "SSLv3": "SSL 3.0", "TLSv1": "TLS 1.0", "unknown-772": "TLS 1.3"}
    parts = rf"regexp_extract({written}, '^(D?TLS)[v ](1)\.?(\d)', ['name', 'major', 'minor'])"
    spelled = f"nullif({parts}.name, '') || ' ' || {parts}.major || '.' || {parts}.minor"
    return mapped(written, names, spelled)


def unicast_mac(written: str) -> str:
    """Null for a multicast or broadcast address, which no machine sends from."""
    own = f"regexp_full_match(lower({written}), '[0-9a-f][02468ace](:[0-9a-f]{{2}}){{5}}')"
    return f"if({own} AND {written} <> '00:00:00:00:00:00', lower({written}), NULL)"


def asks_for_retry(error: str) -> str:
    """With these, a Kerberos server only asks the client to try again in another way."""
    words = "PREAUTH_REQUIRED|NEEDED_PREAUTH|Need to use PA-|RESPONSE_TOO_BIG|MORE_PREAUTH_DATA"
    return f"coalesce(regexp_matches({error}, '{words}'), false)"


HASHES = ("sha256", "sha1", "md5")
FILE_COMMANDS = (
    *("RETR", "STOR", "STOU", "APPE", "DELE", "RNFR", "RNTO"),
    *("MKD", "RMD", "LIST", "NLST", "MLSD"),
)
