"""Decrypting Initial packets (RFC 9001, section 5). Their keys come from a connection ID."""

import hmac
from functools import lru_cache

from forensic_ids.readers.protocols.quic.packets import VERSION_2, Initial

Q050 = int.from_bytes(b"Q050")
_DRAFT_22 = bytes.fromhex("7fbcdb0e7c66bbe9193a96cd21519ebd7a02644a")
_DRAFT_23 = bytes.fromhex("c3eef712c72ebb5a11a7d2432bb46365bef9f502")
_DRAFT_29 = bytes.fromhex("afbfec289993d24c9e9786f19c6111e04390a899")
_VERSION_1 = bytes.fromhex("38762cf7f55934b34d179ae6a4c80cadccbb7f0a")
SALTS: dict[int, tuple[bytes, ...]] = {
    1: (_VERSION_1,),
    VERSION_2[0]: (bytes.fromhex("0dede3def700a6db819381be6e269dcbf9bd2ed9"),),
    VERSION_2[1]: (bytes.fromhex("a707c203a59b47184a1d62ca570406ea7ae3e5d3"),),
    Q050: (bytes.fromhex("504574efd066fe2f9d945cfcdbd3a7f0d3b56b45"),),
    0xFF000016: (_DRAFT_22,),
    **dict.fromkeys(range(0xFF000017, 0xFF00001D), (_DRAFT_23,)),
    **dict.fromkeys(range(0xFF00001D, 0xFF000021), (_DRAFT_29,)),
    **dict.fromkeys(range(0xFF000021, 0xFF000023), (_VERSION_1,)),
    # Meta's mvfst. Only the right salt authenticates a packet, so each can be tried.
    **dict.fromkeys(range(0xFACEB000, 0xFACEB020), (_DRAFT_23, _VERSION_1, _DRAFT_29, _DRAFT_22)),
}
_SAMPLE_AT, _SAMPLE, _NONCE = 4, 16, 12


class _Keys:
    def __init__(self, salt: bytes, label: bytes, first_id: bytes, from_client: bool) -> None:
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives.ciphers import Cipher, aead, algorithms, modes

        secret = hmac.digest(salt, first_id, "sha256")
        secret = _expand(secret, b"client in" if from_client else b"server in", 32)
        masking = algorithms.AES(_expand(secret, label + b" hp", 16))
        self._mask = Cipher(masking, modes.ECB()).encryptor().update
        self._decrypt = aead.AESGCM(_expand(secret, label + b" key", 16)).decrypt
        self._iv = int.from_bytes(_expand(secret, label + b" iv", _NONCE))
        self._refusal = InvalidTag

    def open(self, packet: bytes, at: int, expected: int) -> tuple[int, bytes] | None:
        mask = self._mask(packet[at + _SAMPLE_AT : at + _SAMPLE_AT + _SAMPLE])
        first = packet[0] ^ mask[0] & 15
        size = (first & 3) + 1
        low = int.from_bytes(packet[at : at + size]) ^ int.from_bytes(mask[1 : 1 + size])
        header = first.to_bytes() + packet[1:at] + low.to_bytes(size)
        window = 1 << 8 * size
        number = low + max((expected - low + window // 2) // window, 0) * window
        nonce = (self._iv ^ number).to_bytes(_NONCE)
        try:
            return number, self._decrypt(nonce, packet[at + size :], header)
        except self._refusal:
            return None


_keys = lru_cache(256)(_Keys)


def decrypted(
    initial: Initial, first_id: bytes, from_client: bool, expected: int = 0
) -> tuple[int, bytes] | None:
    """The packet's number and payload, if the ID that the client first aimed at gives its keys.

    A packet holds only the low bits of its number, which is the nearest to `expected`.
    """
    if len(initial.packet) < initial.number_at + _SAMPLE_AT + _SAMPLE:
        return None
    label = b"quicv2" if initial.version in VERSION_2 else b"quic"
    for salt in SALTS.get(initial.version, ()):
        keys = _keys(salt, label, first_id, from_client)
        if opened := keys.open(initial.packet, initial.number_at, expected):
            return opened
    return None


def _expand(secret: bytes, label: bytes, size: int) -> bytes:
    """HKDF-Expand-Label of TLS 1.3, for at most one block."""
    info = b"\x00%c%ctls13 %b\x00\x01" % (size, len(label) + 6, label)
    return hmac.digest(secret, info, "sha256")[:size]
