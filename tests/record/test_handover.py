import base64
import hashlib
import json
import shutil
import zipfile

import bagit
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, utils
from securesystemslib.dsse import Envelope
from securesystemslib.signer import SSlibKey

from forensic_ids.ledger.signing import Identity, dsse_message
from tests.commands import fids, fids_json
from tests.record import forging
from tests.record.building import ADDRESSES, write


def export(case, kind, name, *options, exits=0):
    path = case.parent / name
    fids("export", kind, "-o", path, *options, "--case", case, exits=exits)
    return path


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repack(path, contents):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)


@pytest.mark.parametrize("options", [[], ["--withhold-evidence"]])
def test_a_bundle_is_a_bag_that_verifies_as_a_snapshot(case, tmp_path, options):
    for name in ("100%0A\n", "é 日本"):
        fids("evidence", "add", write(tmp_path / "in" / name, name), "--case", case)
    bundle = export(case, "bundle", "b.zip", *options)
    fids("case", "note", "later work", "--case", case)
    result = fids_json("verify", bundle, "--trust", forging.own_signer().fingerprint)
    assert (result["kind"], result["entries"], result["complete"]) == ("bundle", 8, None)
    shutil.unpack_archive(bundle, tmp_path / "out")
    bagit.Bag(str(tmp_path / "out/b")).validate()
    fids("verify", tmp_path / "out/b")
    fids("verify", case, "--checkpoint", tmp_path / "out/b/checkpoint.json")


def test_a_withholding_bundle_holds_no_address(case):
    whole, withholding = (
        export(case, "bundle", "a.zip"),
        export(case, "bundle", "b.zip", "--withhold-evidence"),
    )
    for address in ADDRESSES:
        assert address in repr(members(whole))
        assert address not in repr(members(withholding))
    held = [name for name in members(withholding) if "/data/" in name]
    assert [name.rpartition("/")[2] for name in held] == ["ledger.sqlite", *["count.json"] * 2]
    assert "evidence/E001/*" in fids_json("verify", withholding)["withheld"]


def test_a_bundle_of_a_cut_ledger_is_not_called_complete(case, tmp_path):
    fids("case", "checkpoint", "-o", tmp_path / "kept.json", "--case", case)
    forging.cut(case, keep=4)
    forging.forget_heads()
    bundle = export(case, "bundle", "b.zip")
    result = fids_json("verify", bundle)
    assert result["complete"] is None
    assert "cut from its end" in result["verdict"]
    fids("verify", bundle, "--checkpoint", tmp_path / "kept.json", exits=1)


def test_a_bundle_verifies_with_the_litter_of_other_systems(case, tmp_path):
    bundle = export(case, "bundle", "b.zip")
    litter = [
        ".DS_Store",
        "b/.DS_Store",
        "b/._data",
        "b/data/Thumbs.db",
        "b/data/reports/.DS_Store",
    ]
    litter += ["__MACOSX/._b", "__MACOSX/b/data/._reports", "b/bagit.txt:Zone.Identifier"]
    contents = members(bundle) | dict.fromkeys(litter, b"x")
    for separator in "/\\":
        repack(bundle, {name.replace("/", separator): it for name, it in contents.items()})
        assert {".DS_Store", "data/Thumbs.db"} <= set(fids_json("verify", bundle)["not_in_record"])
    for hidden in ("__MACOSX/report.html", "b/__MACOSX/report.html"):
        repack(bundle, contents | {hidden: b"x"})
        fids("verify", bundle, exits=1)


def test_any_change_to_a_bundle_is_caught(case):
    bundle = export(case, "bundle", "b.zip")
    sound = members(bundle)
    changed = [sound | {name: b"x" + content} for name, content in sound.items()]
    changed += [{k: v for k, v in sound.items() if k != name} for name in sound]
    changed += [sound | {name: b"x"} for name in ("b/x", "b/data/x", "b/data/reports/x", "x")]
    for contents in changed:
        repack(bundle, contents)
        fids("verify", bundle, exits=1)
    repack(bundle, sound)
    fids("verify", bundle)
    bundle.write_bytes(bundle.read_bytes()[:-100])
    fids("verify", bundle, exits=1)


def test_a_bundle_with_an_earlier_ledger_or_against_a_later_checkpoint(case, tmp_path):
    earlier = export(case, "bundle", "earlier.zip", "--withhold-evidence")
    bundle = export(case, "bundle", "b.zip", "--withhold-evidence")
    fids("case", "checkpoint", "-o", tmp_path / "after.json", "--case", case)
    assert fids_json("verify", bundle, "--checkpoint", tmp_path / "after.json")["complete"]
    fids("case", "note", "Later work", "--case", case)
    export(case, "ledger", "ledger.jsonl")
    fids("case", "checkpoint", "-o", tmp_path / "later.json", "--case", case)
    fids("verify", bundle, "--checkpoint", tmp_path / "later.json", exits=1)
    swapped = {"b/data/ledger.sqlite": members(earlier)["earlier/data/ledger.sqlite"]}
    repack(bundle, members(bundle) | swapped)
    assert fids_json("verify", bundle, exits=1)["complete"] is False


def test_a_zip_writes_nothing_outside_its_scratch_folder(case, tmp_path):
    bundle = export(case, "bundle", "b.zip")
    for name in (f"{tmp_path}/escaped", f"b/{'../' * 12}{tmp_path}/escaped"):
        repack(tmp_path / "bad.zip", members(bundle) | {name: b"x"})
        assert "outside its own folder" in fids("verify", tmp_path / "bad.zip", exits=1).output
    assert not (tmp_path / "escaped").exists()


def test_a_case_verifies_after_it_is_zipped_or_moved(case, tmp_path):
    fids("verify", shutil.make_archive(tmp_path / "plain", "zip", tmp_path, "case"))
    fids("verify", case.rename(tmp_path / "moved"))


def test_an_export_is_recorded_and_goes_neither_into_the_record_nor_over_a_file(case, tmp_path):
    path = export(case, "ledger", "ledger.jsonl")
    recorded = forging.statements(case)[-1]["predicate"]["parameters"]
    assert recorded["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
    (tmp_path / "link").symlink_to(case / "reports")
    (tmp_path / "dangling").symlink_to(case / "reports/y")
    before = forging.snapshot(case / "reports"), path.read_bytes()
    for name in ("ledger.jsonl", "link/x", "dangling", "case/ledger.sqlite-journal", "nowhere/x"):
        export(case, "ledger", name, exits=2)
    assert (forging.snapshot(case / "reports"), path.read_bytes()) == before
    assert len(forging.statements(case)) == 7


def test_securesystemslib_verifies_the_envelopes(case):
    signer = forging.own_signer()
    key = SSlibKey.from_crypto(signer.public_key, keyid=signer.fingerprint)
    lines = export(case, "ledger", "ledger.jsonl").read_text().splitlines()
    assert len(lines) == 6
    for line in lines:
        envelope = Envelope.from_dict(json.loads(line))
        envelope.verify([key], 1)
        statement = json.loads(envelope.payload)
        assert statement["_type"] == "https://in-toto.io/Statement/v1"
        assert statement["subject"]


def test_the_example_of_the_dsse_specification(shared):
    example = json.loads((shared / "vectors/dsse/hello-world.json").read_text())
    envelope = example["envelope"]
    message = dsse_message(envelope["payloadType"], base64.b64decode(envelope["payload"]))
    raw = base64.b64decode(envelope["signatures"][0]["sig"])
    signature = utils.encode_dss_signature(int.from_bytes(raw[:32]), int.from_bytes(raw[32:]))
    point = int(example["public_x"]), int(example["public_y"]), ec.SECP256R1()
    signer = Identity((), ec.EllipticCurvePublicNumbers(*point).public_key(), "", "")
    assert signer.signed(message, signature)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.slow
def test_case_validate_accepts_the_graph(case):
    from case_utils.case_validate import validate

    fids("evidence", "transfer", "E001", "--to", "Archive", "--case", case)
    path = export(case, "case-uco", "case.jsonld")
    result = validate(str(path))
    assert result.conforms, result.text
    assert not result.undefined_concepts
    graph = json.loads(path.read_text())["@graph"]
    assert sum(node["@type"].endswith("InvestigativeAction") for node in graph) == 7
    assert hashlib.sha256((case / "evidence/E001/flows.csv").read_bytes()).hexdigest() in str(graph)
