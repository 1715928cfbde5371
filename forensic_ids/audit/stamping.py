"""Adding a timestamp to a checkpoint or a PDF report. Neither's signature changes."""

from pathlib import Path

import msgspec

from forensic_ids.audit import pdf, timestamps
from forensic_ids.audit.signatures import open_signed
from forensic_ids.documents import read_json, to_json
from forensic_ids.errors import UsageError
from forensic_ids.ledger.signing import Envelope


def stamp(path: Path, url: str | None, reply: Path | None) -> bytes:
    """The file with its timestamp; or, with no address and no reply, the request for one."""
    signed = open_signed(path)
    if signed.form == "html":
        raise UsageError("An HTML report carries no timestamp. Give the PDF, or a checkpoint.")
    if signed.timestamp:
        raise UsageError(f"{path} has a timestamp already.")
    if reply:
        if not reply.is_file() or reply.stat().st_size > timestamps.LARGEST_REPLY:
            raise UsageError(f"{reply} is no timestamp reply: that is a file of at most 1 MB.")
        token = timestamps.token_in(reply.read_bytes(), signed.stamped_data)
    elif url:
        token = timestamps.fetch_token(url, signed.stamped_data)
    else:
        return timestamps.request_for(signed.stamped_data)
    if signed.form == "pdf":
        return pdf.with_timestamp(pdf.open_pdf(path.read_bytes()), token)
    return to_json(msgspec.structs.replace(read_json(path, Envelope), timestamp=token))
