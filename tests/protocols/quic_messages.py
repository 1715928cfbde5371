"""QUIC packets, protected as RFC 9001 describes."""

from cryptography.hazmat.primitives import hashes, hmac
from cryptography.hazmat.primitives.ciphers import Cipher, aead, algorithms, modes
from cryptography.hazmat.primitives.kdf.hkdf import HKDFExpand

from forensic_ids.readers.protocols.quic.protection import SALTS
from tests.protocols.tls_messages import numbers, sized

VERSION_2 = 0x6B3343CF
FIRST_ID, CLIENT_ID, SERVER_ID = b"first-id", b"client", b"serverid"


def varint(number):
    return (number | 1 << 31).to_bytes(4)


def crypto(data, offset=0, kind=6):
    return bytes([kind]) + varint(offset) + varint(len(data)) + data


def long_header(kind, version, target, source):
    first = 0xC0 | (kind + (version == VERSION_2)) % 4 << 4
    return bytes([first]) + version.to_bytes(4) + sized(1, target) + sized(1, source)


def expand(secret, label, size):
    info = numbers(size) + sized(1, b"tls13 " + label) + b"\x00"
    return HKDFExpand(hashes.SHA256(), size, info).derive(secret)


def initial(from_client, frames, version=1, first=FIRST_ID, target=None, own=CLIENT_ID, number=0):
    """`own` is the client's connection ID. The packet holds one byte of its number."""
    extract = hmac.HMAC(SALTS[version][-1 if version == 0xFACEB001 else 0], hashes.SHA256())
    extract.update(first)
    secret = expand(extract.finalize(), b"client in" if from_client else b"server in", 32)
    label = b"quicv2" if version == VERSION_2 else b"quic"
    ids = (target or first, own) if from_client else (own, SERVER_ID)
    frames = frames.ljust(1170 if from_client else 20, b"\x00")
    start = long_header(0, version, *ids) + b"\x00" + numbers(0x4000 | len(frames) + 17)
    nonce = (int.from_bytes(expand(secret, label + b" iv", 12)) ^ number).to_bytes(12)
    key = aead.AESGCM(expand(secret, label + b" key", 16))
    sealed = key.encrypt(nonce, frames, start + bytes([number & 255]))
    masking = Cipher(algorithms.AES(expand(secret, label + b" hp", 16)), modes.ECB())
    mask = masking.encryptor().update(sealed[3:19])
    return bytes([start[0] ^ mask[0] & 15]) + start[1:] + bytes([number & 255 ^ mask[1]]) + sealed
