"""What somebody with the files, and perhaps the key, can do to a case."""

import base64
import hashlib
import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

from forensic_ids.ledger import keys
from forensic_ids.ledger.entries import PAYLOAD_TYPE
from forensic_ids.ledger.signing import dsse_message


def sql(case, *statements):
    """Run statements, each a string or a string and its values, with the triggers gone."""
    with closing(sqlite3.connect(case / "ledger.sqlite")) as db, db:
        for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type='trigger'").fetchall():
            db.execute(f"DROP TRIGGER {name}")
        found = None
        for each in statements:
            found = (db.execute(each) if isinstance(each, str) else db.execute(*each)).fetchall()
        return found


def statements(case):
    with closing(sqlite3.connect(case / "ledger.sqlite")) as db:
        return [json.loads(text) for (text,) in db.execute("SELECT statement FROM entries")]


def own_signer():
    """Tests share the key folder, and an earlier one may have made another examiner's key."""
    stored = keys.stored_keys(Path(os.environ["FIDS_HOME"]))
    return keys.unlock(next(it for it in stored if it.identity.name == "Examiner"))


def rewrite(case, edited, signer=None):
    """Number, chain and sign the statements anew, as a key's holder can."""
    signer, previous, inserts = signer or own_signer(), None, []
    for seq, statement in enumerate(edited, 1):
        statement["predicate"] |= {"seq": seq, "previous": previous}
        text = json.dumps(statement, separators=(",", ":"), ensure_ascii=False)
        signature = base64.b64encode(signer.sign(dsse_message(PAYLOAD_TYPE, text.encode())))
        row = (seq, text, signer.fingerprint, signature.decode())
        inserts.append(("INSERT INTO entries VALUES (?, ?, ?, ?)", row))
        previous = hashlib.sha256(text.encode()).hexdigest()
    sql(case, "DELETE FROM entries", *inserts)


def cut(case, keep):
    """Remove the last entries and their files."""
    for statement in statements(case)[keep:]:
        for subject in statement["subject"]:
            if "output" in subject.get("annotations", {}):
                next(case.glob(subject["name"])).unlink()
    sql(case, f"DELETE FROM entries WHERE seq > {keep}")


def overwrite(path, content):
    path.chmod(0o644)
    path.write_bytes(content)


def flip(path, position=0, bit=0):
    content = bytearray(path.read_bytes())
    content[position % len(content)] ^= 1 << bit
    overwrite(path, content)


def invent(case, path, content):
    """Replace a recorded file, and sign a ledger that agrees with it."""
    old, new = (hashlib.sha256(each).hexdigest() for each in (path.read_bytes(), content))
    overwrite(path, content)
    rewrite(case, json.loads(json.dumps(statements(case)).replace(old, new)))


def forget_heads():
    """Be another machine, as far as the history of cases goes."""
    for path in Path(os.environ["FIDS_HOME"]).glob("heads/*"):
        path.unlink()


def snapshot(folder):
    return {
        path: (path.lstat().st_mtime_ns, path.read_bytes() if path.is_file() else None)
        for path in folder.rglob("*")
    }
