"""What Windows and macOS do to a case, as far as Linux can show it."""

import os
import shutil
import sqlite3
import sys
import types
import unicodedata
import zipfile
from contextlib import closing
from pathlib import PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forensic_ids import disk
from forensic_ids.custody import files, software
from forensic_ids.custody.names import portable, respelled
from forensic_ids.ledger.store import sqlite_uri
from tests.commands import fids, fids_json
from tests.record.building import write
from tests.record.forging import flip

NAME = "café conn.09:00:00-10:00:00.log"


@pytest.mark.parametrize(
    "spelling",
    [
        unicodedata.normalize("NFD", NAME),
        *(NAME.replace(":", other) for other in ("_", "\uf03a", "%3A", "")),
        NAME.encode().decode("cp437"),
        NAME.upper(),
    ],
)
def test_an_exhibit_whose_name_a_system_respelled(empty, tmp_path, spelling):
    fids("evidence", "add", write(tmp_path / NAME, "content"), "--case", empty)
    moved = (empty / "evidence/E001" / NAME).rename(empty / "evidence/E001" / spelling)
    assert "is here under the name" in fids_json("verify", empty)["remarks"][0]
    fids("export", "bundle", "-o", tmp_path / "b.zip", "--case", empty)
    with zipfile.ZipFile(tmp_path / "b.zip") as bundle:
        assert "b/data/evidence/E001/café conn.09_00_00-10_00_00.log" in bundle.namelist()
    fids("verify", tmp_path / "b.zip")
    second = shutil.copy(moved, moved.with_name(NAME.replace(":", "+")))
    assert "Unrecorded" in fids("verify", empty, exits=1).output
    second.unlink()
    flip(moved)
    assert "Changed" in fids("verify", empty, exits=1).output


@given(st.text(min_size=1))
def test_a_portable_name_suits_windows_and_is_found_again(name):
    kept = portable(name)
    assert not set(kept) & set('<>:"/\\|?*') and kept.isprintable() and kept == kept.rstrip(". ")
    assert respelled(name, [kept]) == [kept]


def test_a_unc_path_gives_a_uri_that_sqlite_takes(empty):
    assert sqlite_uri(PureWindowsPath(r"\\server\share\a b")) == "file:////server/share/a%20b"
    assert sqlite_uri(PureWindowsPath(r"C:\case")) == "file:///C:/case"
    as_unc = PureWindowsPath(f"/{empty}/ledger.sqlite")  # Linux reads //tmp as /tmp
    with closing(sqlite3.connect(f"{sqlite_uri(as_unc)}?mode=ro", uri=True)) as db:
        assert db.execute("SELECT count(*) FROM entries").fetchone() == (1,)


def test_no_file_is_read_only_when_it_is_flushed(empty, tmp_path, monkeypatch):
    modes = []
    monkeypatch.setattr(files, "flush", lambda handle: modes.append(os.fstat(handle).st_mode))
    for _ in range(2):  # the second time restores the copy
        fids("evidence", "add", write(tmp_path / "a", "a"), "--case", empty)
        assert (empty / "evidence/E001/a").stat().st_mode & 0o222 == 0
        (empty / "evidence/E001/a").unlink()
    assert modes and all(mode & 0o200 for mode in modes)


def test_macos_is_asked_for_a_full_flush(monkeypatch):
    asked = []
    fcntl = types.SimpleNamespace(F_FULLFSYNC=51, fcntl=lambda *request: asked.append(request))
    monkeypatch.setattr(disk, "sys", types.SimpleNamespace(platform="darwin"))
    monkeypatch.setitem(sys.modules, "fcntl", fcntl)
    disk.flush(7)
    assert asked == [(7, 51)]


def test_the_source_digest_follows_content_and_not_line_ends_or_litter(tmp_path, monkeypatch):
    monkeypatch.setattr(software, "OWN_FOLDERS", {"": tmp_path})
    digest = software.source_digest.__wrapped__
    write(tmp_path / "a.py", "x = 1\n")
    first = digest()
    (tmp_path / "a.py").write_bytes(b"x = 1\r\n")
    for litter in ("__pycache__/a.pyc", ".DS_Store", "Thumbs.db"):
        write(tmp_path / litter, "x")
    assert digest() == first
    write(tmp_path / "a.py", "x = 2\n")
    assert digest() != first


def test_the_xgboost_that_is_recorded_is_the_one_that_loads(tmp_path, monkeypatch):
    import xgboost

    write(tmp_path / "xgboost-9.9.dist-info/METADATA", "Name: xgboost\nVersion: 9.9\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert software.installed.__wrapped__("xgboost") == xgboost.__version__
