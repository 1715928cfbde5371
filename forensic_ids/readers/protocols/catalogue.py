"""Every dissector that a connection's content can call for. The first that recognises it wins."""

from forensic_ids.readers.protocols.dissector import Dissector

DISSECTORS: tuple[type[Dissector], ...] = (
    # Encrypted.
    # Files and mail.
    # Windows.
    # Names and addresses.
)
