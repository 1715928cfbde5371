"""Making a case folder."""

import json
import secrets
import shutil
from datetime import UTC, datetime
from pathlib import Path

from forensic_ids.custody import files
from forensic_ids.custody.names import as_text
from forensic_ids.custody.recorder import sign_row
from forensic_ids.custody.software import own_versions
from forensic_ids.custody.workspace import LOCK, WORK, is_case
from forensic_ids.errors import UsageError
from forensic_ids.ledger import home, keys, store
from forensic_ids.ledger.chain import follow
from forensic_ids.ledger.entries import (
    FORMAT,
    RECORD_FOLDERS,
    Action,
    Predicate,
    RecordedFile,
    Statement,
    describe,
)
from forensic_ids.ledger.heads import to_remember
from forensic_ids.ledger.signing import Signer
from forensic_ids.resources import CASE_TEMPLATE

_LONGEST_ID = 200
_DRAFT = f"{WORK}/new-case"


def create_case(
    folder: Path, case_id: str | None, examiner: str | None, key_home: Path | None, rule_tables: str
) -> None:
    """The case is built aside, and its ledger moves in last: until then it is no case."""
    root = folder.resolve()
    case_id = root.name if case_id is None else case_id
    if not (case_id.strip() and case_id.isprintable() and len(case_id) <= _LONGEST_ID):
        raise UsageError(f"Give --id as printable text of 1 to {_LONGEST_ID} characters.")
    _check_free(root)
    key_home = key_home or home.user_home()
    if key_home.resolve().is_relative_to(root):
        raise UsageError(f"The keys in {key_home} would be inside the case. Choose another folder.")
    signer = keys.signer_for(key_home, examiner, protect=key_home != home.demo_home())
    (root / WORK).mkdir(parents=True, exist_ok=True)
    with files.locked(root / LOCK):
        _check_free(root)
        draft = root / _DRAFT
        draft.mkdir(exist_ok=True)
        for path in draft.iterdir():
            files.remove(path)
        _copy_template(root, case_id, rule_tables)
        row = sign_row(_first_statement(case_id, signer), signer)
        store.append(draft / store.LEDGER, [row])
        files.move(draft / store.LEDGER, root / store.LEDGER)
        files.sync_all([root], root.parent)
        for name in RECORD_FOLDERS:
            (root / name).mkdir(exist_ok=True)
        files.remove(draft)
        home.remember_head(to_remember(follow([row]), as_text(root)))


def _check_free(root: Path) -> None:
    if is_case(root):
        raise UsageError(f"{root} is a case already, and fids overwrites nothing.")
    if outer := next(filter(is_case, root.parents), None):
        raise UsageError(f"{root} is inside the case {outer}. Choose a folder outside it.")
    if not root.exists():
        return
    own = {WORK}
    if (root / _DRAFT).is_dir():  # an earlier try was interrupted
        own |= {path.name for path in CASE_TEMPLATE.iterdir()}
    if not root.is_dir() or any(path.name not in own for path in root.iterdir()):
        raise UsageError(f"{root} exists and is not an empty folder. Name a new or empty one.")


def _copy_template(root: Path, case_id: str, rule_tables: str) -> None:
    for source, _ in files.walk(CASE_TEMPLATE):
        target = root / source.relative_to(CASE_TEMPLATE)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
    settings = root / "case.toml"
    line = f"id = {json.dumps(case_id, ensure_ascii=False)}"  # printable JSON text is TOML too
    text = settings.read_text("utf-8").replace("# {the table of each rule}", rule_tables, 1)
    settings.write_text(text.replace('id = "{id}"', line, 1), "utf-8")
    files.sync(settings)


def _first_statement(case_id: str, signer: Signer) -> Statement:
    return Statement(
        subject=[describe(RecordedFile("key", signer.fingerprint))],
        predicate=Predicate(
            format=FORMAT,
            case=secrets.token_hex(16),
            seq=1,
            previous=None,
            time=datetime.now(UTC),
            examiner=signer.name,
            action=Action.INIT,
            inputs=[],
            parameters={"id": case_id, "certificates": signer.encoded, "content_by_default": True},
            versions=own_versions(),
        ),
    )
