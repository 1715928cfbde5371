"""The encoded words in the header of an email, whether a capture or a log holds it."""

import re
from email.errors import HeaderParseError
from email.header import decode_header

LONGEST_HEADER = 1 << 15  # characters

_ENCODED_WORDS = re.compile(r"(?:=\?[\w*-]{1,40}\?[bq]\?[^?]*+\?=(?:\s+(?==\?))?)+", re.I)


def decoded(value: str) -> str:
    """Encoded words (RFC 2047) that cannot be decoded stay as they were written."""

    def plain(words: re.Match[str]) -> str:
        try:
            return "".join(
                it.decode((charset or "ascii").partition("*")[0], "backslashreplace")
                for it, charset in decode_header(words[0])
            )
        except (HeaderParseError, LookupError, ValueError, AttributeError):
            return words[0]

    return _ENCODED_WORDS.sub(plain, value).encode("utf-8", "backslashreplace").decode()
