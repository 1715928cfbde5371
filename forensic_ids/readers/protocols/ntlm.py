"""NTLM (MS-NLMP), whichever protocol carries it. Challenges and responses are never read."""

import struct

from forensic_ids.flows.content import Login, OwnName
from forensic_ids.readers.protocols.dissector import Place, Talk, text, wide_text
from forensic_ids.readers.protocols.spelling import user_and_domain

_SIGNATURE = b"NTLMSSP\0"
_CHALLENGE, _AUTHENTICATE = 2, 3
_UNICODE, _HAS_TARGET_INFO = 1, 0x800000
_END, _NETBIOS_COMPUTER, _DNS_COMPUTER = 0, 1, 3
_V1_RESPONSE_BYTES, _FLAGS_AT = 24, 60
_MOST_NAME_BYTES, _MOST_TARGET_FACTS = 2048, 32
_FIELD, _PAIR, _NUMBER = struct.Struct("<H2xI"), struct.Struct("<HH"), struct.Struct("<I")


def response_kind(user: str | None, lm_bytes: int, nt_bytes: int) -> str | None:
    """A login's method, by the sizes of its responses."""
    if nt_bytes:
        return "NTLMv2" if nt_bytes > _V1_RESPONSE_BYTES else "NTLMv1"
    if lm_bytes > 1:
        return "LM"
    return None if user else "anonymous"


def shows_secret(method: str | None) -> bool:
    return method not in (None, "anonymous")


class NtlmExchange:
    """One login after another. `proxied` says that the far end passes on another's challenges."""

    __slots__ = ("_pending", "_server", "_talk", "_unicode", "proxied")

    def __init__(self, talk: Talk, proxied: bool = False) -> None:
        self._talk, self.proxied, self._unicode = talk, proxied, True
        self._server: str | None = None
        self._pending: tuple[Place, Login] | None = None

    @property
    def login(self) -> Login | None:
        """The one that awaits its outcome."""
        return self._pending[1] if self._pending else None

    def see(self, token: bytes, place: Place) -> None:
        """The token is an NTLM message, one that wraps it, or something else, which is ignored."""
        if (start := token.find(_SIGNATURE)) < 0:
            return
        message = token[start:]
        try:
            (kind,) = _NUMBER.unpack_from(message, len(_SIGNATURE))
            if kind == _AUTHENTICATE:
                self.attempt(self._authenticate(message), place)
            else:
                self.conclude(None)
                self._server = None
                if kind == _CHALLENGE:
                    self._challenge(message, place)
        except (ValueError, struct.error):
            self.conclude(None)
            self._talk.problem("a malformed NTLM message")

    def attempt(self, login: Login, place: Place) -> None:
        self.conclude(None)
        self._pending = place, login

    def conclude(
        self, success: bool | None, reason: str | None = None, guest: bool = False
    ) -> None:
        """Emit the login, if one is waiting. `guest` says that it was let in only as nobody."""
        if self._pending:
            (place, login), self._pending = self._pending, None
            if guest and login.user and login.user.lower() != "guest":
                success, reason = False, "admitted as a guest"
            login.success, login.reason = success, reason
            self._talk.emit(place, login)

    def _challenge(self, message: bytes, place: Place) -> None:
        (flags,) = _NUMBER.unpack_from(message, 20)
        self._unicode = bool(flags & _UNICODE)
        if not flags & _HAS_TARGET_INFO:
            return
        facts, at = message[_field(message, 40)], 0
        names: dict[int, bytes] = {}
        while at < len(facts) and len(names) < _MOST_TARGET_FACTS:
            kind, size = _PAIR.unpack_from(facts, at)
            if kind == _END or kind in names:
                break
            if (at := at + 4 + size) > len(facts):
                raise ValueError
            names[kind] = facts[at - size : at]
        if name := names.get(_NETBIOS_COMPUTER) or names.get(_DNS_COMPUTER):
            self._server = wide_text(name[:_MOST_NAME_BYTES])
            if not self.proxied:
                claim = OwnName(self._talk.server_ip, self._server, "ntlm")
                self._talk.emit(place, claim, turned=True)

    def _authenticate(self, message: bytes) -> Login:
        lm, nt, *names = fields = [_field(message, at) for at in (12, 20, 28, 36, 44)]
        for name in (it for it in names if it.stop > it.start):
            if name.stop - name.start > _MOST_NAME_BYTES or any(
                max(name.start, it.start) < min(name.stop, it.stop) for it in (lm, nt)
            ):
                raise ValueError  # a name that overlaps a response would give that away
        unicode = self._unicode
        if all(it.start > _FLAGS_AT for it in fields if it.stop > it.start):  # old ones lack flags
            unicode = len(message) > _FLAGS_AT and bool(message[_FLAGS_AT] & _UNICODE)
        domain, account, workstation = ((wide_text if unicode else text)(message[n]) for n in names)
        user, own_domain = user_and_domain(account, domain)
        method = response_kind(user, lm.stop - lm.start, nt.stop - nt.start)
        login = Login("ntlm", user, domain=own_domain, service=self._server, method=method)
        login.workstation, login.secret_seen = workstation or None, shows_secret(method)
        return login


def _field(message: bytes, at: int) -> slice:
    size, start = _FIELD.unpack_from(message, at)
    if size and start + size > len(message):
        raise ValueError
    return slice(start, start + size)
