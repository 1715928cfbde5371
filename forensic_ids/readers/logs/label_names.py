"""What the text of a label means, whichever file it comes from."""

import re
from dataclasses import dataclass
from typing import Literal
from unicodedata import normalize

from forensic_ids.flows.table import BENIGN

ATTACK = "Attack"
"""The class of a flow that is labelled as an attack and no more."""

Kind = Literal["benign", "attack", "unlabelled", "unknown"]

_BENIGN = r"(benign|normal|legit(imate)?|clean|non?(attack|malicious)|notmalicious)(traffic|flow)?"
_UNLABELLED = r"|needmanuallabel|nolabel|unlabell?ed|unknown|background|na|nan|null|none|empty"
_ANY_ATTACK = r"attack|malicious|anomal(y|ous)|abnormal|intrusion|true|yes"
_ATTACK_WORDS = (
    r"attack|malicious|malware|d?dos|flood|scan|sweep|probe|recon|brute|patator|password|botnet|"
    r"mirai|gafgyt|okiru|torii|exploit|inject|xss|backdoor|ransom|trojan|worm|shellcode|fuzz|"
    r"spoof|mitm|infiltr|exfiltr|theft|heartbleed|slowloris|keylog|phish|neptune|smurf|rootkit"
)
_FURTHER_WORDS = r"port|host|web|force|ning|ing|ion|ation|naissance|ware|false"
_DAMAGED_DASH = "ï¿½|â€[“”]|Ã¯Â¿Â½"
_CAPITALS = "DoS DDoS C&C MITM XSS SQL LOIC HOIC TCP UDP HTTP ICMP DNS SSH FTP SYN ARP OS"
_ACRONYMS = {word.lower(): word for word in _CAPITALS.split()}

# The usual name of a class, then its other spellings.
_CLASSES = """
Analysis
Back
Backdoor: Backdoors
Bot: Botnet
Buffer Overflow
C&C-FileDownload
C&C-HeartBeat
C&C-Mirai
C&C-Torii
DDoS HOIC: DDOS attack-HOIC
DDoS LOIC-HTTP: DDoS attacks-LOIC-HTTP
DDoS LOIC-UDP: DDOS attack-LOIC-UDP
DoS GoldenEye: DoS attacks-GoldenEye
DoS Hulk: DoS attacks-Hulk
DoS Slowhttptest: DoS attacks-SlowHTTPTest
DoS slowloris: DoS attacks-Slowloris
Exploits: Exploit
FileDownload
FTP-BruteForce
FTP-Patator
Fuzzers: Fuzzer
Generic
Guess Passwd
Infiltration: Infilteration
Infiltration - PortScan
Land
Nmap
PartOfAHorizontalPortScan
Pod
PortScan
Satan
SSH-BruteForce
SSH-Patator
Teardrop
Warezclient
Warezmaster
Web Attack - Brute Force: Brute Force -Web
Web Attack - SQL Injection: SQL Injection
Web Attack - XSS: Brute Force -XSS
Worms: Worm
"""


@dataclass(frozen=True)
class Meaning:
    kind: Kind
    name: str | None


def _repaired(text: str) -> str:
    return normalize("NFKC", re.sub(_DAMAGED_DASH, " ", normalize("NFC", text))).lower()


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", _repaired(text))


_USUAL = {
    _letters(spelling): line.partition(":")[0]
    for line in _CLASSES.strip().splitlines()
    for spelling in line.split(":")
}


def is_common_name(written: str) -> bool:
    """Whether a label is made of the field's own words alone, and so names nobody."""
    plain = _plain(written)
    words = "|".join(
        [_BENIGN, _ANY_ATTACK, _ATTACK_WORDS, *map(_letters, _ACRONYMS), _FURTHER_WORDS]
    )
    return plain in _USUAL or bool(
        re.fullmatch(rf"(?:{words})++|{_UNLABELLED}|(class)?\d\d?", plain)
    )


def same_label(one: str, other: str) -> bool:
    return _plain(one) == _plain(other)


def _plain(written: str) -> str:
    """Without case, spacing or punctuation, but a number keeps its sign."""
    number = re.fullmatch(r"\+?(-?\d{1,9})([.,]0*)?", written.strip())
    return str(int(number[1])) if number else _letters(written)


def meaning_of(written: str) -> Meaning:
    """An unknown text gets the name that it would have as a class of attack."""
    if written.lower().startswith("flow="):
        return _ctu_meaning(written.lower())
    written = re.sub(r"(?i)(?<=\w)[\W_]+attempted\W*$", "", written)
    plain = _plain(written)
    if re.fullmatch(_UNLABELLED, plain):
        return Meaning("unlabelled", None)
    if plain in ("0", "false", "no") or re.fullmatch(_BENIGN, plain):
        return Meaning("benign", BENIGN)
    if any(word.startswith(plain) for word in ("benign", "normal")):  # the file was cut here
        return Meaning("unlabelled", None)
    if plain == "1" or re.fullmatch(_ANY_ATTACK, plain):
        return Meaning("attack", ATTACK)
    if re.fullmatch(r"-?\d+", plain):
        return Meaning("unknown", f"Class {plain}")
    if plain in _USUAL:
        return Meaning("attack", _USUAL[plain])
    words = re.findall(r"(?:[^\W_]|&)+", _repaired(written))
    if words[0] in ("benign", "normal"):
        return Meaning("benign", BENIGN)
    name = " ".join(_ACRONYMS.get(word, word.capitalize()) for word in words)
    known = "c&c" in words or re.search(_ATTACK_WORDS, plain)
    if "benign" in plain or (known and words[0] in ("no", "non", "not")):
        return Meaning("unlabelled", None)
    return Meaning("attack" if known else "unknown", name)


def _ctu_meaning(written: str) -> Meaning:
    """In the CTU captures only flows *from* a known host are labelled."""
    if written.startswith("flow=from-botnet"):
        return Meaning("attack", "Bot")
    if written.startswith(("flow=from-normal", "flow=normal")):
        return Meaning("benign", BENIGN)
    return Meaning("unlabelled", None)
