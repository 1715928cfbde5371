"""What the traffic says. Each class is one kind of record, whether from packets or from a log.

A text field either has a type from `forensic_ids.identifying`, or is a `Term`. What the evidence
does not show is None. No field may hold a password, a hash of one, a cookie or a token.
"""

from typing import Annotated

import msgspec

from forensic_ids.identifying import Digest, FileName, FreeText, HostName, Mac, Url, UserName

Term = Annotated[str, "term"]
"""A fixed word from fids or from the protocol, such as a record type or a version."""

Address = Annotated[str, "address"]
"""An IP address in its standard form."""

Moment = Annotated[int, "moment"]
"""Microseconds since 1970, in UTC."""

UPLOAD, DOWNLOAD = "upload", "download"  # from the client, and to it


class Row(msgspec.Struct, gc=False):
    """The columns of one kind, beside those that say where, when and between whom."""


class Dns(Row):
    """A question with its answer. An answer whose question was not seen has `asked` false."""

    protocol: Term  # dns, mdns, llmnr or nbns
    query: HostName | None  # in lower case, with no final dot
    type: Term | None = None  # such as A or TXT
    rcode: Term | None = None  # such as NOERROR or NXDOMAIN; None where no reply was seen
    answers: list[FreeText] | None = None  # addresses, names and texts, as the reply ordered them
    ttl: int | None = None  # the shortest, in seconds
    asked: bool = True


class Http(Row):
    """A request with its reply. The sizes are those of the bodies, decoded, as far as they went."""

    method: FreeText | None = None
    host: HostName | None = None  # what the client claimed, in lower case and without a port
    uri: Url | None = None
    user_agent: FreeText | None = None
    status: int | None = None
    request_bytes: int | None = None
    response_bytes: int | None = None
    version: Term | None = None  # of the request, such as 1.1
    referrer: Url | None = None
    request_type: FreeText | None = None  # as the Content-Type header claimed it
    response_type: FreeText | None = None
    server: FreeText | None = None
    location: Url | None = None  # where the reply sent the client
    header_names: FreeText | None = None  # of the request, in order, with commas between
    secret_seen: bool | None = None  # a cookie, a token or a password, which is not kept
    response_content: Term | None = None  # the reply's media type by content, where a log gives it
    form_holds: Term | None = None  # the kind of attack string in a posted form, which is not kept


class Tls(Row):
    """A handshake. The certificate is the server's own, where it was sent in the clear."""

    protocol: Term  # tls, quic or dtls
    server_name: HostName | None = None  # what the client claimed, in lower case
    version: Term | None = None  # that the server chose, such as TLS 1.3
    cipher: Term | None = None  # that the server chose, by its IANA name
    alpn_offered: list[FreeText] | None = None
    alpn: FreeText | None = None  # that the server chose, where that was in the clear
    ja3: Digest | None = None
    ja4: Digest | None = None
    subject: FreeText | None = None  # as RFC 4514 writes it
    issuer: FreeText | None = None
    not_before: Moment | None = None
    not_after: Moment | None = None
    certificate_names: list[HostName] | None = None
    certificate: Digest | None = None  # its SHA-256, or else what a log calls it
    alert: Term | None = None  # one that was sent in the clear, such as handshake_failure


class Certificate(Row):
    """One that a log lists apart from its handshakes, which name it in `certificate`."""

    certificate: Digest
    subject: FreeText | None = None
    issuer: FreeText | None = None
    not_before: Moment | None = None
    not_after: Moment | None = None
    certificate_names: list[HostName] | None = None


class Ssh(Row):
    """The banners of both ends."""

    client: FreeText | None = None
    server: FreeText | None = None
    version: Term | None = None  # 1 or 2
    # A sensor's guess from the sizes of encrypted packets. fids makes none of its own.
    guessed_attempts: int | None = None
    guessed_success: bool | None = None


class File(Row):
    """A file that was carried. It has no hash if it is not `complete`, or may hold a secret."""

    protocol: Term  # http, ftp, smtp or smb; tcp for a program that came with no known protocol
    direction: Term | None  # upload or download
    name: FileName | None = None  # without its folder
    type: Term | None = None  # a media type, by content
    size: int | None = None  # of the whole file, where that is known
    sha256: Digest | None = None
    complete: bool | None = None
    seen_bytes: int | None = None
    claimed_type: FreeText | None = None
    source: Url | None = None  # its URL, or its path on the server
    md5: Digest | None = (
        None  # in a capture, wherever it has a SHA-256; in a log, where that gives it
    )
    sha1: Digest | None = None
    holds: Term | None = None  # code that its type does not show, such as macros or PowerShell


class Login(Row):
    """An attempt to log in."""

    protocol: Term  # kerberos, ntlm, smb, ftp, http or smtp
    user: UserName | None  # without its domain
    success: bool | None = None
    domain: HostName | None = None
    workstation: HostName | None = None  # the name that the client gave itself
    service: FreeText | None = None  # the account or server that was asked for
    method: Term | None = None  # such as AS or TGS for Kerberos, or Basic
    reason: Term | None = None  # for a refusal, in the protocol's own words
    secret_seen: bool | None = None  # a password or something made from one, which is not kept


class Smb(Row):
    """Something done on a share, or a remote procedure call over SMB or TCP."""

    action: Term  # connect, open, read, write, delete, rename or call
    share: FreeText | None = None  # such as \\server\ADMIN$
    share_type: Term | None = None  # disk, pipe or printer
    path: FreeText | None = None  # within the share, or the name of the pipe
    new_path: FreeText | None = None
    bytes: int | None = None
    interface: Term | None = None  # a well-known name such as svcctl, or else its UUID
    operation: Term | None = None  # a call's name or number; for an open, create or overwrite
    user: UserName | None = None  # of the session
    status: Term | None = None  # SUCCESS, a refusal, or ANSWERED if the result is unreadable


class Ftp(Row):
    """A command that moves, lists or changes files."""

    command: Term
    path: FreeText | None = None
    user: UserName | None = None
    reply: int | None = None  # the final code


class Mail(Row):
    """A message. `sender` and `recipients` are the envelope's."""

    sender: UserName | None = None
    recipients: list[UserName] | None = None
    subject: FreeText | None = None
    attachments: list[FileName] | None = None
    header_from: FreeText | None = None
    header_to: list[FreeText] | None = None  # those of To and Cc
    message_id: FreeText | None = None
    helo: HostName | None = None
    user_agent: FreeText | None = None
    size: int | None = None
    accepted: bool | None = None


class Alert(Row):
    """A sensor's own alert or notice. Its ends are those of the connection, where that is known."""

    sensor: Term  # Zeek or Suricata
    signature: FreeText | None
    signature_id: FreeText | None = None
    category: FreeText | None = None
    severity: int | None = None  # 1 is the highest
    message: FreeText | None = None
    action: FreeText | None = None


class Dhcp(Row):
    """One message, or one exchange as a log sums it up."""

    messages: Term  # such as REQUEST, or DISCOVER,OFFER,REQUEST,ACK
    mac: Mac | None = None  # the client's
    address: Address | None = None  # that the server granted or the client holds, not one asked for
    host_name: HostName | None = None  # that the client gave itself, or a reply gives it
    domain: HostName | None = None
    vendor: FreeText | None = None
    lease_seconds: int | None = None
    subnet_mask: Address | None = None
    routers: list[Address] | None = None


class Arp(Row):
    """The source claims `mac` for its address, and asks for the destination or answers it."""

    operation: Term  # request or reply
    mac: Mac
    target_mac: Mac | None = None
    frame_mac: Mac | None = None  # of the frame's sender, which can differ from the claim


class Frame(Row):
    """The hardware address in a frame from the source. It is a router's if one passed it on."""

    mac: Mac
    hop_limit: int | None = None


class OwnName(Row):
    """A machine's claim to a name, as in a NetBIOS registration or an mDNS announcement."""

    address: Address
    name: HostName  # as it was written
    protocol: Term  # nbns, browser, mdns, llmnr or ntlm


class Service(Row):
    """The protocol that a connection's content showed."""

    service: Term
