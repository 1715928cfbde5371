"""The names of versions, cipher suites and alerts. One that has none is given by its number."""

from functools import cache

TLS_1_3 = 0x0304
_VERSIONS = {
    0x0002: "SSL 2.0",
    0x0300: "SSL 3.0",
    0x0301: "TLS 1.0",
    0x0302: "TLS 1.1",
    0x0303: "TLS 1.2",
    TLS_1_3: "TLS 1.3",
    0xFEFF: "DTLS 1.0",
    0xFEFD: "DTLS 1.2",
    0xFEFC: "DTLS 1.3",
}
_DRAFTS = {0x7F: "draft", 0xFB: "Facebook draft"}
_ALERTS = {
    0: "close_notify",
    10: "unexpected_message",
    20: "bad_record_mac",
    21: "decryption_failed",
    22: "record_overflow",
    30: "decompression_failure",
    40: "handshake_failure",
    41: "no_certificate",
    42: "bad_certificate",
    43: "unsupported_certificate",
    44: "certificate_revoked",
    45: "certificate_expired",
    46: "certificate_unknown",
    47: "illegal_parameter",
    48: "unknown_ca",
    49: "access_denied",
    50: "decode_error",
    51: "decrypt_error",
    60: "export_restriction",
    70: "protocol_version",
    71: "insufficient_security",
    80: "internal_error",
    86: "inappropriate_fallback",
    90: "user_canceled",
    100: "no_renegotiation",
    109: "missing_extension",
    110: "unsupported_extension",
    111: "certificate_unobtainable",
    112: "unrecognized_name",
    113: "bad_certificate_status_response",
    114: "bad_certificate_hash_value",
    115: "unknown_psk_identity",
    116: "certificate_required",
    120: "no_application_protocol",
    121: "ech_required",
}


def is_tls_1_3(version: int) -> bool:
    return version in (TLS_1_3, 0xFEFC) or version >> 8 in _DRAFTS


def version_name(version: int) -> str:
    if draft := _DRAFTS.get(version >> 8):
        return f"TLS 1.3 ({draft} {version & 255})"
    return _VERSIONS.get(version) or f"0x{version:04x}"


def cipher_name(suite: bytes) -> str:
    return _ciphers().get(suite) or f"0x{suite.hex()}"


def alert_name(number: int) -> str:
    return _ALERTS.get(number) or str(number)


@cache
def _ciphers() -> dict[bytes, str]:
    from oscrypto._cipher_suites import CIPHER_SUITE_MAP

    return dict(CIPHER_SUITE_MAP)
