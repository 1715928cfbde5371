"""Checking an RFC 3161 timestamp."""

import hashlib
from collections.abc import Sequence
from typing import Any

from asn1crypto import cms
from cryptography import x509
from pyhanko.sign.validation.generic_cms import validate_tst_signed_data
from pyhanko.sign.validation.status import TimestampSignatureStatus

from forensic_ids.audit import certificates
from forensic_ids.audit.results import Timestamp
from forensic_ids.errors import IntegrityError

_UNFIT = (
    "RFC 3161 (section 2.3) requires an authority's certificate to have a critical extended key "
    "usage of timestamping and nothing else, and this one has not."
)


def check_token(token: bytes, data: bytes, authorities: Sequence[x509.Certificate]) -> Timestamp:
    try:
        signed_data: Any = cms.ContentInfo.load(token, strict=True)["content"]
        moment = signed_data["encap_content_info"]["content"].parsed["gen_time"].native
        status = TimestampSignatureStatus(
            **certificates.wait_for(
                validate_tst_signed_data(
                    signed_data,
                    certificates.offline(authorities, moment),
                    lambda algorithm: hashlib.new(algorithm, data).digest(),
                )
            )
        )
    except Exception as error:  # malformed ASN.1 raises errors of many kinds
        raise IntegrityError(f"The timestamp is damaged: {error}") from error
    if not (status.intact and status.valid):
        raise IntegrityError("The timestamp is for something else, or has been changed.")
    signer = status.signing_cert
    unfit = None if _is_for_timestamps_alone(signer) else _UNFIT
    return Timestamp(moment, signer.subject.human_friendly, status.trusted and not unfit, unfit)


def _is_for_timestamps_alone(certificate: Any) -> bool:
    usage = certificate.extended_key_usage_value
    is_critical = "extended_key_usage" in certificate.critical_extensions
    return is_critical and usage.native == ["time_stamping"]
