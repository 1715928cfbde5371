"""From the messages of one handshake to its row, whatever carries them."""

from contextlib import suppress

from forensic_ids.flows.content import Tls
from forensic_ids.readers.protocols.dissector import Place, Talk, text
from forensic_ids.readers.protocols.tls import fingerprints, hellos, terms

CLIENT_HELLO, SERVER_HELLO, CERTIFICATE = 1, 2, 11
_HELLO_REQUEST, _DRAFT_RETRY_REQUEST, _SUPPLEMENTAL_DATA = 0, 6, 23
_PASSED_OVER = (_HELLO_REQUEST, _DRAFT_RETRY_REQUEST, _SUPPLEMENTAL_DATA)
_JA4_TRANSPORTS = {"tls": "t", "quic": "q", "dtls": "d"}
_HEADER, _BEFORE_CERTIFICATE = 4, 6
MOST_MESSAGE = 1 << 20  # bytes
TOO_LONG = f"a handshake message is longer than {MOST_MESSAGE >> 20} MiB"


class Handshake:
    """It reads the client's first hello, and the server's messages up to its own certificate.

    `wanted` and `waiting` are by side: the server's, and then the client's.
    """

    __slots__ = ("_fatal", "place", "random", "row", "talk", "version", "waiting", "wanted")

    def __init__(self, talk: Talk, protocol: str, place: Place) -> None:
        self.talk, self.row = talk, Tls(protocol)
        self.place = place
        self.random: bytes | None = None
        self.version = 0  # of the server's final hello
        self.wanted, self.waiting = [True, True], (bytearray(), bytearray())
        self._fatal = False

    def feed(self, from_client: bool, data: bytes) -> None:
        """The next bytes of that end's messages."""
        waiting = self.waiting[from_client]
        waiting += data
        while self.wanted[from_client] and len(waiting) >= _HEADER:
            kind, size = waiting[0], int.from_bytes(waiting[1:_HEADER])
            if kind == CERTIFICATE and size > _BEFORE_CERTIFICATE:
                if len(waiting) < _HEADER + _BEFORE_CERTIFICATE:
                    break
                # The rest of the chain is not waited for, since it may be lost.
                size = min(size, _BEFORE_CERTIFICATE + int.from_bytes(waiting[7:10]))
            if size > MOST_MESSAGE:
                self.talk.problem(TOO_LONG)
                self.wanted[from_client] = False
            elif len(waiting) >= (end := _HEADER + size):
                self.take(from_client, kind, bytes(waiting[_HEADER:end]))
                del waiting[:end]
            else:
                break
        if not self.wanted[from_client]:
            waiting.clear()

    def take(self, from_client: bool, kind: int, body: bytes) -> None:
        try:
            if from_client:
                self.wanted[True] = False
                if kind == CLIENT_HELLO:
                    self._client_hello(body, whole=True)
            elif kind == SERVER_HELLO and not self.version:
                self._server_hello(body)
            elif kind not in _PASSED_OVER:
                self.wanted[False] = False
                if kind == CERTIFICATE and len(body) > _BEFORE_CERTIFICATE:
                    self._first_of_chain(body)
        except (IndexError, ValueError):
            self.wanted[from_client] = False
            self.talk.problem(f"a malformed {self.row.protocol.upper()} message")

    def break_off(self, from_client: bool) -> bool:
        """No more of that end's messages will come. Returns whether one is left unfinished."""
        waiting, self.wanted[from_client] = self.waiting[from_client], False
        if not waiting:
            return False
        if from_client and waiting[0] == CLIENT_HELLO:
            with suppress(IndexError):
                self._client_hello(bytes(waiting[_HEADER:]), whole=False)
        waiting.clear()
        return True

    def alert(self, number: int, fatal: bool) -> None:
        """The first fatal alert stands, or else the last warning."""
        if not self._fatal:
            self.row.alert, self._fatal = terms.alert_name(number), fatal

    def certificate(self, der: bytes) -> None:
        from forensic_ids.readers.protocols.tls.certificates import DESCRIBED

        row, it = self.row, DESCRIBED[der]
        row.certificate, row.subject, row.issuer = it.sha256, it.subject, it.issuer
        row.not_before, row.not_after, row.certificate_names = it.not_before, it.not_after, it.names
        if it.malformed:
            self.talk.problem("a certificate is malformed, and was read only in part")

    def emit(self, turned: bool = False) -> None:
        self.talk.emit(self.place, self.row, turned)

    @property
    def held(self) -> int:
        return len(self.waiting[0]) + len(self.waiting[1])

    def _client_hello(self, body: bytes, whole: bool) -> None:
        """Part of a hello can show a name, but has no fingerprint."""
        row = self.row
        hello = hellos.client_hello(body, has_cookie=row.protocol == "dtls")
        self.random, values = hello.random, hello.extensions.values
        row.server_name = hellos.server_name(values.get(hellos.SERVER_NAME, b""))
        offered = hellos.protocols(values.get(hellos.ALPN, b""))
        offered = [it for it in offered if it not in fingerprints.GREASE_PROTOCOLS]
        row.alpn_offered = [text(it) for it in offered] or None
        if whole:
            if not hello.extensions.whole:
                raise ValueError("the extensions overrun the hello")
            first = offered[0] if offered else b""
            row.ja3 = fingerprints.ja3(hello)
            row.ja4 = fingerprints.ja4(hello, _JA4_TRANSPORTS[row.protocol], first)

    def _server_hello(self, body: bytes) -> None:
        row, hello = self.row, hellos.server_hello(body)
        row.version, row.cipher = terms.version_name(hello.version), terms.cipher_name(hello.cipher)
        if hello.alpn is not None:
            row.alpn = text(hello.alpn)
        if not hello.is_retry_request:
            self.version, self.wanted[False] = hello.version, not terms.is_tls_1_3(hello.version)

    def _first_of_chain(self, body: bytes) -> None:
        end = _BEFORE_CERTIFICATE + int.from_bytes(body[3:_BEFORE_CERTIFICATE])
        if not _BEFORE_CERTIFICATE < end <= len(body):
            raise ValueError("the certificate overruns its message")
        self.certificate(body[_BEFORE_CERTIFICATE:end])
