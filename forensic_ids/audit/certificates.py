"""Certificate paths, by pyhanko-certvalidator. It is slow to import, so import this late."""

import asyncio
import logging
from collections.abc import Coroutine, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import Any, TypeVar

from asn1crypto import x509 as asn1_x509
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from pyhanko_certvalidator import CertificateValidator, ValidationContext
from pyhanko_certvalidator.authority import CertTrustAnchor
from pyhanko_certvalidator.errors import PathError, ValidationError

T = TypeVar("T")

_SIGNING = {"digital_signature", "non_repudiation"}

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
    """Trusts only the given certificates, within their own constraints, and fetches nothing."""
    anchors = [CertTrustAnchor(it, derive_default_quals_from_cert=True) for it in as_asn1(roots)]
    return ValidationContext(trust_roots=anchors, allow_fetching=False, moment=moment)


def has_path(
    chain: Sequence[x509.Certificate], roots: Sequence[x509.Certificate], moment: datetime
) -> bool:
    """Whether the first certificate is valid for signing under one of the roots, by RFC 5280."""
    try:
        own, *issuers = as_asn1(chain)
        if own.key_usage_value and not _SIGNING & own.key_usage_value.native:
            return False
        # The validator takes any root for an authority, but a trusted examiner is none.
        context = offline(filter(_is_authority, roots), moment)
        wait_for(CertificateValidator(own, issuers, context).async_validate_path())
    except (PathError, ValidationError, ValueError, TypeError):
        return False
    return True


def _is_authority(certificate: x509.Certificate) -> bool:
    [root] = as_asn1([certificate])
    usage = root.key_usage_value
    return bool(root.ca) and (not usage or "key_cert_sign" in usage.native)
