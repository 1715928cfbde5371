"""Getting an RFC 3161 timestamp for a checkpoint or a PDF report. No signature changes."""

import hashlib
import http.client
import urllib.request
from pathlib import Path

import msgspec
from asn1crypto import cms, core, tsp

from forensic_ids.audit import pdf
from forensic_ids.audit.signatures import open_signed
from forensic_ids.audit.timestamps import check_token
from forensic_ids.custody.recorder import check_destination, deliver
from forensic_ids.documents import read_json, to_json
from forensic_ids.errors import NotPossibleError, UsageError
from forensic_ids.ledger.signing import Envelope

LARGEST_REPLY = 2**20
_PATIENCE = 30  # seconds


class _Reply(core.Sequence):  # type: ignore[misc]
    """asn1crypto's own demands a token, which a refusal does not have."""

    _fields = [  # noqa: RUF012
        ("status", tsp.PKIStatusInfo),
        ("token", cms.ContentInfo, {"optional": True}),
    ]


def write_stamped(path: Path, output: Path, url: str | None, reply: Path | None) -> Path:
    if url and reply:
        raise UsageError("Give the authority's address or its reply, not both.")
    destination = check_destination(output)
    deliver(_stamped(path, url, reply), destination)
    return destination


def _stamped(path: Path, url: str | None, reply: Path | None) -> bytes:
    """The file with its timestamp; or, with no address and no reply, the request for one."""
    signed = open_signed(path)
    if signed.form == "html":
        raise UsageError("An HTML report carries no timestamp. Give the PDF, or a checkpoint.")
    if signed.timestamp:
        raise UsageError(f"{path} has a timestamp already.")
    if reply:
        if not reply.is_file() or reply.stat().st_size > LARGEST_REPLY:
            raise UsageError(f"{reply} is not a timestamp reply, which is a file of at most 1 MB.")
        token = token_in(reply.read_bytes(), signed.stamped_data)
    elif url:
        token = fetch_token(url, signed.stamped_data)
    else:
        return request_for(signed.stamped_data)
    if signed.form == "pdf":
        return pdf.with_timestamp(pdf.open_pdf(path.read_bytes()), token)
    return to_json(msgspec.structs.replace(read_json(path, Envelope), timestamp=token))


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
        raise UsageError(f"{url} is not the http(s) URL of a timestamp authority.")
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
        raise UsageError(
            "That is not an RFC 3161 reply, such as `openssl ts -reply` writes."
        ) from error
    if status["status"] not in ("granted", "granted_with_mods"):
        reason = " ".join(status["status_string"] or [status["status"]])
        raise NotPossibleError(f"The timestamp authority refused: {reason}")
    if unfit := check_token(token, data, ()).unfit:
        raise NotPossibleError(
            f"That timestamp would not be trusted. {unfit} Ask another authority."
        )
    return token
