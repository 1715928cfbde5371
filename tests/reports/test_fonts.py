"""A PDF on a machine that has no font at all."""

import json
import os
import subprocess
import sys

import pytest

from tests.commands import fids, fids_json, new_case
from tests.reports.reading import scan_log, text_of
from tests.tools import need_pango


@pytest.mark.slow
def test_characters_with_no_font_are_spelled_out_and_the_report_replays_anywhere(tmp_path):
    need_pango()
    case = new_case(tmp_path / "case", scan_log(tmp_path / "证据.log"))
    fids("analyze", "--case", case)
    fids("review", "F001", "--confirm", "--note", "Улика \N{FOX FACE}", "--case", case)
    (tmp_path / "fonts.conf").write_text(
        f"<fontconfig><cachedir>{tmp_path}</cachedir></fontconfig>"
    )
    done = subprocess.run(
        [sys.executable, "-m", "forensic_ids", "report", "--json", "--case", case],
        env=os.environ | {"FONTCONFIG_FILE": str(tmp_path / "fonts.conf")},
        capture_output=True,
        check=True,
    )
    made = json.loads(done.stdout)
    assert set(made["spelled_out"]) == set("证据\N{FOX FACE}")
    for text in ("[U+8BC1][U+636E].log", "Улика [U+1F98A]", "no font could print"):
        assert text in text_of(made["pdf"])
    assert "证据.log" in text_of(made["html"])
    assert fids_json("verify", case, "--replay")["reproduced"]
