"""What every use of pyHanko here shares. Importing it is slow, so callers import this late."""

import asyncio
import logging
from collections.abc import Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import Any, TypeVar

from asn1crypto import x509 as asn1_x509
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from pyhanko_certvalidator import ValidationContext

T = TypeVar("T")

# It logs a traceback for every self-signed certificate; trust is judged and reported elsewhere.
for _name in ("pyhanko", "pyhanko_certvalidator"):
    logging.getLogger(_name).addHandler(logging.NullHandler())
    logging.getLogger(_name).propagate = False


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """On a thread of its own, since a notebook's thread already runs an event loop."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, work).result()


def as_asn1(certificates: Iterable[x509.Certificate]) -> list[Any]:
    return [asn1_x509.Certificate.load(each.public_bytes(Encoding.DER)) for each in certificates]


def offline(roots: Iterable[x509.Certificate], moment: datetime | None = None) -> ValidationContext:
    """Trusts only the given certificates, and fetches nothing."""
    return ValidationContext(trust_roots=as_asn1(roots), allow_fetching=False, moment=moment)
