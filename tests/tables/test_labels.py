"""Benign is benign, a class has one name, and nothing becomes an attack in silence."""

import pytest

from forensic_ids.flows.summary import LabelCount
from tests.tables.samples import table


def labelled(**columns):
    rows = zip(*columns.values(), strict=True)
    return table([{"size": 1.5} | dict(zip(columns, row, strict=True)) for row in rows])


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("benign", ["BENIGN", " Benign ", "normal.", "Normal", "0", "0.0", "BenignTraffic"]),
        (
            None,
            [
                "",
                "-",
                "NeedManualLabel",
                "No Label",
                "Background",
                "flow=Background-UDP",
                "BENI",
                "<b>Benign",
            ],
        ),
        ("Web Attack - XSS", ["Web Attack � XSS", "Web Attack ï¿½ XSS", "web attack – xss"]),
        ("Backdoor", ["Backdoor", " Backdoors", "BACKDOOR"]),
        ("DoS Hulk", ["DoS Hulk", "DoS attacks-Hulk", "DoS Hulk - Attempted"]),
        ("DNS Tunnel", ["dns_tunnel", "DNS-Tunnel"]),
        ("Attack", ["1", "Malicious", "anomaly"]),
    ],
)
def test_spellings(read, name, spellings):
    assert read(labelled(Label=[*spellings, "benign"]))["label"] == [name] * len(spellings) + [
        "benign"
    ]


def test_the_most_specific_column_names_the_class(read):
    found = read(labelled(attack_cat=["Normal", "Worms", "", "", "DoS"], label=[0, 1, 0, 1, 0]))
    assert found["label"] == ["benign", "Worms", "benign", "Attack", None]
    assert found.summary.label_column == "attack_cat" and list(found.keys) == ["size"]
    assert found.says("one label column calls benign and another an attack (1)")


@pytest.mark.parametrize("labels", [["Non-Tor", "Tor"], ["-1", "1"], ["1", "2"]])
def test_labels_that_show_no_benign_class_are_not_attacks(read, labels):
    found = read(labelled(Label=labels))
    assert found["label"] == [None, None] and found.says("--benign-label")
    first, second = read(labelled(Label=labels), benign_labels=(labels[0],))["label"]
    assert first == "benign" and second not in (None, "benign")


def test_an_unknown_benign_name_beside_known_attacks_is_no_attack(read):
    assert read(labelled(Label=["office", "DDoS"]))["label"] == [None, "DDoS"]


def test_a_benign_label_late_in_the_file_counts_for_all_of_it(read):
    assert read(labelled(Label=["Zorg"] * 2500 + ["Normal"]))["label"][0] == "Zorg"


def test_one_can_be_stated_to_be_benign(read):
    assert read(labelled(Label=[1, 0]), benign_labels=("1",))["label"] == ["benign", "Attack"]


def test_the_label_map_has_the_last_word(read):
    stated = {"Bot - Attempted": "benign", "odd": "", "ddos": "Flood"}
    found = read(labelled(Label=["Bot - Attempted", "Bot", "odd", "DDoS"]), label_map=stated)
    assert found["label"] == ["benign", "Bot", None, "Flood"]
    assert found.summary.labels[0] == LabelCount("Bot", "Bot", 1)


def test_a_column_of_codes_called_type_is_a_feature(read):
    found = read(labelled(type=[0, 1], Label=["DDoS", "BENIGN"]))
    assert found["label"] == ["DDoS", "benign"] and "type" in found.keys


def test_a_misspelt_label_column_is_named(read):
    assert "'Lable'" in read(labelled(Label=["a"]), label_column="Lable").summary.declined
