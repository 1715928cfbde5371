"""The lengths of ASN.1 values (X.690), as Kerberos, LDAP and certificates write them."""

LENGTH = rb"(?:[\0-\x7f]|\x81.|\x82..|\x83...|\x84\0...)"
"""A regular expression, for openings."""


def extent(data: bytes, at: int) -> tuple[int, int]:
    """Where the contents of the value at this offset start and end, which may be past the data."""
    size, at = data[at + 1], at + 2
    if size < 0x80:
        return at, at + size
    if size == 0x82:  # the usual long form, which is quicker this way
        return at + 2, at + 2 + (data[at] << 8 | data[at + 1])
    if size == 0x80:
        raise ValueError("an indefinite length")
    start = at + size - 0x80
    return start, start + int.from_bytes(data[at:start])
