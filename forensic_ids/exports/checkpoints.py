"""The signed head of the ledger, to keep outside the case."""

from pathlib import Path

import msgspec

from forensic_ids.custody.recorder import Recorder, check_destination, deliver
from forensic_ids.documents import to_json
from forensic_ids.ledger.heads import CHECKPOINT_TYPE, Head, checkpoint_of, head_of
from forensic_ids.ledger.signing import sign_document


def export_checkpoint(recorder: Recorder, path: Path, timestamp_url: str | None) -> Head:
    """No entry records this: the checkpoint would not cover that entry."""
    path, chain = check_destination(path), recorder.workspace.chain()
    envelope = sign_document(checkpoint_of(chain), CHECKPOINT_TYPE, recorder.signer)
    if timestamp_url:
        from forensic_ids.exports.timestamps import fetch_token

        token = fetch_token(timestamp_url, envelope.payload)
        envelope = msgspec.structs.replace(envelope, timestamp=token)
    deliver(to_json(envelope), path)
    return head_of(chain)
