"""RFC 3161 timestamps: asking for one, and checking it."""

import hashlib
import http.client
import urllib.request
from collections.abc import Sequence
from typing import Any

from asn1crypto import cms, core, tsp
from cryptography import x509
from pyhanko.sign.validation.generic_cms import validate_tst_signed_data
from pyhanko.sign.validation.status import TimestampSignatureStatus

from forensic_ids.audit import certificates
from forensic_ids.audit.results import Timestamp
from forensic_ids.errors import IntegrityError, NotPossibleError, UsageError

LARGEST_REPLY = 2**20
_PATIENCE = 30  # seconds
_UNFIT = (
    "RFC 3161 (section 2.3) requires an authority's certificate to have a critical extended key "
    "usage of timestamping and nothing else, and this one has not."
)


class _Reply(core.Sequence):  # type: ignore[misc]
    """asn1crypto's own demands a token, which a refusal does not have."""

    _fields = [  # noqa: RUF012
        ("status", tsp.PKIStatusInfo),
        ("token", cms.ContentInfo, {"optional": True}),
    ]


def request_for(data: bytes) -> bytes:
    """A query, as `openssl ts` reads it. Only a hash of the data is in it."""
    imprint = {
        "hash_algorithm": {"algorithm": "sha256"},
        "hashed_message": hashlib.sha256(data).digest(),
    }
    query = tsp.TimeStampReq({"version": 1, "message_imprint": imprint, "cert_req": True})
    return bytes(query.dump())


def fetch_token(url: str, data: bytes) -> bytes:
    if not url.lower().startswith(("http://", "https://")):
        raise UsageError(f"{url} is no address of a timestamp authority: give an http(s) URL.")
    opener = urllib.request.OpenerDirector()  # with no handler for redirects: only `url` is asked
    for handler in ("ProxyHandler", "HTTPHandler", "HTTPSHandler"):
        opener.add_handler(getattr(urllib.request, handler)())
    try:
        query = urllib.request.Request(
            url, request_for(data), {"Content-Type": "application/timestamp-query"}
        )
        with opener.open(query, timeout=_PATIENCE) as response:
            if response.status != http.HTTPStatus.OK:
                raise OSError(f"it answered with status {response.status}")
            reply = response.read(LARGEST_REPLY)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise NotPossibleError(
            f"No timestamp came from {url}: {error}. Try again, or use request and reply files "
            "with `fids timestamp`."
        ) from error
    return token_in(reply, data)


def token_in(reply: bytes, data: bytes) -> bytes:
    """The reply's token, once it is known to be a sound one for the data."""
    try:
        parsed = _Reply.load(reply, strict=True)
        status = parsed["status"].native
        token = bytes(parsed["token"].dump())
    except (ValueError, TypeError) as error:
        raise UsageError("That is no RFC 3161 reply, as `openssl ts -reply` writes.") from error
    if status["status"] not in ("granted", "granted_with_mods"):
        reason = " ".join(status["status_string"] or [status["status"]])
        raise NotPossibleError(f"The timestamp authority refused: {reason}")
    if unfit := check_token(token, data, ()).unfit:
        raise NotPossibleError(
            f"That timestamp would not be trusted. {unfit} Ask another authority."
        )
    return token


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
