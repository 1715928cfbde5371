"""What only the HTML holds, and the page without it for the PDF.

Text from evidence is escaped, so it can never form one of these marks or a link.
"""

import re

from markupsafe import Markup

_OPENING, _CLOSING = "<!--screen-->", "<!--/screen-->"
_SCREEN_ONLY = re.compile(f"{_OPENING}.*?{_CLOSING}", re.DOTALL)
_ID = re.compile(r'<[a-z][^<>]* id="([^"]+)"')
_LINK = re.compile(r'<a href="#([^"]*)"')


def screen_only(content: Markup) -> Markup:
    """Such parts cannot be nested."""
    return Markup(_OPENING) + content + Markup(_CLOSING)


def for_print(page: str) -> str:
    return without_loose_links(_SCREEN_ONLY.sub("", page))


def without_loose_links(page: str) -> str:
    """A link to a part that this form of the report does not have stays as plain text."""
    ids = set(_ID.findall(page))
    return _LINK.sub(lambda link: link[0] if link[1] in ids else "<a", page)
