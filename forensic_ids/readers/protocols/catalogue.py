"""Every dissector that a connection's content can call for. The first that recognises it wins."""

from forensic_ids.readers.protocols.dhcp import DhcpV4, DhcpV6
from forensic_ids.readers.protocols.dissector import Dissector
from forensic_ids.readers.protocols.dns.local import MdnsAndLlmnr
from forensic_ids.readers.protocols.dns.lookups import DnsLookups
from forensic_ids.readers.protocols.dns.netbios import NetbiosDatagrams, NetbiosNameService
from forensic_ids.readers.protocols.dns.stream import DnsOverTcp
from forensic_ids.readers.protocols.ftp.control import FtpControl
from forensic_ids.readers.protocols.http.connection import HttpConnection
from forensic_ids.readers.protocols.kerberos import Kerberos
from forensic_ids.readers.protocols.quic.flow import Quic
from forensic_ids.readers.protocols.quic.google import GoogleQuic
from forensic_ids.readers.protocols.rpc.association import RpcOverTcp
from forensic_ids.readers.protocols.services import SERVICES
from forensic_ids.readers.protocols.smb.transport import SmbOverTcp
from forensic_ids.readers.protocols.smtp.session import SmtpSession
from forensic_ids.readers.protocols.ssh import SshBanners
from forensic_ids.readers.protocols.tls.datagrams import Dtls
from forensic_ids.readers.protocols.tls.records import TlsMidway, TlsRecords
from forensic_ids.readers.protocols.tls.sql_server import SqlServer

DISSECTORS: tuple[type[Dissector], ...] = (
    # Encrypted.
    TlsRecords,
    TlsMidway,
    Dtls,
    SqlServer,
    Quic,
    GoogleQuic,
    SshBanners,
    # Files and mail.
    HttpConnection,
    FtpControl,
    SmtpSession,
    # Windows.
    SmbOverTcp,
    RpcOverTcp,
    Kerberos,
    # Names and addresses.
    DhcpV4,
    NetbiosNameService,
    MdnsAndLlmnr,
    DnsLookups,
    DnsOverTcp,
    NetbiosDatagrams,
    DhcpV6,
    # Named, and not read.
    *SERVICES,
)
