"""The logins in a connection's requests, and what its replies say of them."""

import binascii
import re
from urllib.parse import unquote_to_bytes

from forensic_ids.flows.content import Login
from forensic_ids.readers.protocols.dissector import Place, Talk, text
from forensic_ids.readers.protocols.http.exchange import Exchange
from forensic_ids.readers.protocols.http.heads import Head, authority
from forensic_ids.readers.protocols.ntlm import NtlmExchange
from forensic_ids.readers.protocols.spelling import user_and_domain

_MOST_REMEMBERED = 64
_SHORTEST_KEY = 16  # A long "user" with next to no password is an API key.
_LONGEST_USER = 256
_DIGEST_USER = re.compile(rb'(?i)\busername\s*=\s*(?:"([^"]*)"|([^\s,]+))')
_TOKEN = re.compile(rb"(?i)(?:^|,)\s*(?:NTLM|Negotiate) +([A-Za-z0-9+/]{8,})")
_STALE = re.compile(rb'(?i)\bstale\s*=\s*"?true')
# For the server and for a proxy: the request's field, the status that refuses, the reply's field.
_ASKERS = (
    (b"authorization", 401, b"www-authenticate"),
    (b"proxy-authorization", 407, b"proxy-authenticate"),
)


def has_login(request: Head) -> bool:
    fields = request.fields
    if b"authorization" in fields or b"proxy-authorization" in fields:
        return True
    return "@" in (authority(request) or "")


class Logins:
    """Credentials that come again on a connection are the same login, until they are refused."""

    def __init__(self, talk: Talk) -> None:
        self._talk = talk
        self._standing: dict[tuple[int, bytes], tuple[Place, Login]] = {}
        self._ntlm = {401: NtlmExchange(talk), 407: NtlmExchange(talk)}

    def see(self, exchange: Exchange, reply: Head | None) -> None:
        if not (request := exchange.request):
            return
        status, inside = reply.status if reply else 0, authority(request)
        for field, refusal, challenge in _ASKERS:
            if not (value := request.fields.get(field)):
                continue
            asked = reply.fields.get(challenge, b"") if reply else b""
            success = _outcome(status, refusal)
            scheme, _, rest = value.partition(b" ")
            service = exchange.row.host if refusal == 401 else None
            match scheme.lower():
                case b"basic":
                    self._note(
                        request.place, refusal, rest, _basic(_decoded(rest), service), success
                    )
                case b"digest" if found := _DIGEST_USER.search(rest):
                    user = found[1] or found[2] or b""
                    success = None if _STALE.search(asked) else success
                    self._note(
                        request.place, refusal, user, _login(user, service, "Digest"), success
                    )
                case b"ntlm" | b"negotiate":
                    ntlm = self._ntlm[refusal]
                    ntlm.proxied = refusal == 401 and inside is not None
                    ntlm.see(_decoded(rest), request.place)
                    ntlm.conclude(success, str(refusal) if success is False else None)
                    if reply and (token := _TOKEN.search(asked)):
                        ntlm.see(_decoded(token[1]), reply.place)
        if inside and b"authorization" not in request.fields:
            given = unquote_to_bytes(inside.rpartition("@")[0])
            if b":" in given:  # No status shows whether the server looked at these.
                self._note(request.place, 0, given, _basic(given, exchange.row.host, "URL"), None)

    def close(self) -> None:
        for place, login in self._standing.values():
            self._talk.emit(place, login)
        self._standing.clear()

    def _note(
        self, place: Place, refusal: int, credentials: bytes, login: Login, success: bool | None
    ) -> None:
        key = refusal, b"%s %s" % ((login.service or "").encode(), credentials[:1024])
        if success is False:
            login.success, login.reason = False, str(refusal)
            self._talk.emit(place, login)
            return
        if key not in self._standing and len(self._standing) >= _MOST_REMEMBERED:
            self._talk.emit(*self._standing.pop(next(iter(self._standing))))
        standing = self._standing.setdefault(key, (place, login))[1]
        if success and not standing.success:
            login.success = True
            self._standing[key] = place, login


def _outcome(status: int, refusal: int) -> bool | None:
    """A redirection or an error can come before a server has looked at the credentials."""
    if status == refusal:
        return False
    passed_on = refusal == 407 and (status == 401 or 300 <= status < 400)
    return True if 200 <= status < 300 or status in (101, 304) or passed_on else None


def _decoded(token: bytes) -> bytes:
    try:
        return binascii.a2b_base64(token + b"==")
    except binascii.Error:
        return b""


def _basic(credentials: bytes, service: str | None, method: str = "Basic") -> Login:
    user, colon, password = credentials.partition(b":")
    is_key = (
        len(user) >= _SHORTEST_KEY
        and b"@" not in user
        and (len(password) <= 1 or password in (b"x-oauth-basic", b"api_token"))
    )
    return _login(user if colon and not is_key else b"", service, method)


def _login(account: bytes, service: str | None, method: str) -> Login:
    user, domain = user_and_domain(text(account) if len(account) <= _LONGEST_USER else "", None)
    return Login("http", user, domain=domain, service=service, method=method, secret_seen=True)
