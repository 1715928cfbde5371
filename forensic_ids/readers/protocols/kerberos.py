"""Kerberos (RFC 4120): requests for tickets, and what the key distribution centre answered.

A login succeeded only if the reply shows that the client held the user's key or ticket. Anyone can
get an AS-REP for an account that needs no pre-authentication, and a service gets S4U tickets in
the names of users who never touched its host.
"""

from functools import lru_cache
from typing import NamedTuple

from forensic_ids.flows.content import Login
from forensic_ids.flows.protocols import TCP, UDP
from forensic_ids.readers.protocols.cutting import Cutter
from forensic_ids.readers.protocols.der import LENGTH, extent
from forensic_ids.readers.protocols.dissector import Dissector, Place, Sender, Talk, text
from forensic_ids.readers.protocols.spelling import user_and_domain

MOST_BYTES, MOST_PENDING = 1 << 20, 64
_REPLY_TIMEOUT = 30 * 10**9  # ns, after which a request over UDP is taken to have had no reply
_AS_REQ, _AS_REP, _TGS_REQ, _TGS_REP, _ERROR = 0x6A, 0x6B, 0x6C, 0x6D, 0x7E
_SEQUENCE, _INTEGER, _OCTETS, _STRING, _FIELD_0 = 0x30, 0x02, 0x04, 0x1B, 0xA0
# The tags of the fields that are read: of a request, its body, a reply, its ticket, and an error.
_PADATA, _BODY = 3, 4
_OPTIONS, _CNAME, _REALM, _SNAME, _ADDRESSES = 0, 1, 2, 3, 9
_REP_CREALM, _REP_CNAME, _TICKET, _TICKET_SNAME = 3, 4, 5, 2
_ERROR_CODE, _ERROR_CREALM, _ERROR_CNAME, _ERROR_SNAME = 6, 7, 8, 10
# Pre-authentication by timestamp, PKINIT, encrypted challenge, OTP and SPAKE.
_PREAUTH_TYPES = {2, 14, 15, 16, 138, 142, 151}
_FOR_USER, _FAST, _NETBIOS = {129, 130}, 136, 20
_ANONYMOUS = "WELLKNOWN/ANONYMOUS"
_RETRY_ERRORS = {25, 52, 68, 91}  # each tells the client how to ask again
_ERRORS = {
    first + number: prefix + name
    for first, prefix, names in (
        (0, "KDC_ERR_", "NONE NAME_EXP SERVICE_EXP BAD_PVNO C_OLD_MAST_KVNO S_OLD_MAST_KVNO"),
        (6, "KDC_ERR_", "C_PRINCIPAL_UNKNOWN S_PRINCIPAL_UNKNOWN PRINCIPAL_NOT_UNIQUE NULL_KEY"),
        (10, "KDC_ERR_", "CANNOT_POSTDATE NEVER_VALID POLICY BADOPTION ETYPE_NOSUPP"),
        (15, "KDC_ERR_", "SUMTYPE_NOSUPP PADATA_TYPE_NOSUPP TRTYPE_NOSUPP CLIENT_REVOKED"),
        (19, "KDC_ERR_", "SERVICE_REVOKED TGT_REVOKED CLIENT_NOTYET SERVICE_NOTYET KEY_EXPIRED"),
        (24, "KDC_ERR_", "PREAUTH_FAILED PREAUTH_REQUIRED SERVER_NOMATCH MUST_USE_USER2USER"),
        (28, "KDC_ERR_", "PATH_NOT_ACCEPTED SVC_UNAVAILABLE"),
        (31, "KRB_AP_ERR_", "BAD_INTEGRITY TKT_EXPIRED TKT_NYV REPEAT NOT_US BADMATCH SKEW"),
        (38, "KRB_AP_ERR_", "BADADDR BADVERSION MSG_TYPE MODIFIED BADORDER"),
        (44, "KRB_AP_ERR_", "BADKEYVER NOKEY MUT_FAIL BADDIRECTION METHOD BADSEQ INAPP_CKSUM"),
        (52, "KRB_ERR_", "RESPONSE_TOO_BIG"),
        (60, "KRB_ERR_", "GENERIC FIELD_TOOLONG"),
        (62, "KDC_ERR_", "CLIENT_NOT_TRUSTED KDC_NOT_TRUSTED INVALID_SIG"),
        (68, "KDC_ERR_", "WRONG_REALM"),
        (90, "KDC_ERR_", "PREAUTH_EXPIRED MORE_PREAUTH_DATA_REQUIRED"),
    )
    for number, name in enumerate(names.split())
}
_REQUEST = rb"[\x6a\x6c]%s\x30%s\xa1\x03\x02\x01\x05\xa2\x03\x02\x01[\x0a\x0c]" % (LENGTH, LENGTH)
_REPLY = rb"[\x6b\x6d\x7e]%s\x30%s\xa0\x03\x02\x01\x05\xa1\x03\x02\x01" % (LENGTH, LENGTH)


class _Request(NamedTuple):
    place: Place
    login: Login
    doubt: str | None  # why a ticket in reply would not show that the user logged in
    alias: bool  # the reply may call the account by another name


class Kerberos(Dissector):
    name, transports = "kerberos", (TCP, UDP)
    opening = rb"(?:\0[\0-\x0f]..)?(?:%s|%s[\x0b\x0d\x1e])" % (_REQUEST, _REPLY)

    @classmethod
    def recognise(cls, data: bytes, talk: Talk) -> Sender | None:
        over_tcp = talk.transport == TCP
        if over_tcp != (data[0] == 0):
            return None
        return Sender.CLIENT if data[4 * over_tcp] in (_AS_REQ, _TGS_REQ) else Sender.SERVER

    def __init__(self, talk: Talk) -> None:
        self.talk = talk
        self._pending: list[_Request] = []
        self._latest = [b"", b""]
        reason = f"a Kerberos message of over {MOST_BYTES >> 20} MiB"
        self._cutters = [Cutter(talk, _measure, MOST_BYTES, reason) for _ in range(2)]

    def feed(self, from_client: bool, data: bytes) -> None:
        if self.talk.transport == TCP:
            for place, message in self._cutters[from_client].cut(data):
                self._read(place, message, 4)
        elif data != self._latest[from_client]:  # one that is sent again is no new attempt
            self._latest[from_client], place = data, self.talk.at()
            while self._pending and place[2] - self._pending[0].place[2] > _REPLY_TIMEOUT:
                self._give_up()
            self._read(place, data, 0)

    def close(self) -> None:
        while self._pending:
            self._give_up()

    @property
    def held(self) -> int:
        return sum(len(it.waiting) for it in self._cutters) + sum(map(len, self._latest))

    def _give_up(self) -> None:
        self.talk.emit(*self._pending.pop(0)[:2])

    def _read(self, place: Place, data: bytes, at: int) -> None:
        kind, fields = data[at], _fields(data, extent(data, at)[0])
        try:
            if kind in (_AS_REQ, _TGS_REQ):
                self._pending.append(_request(place, data, fields, kind == _AS_REQ))
                if len(self._pending) > MOST_PENDING:
                    self._give_up()
            elif kind in (_AS_REP, _TGS_REP):
                self._ticket(place, data, fields, "AS" if kind == _AS_REP else "TGS")
            elif kind == _ERROR:
                self._error(place, data, fields)
            else:
                raise ValueError
        except KeyError:
            raise ValueError from None

    def _ticket(self, place: Place, data: bytes, fields: dict[int, int], method: str) -> None:
        user, realm = _account(_name(data, fields[_REP_CNAME]), _string(data, fields[_REP_CREALM]))
        if request := self._take(method, user):
            place, login, doubt, _ = request
        else:
            ticket = _fields(data, extent(data, fields[_TICKET])[0])
            service = _name(data, ticket[_TICKET_SNAME])
            login = Login("kerberos", None, service=service, method=method)
            doubt = "request not seen"
        login.user, login.domain, login.secret_seen = user, realm, True
        login.success, login.reason = None if doubt else True, doubt
        self.talk.emit(place, login)

    def _error(self, place: Place, data: bytes, fields: dict[int, int]) -> None:
        code, user, realm = _integer(data, fields[_ERROR_CODE]), None, None
        if _ERROR_CNAME in fields:
            realm = _string(data, fields[_ERROR_CREALM]) if _ERROR_CREALM in fields else None
            user, realm = _account(_name(data, fields[_ERROR_CNAME]), realm)
        if request := self._take(None, user):
            place, login = request[:2]
        else:
            service = _name(data, fields[_ERROR_SNAME]) or None
            login = Login("kerberos", user, domain=realm, service=service)
        login.success = None if code in _RETRY_ERRORS else False
        login.reason = _ERRORS.get(code) or f"error {code}"
        self.talk.emit(place, login)

    def _take(self, method: str | None, user: str | None) -> _Request | None:
        """Replies bear no number, so one that fits two different requests is given to neither."""
        fitting = [
            it
            for it in self._pending
            if method in (None, it.login.method) and (it.alias or _may_match(user, it.login.user))
        ]
        if not fitting or any(it[1:] != fitting[0][1:] for it in fitting[1:]):
            return None
        self._pending.remove(fitting[0])
        return fitting[0]


def _request(place: Place, data: bytes, fields: dict[int, int], initial: bool) -> _Request:
    body = _fields(data, fields[_BODY])
    offered = {_integer(data, _first_field(data, it)) for it in _items(data, fields.get(_PADATA))}
    service = _name(data, body[_SNAME]) if _SNAME in body else None
    doubt = None
    if not initial:
        if not offered.isdisjoint(_FOR_USER):
            doubt = "S4U2Self"
        elif data[extent(data, body[_OPTIONS])[0] + 2] & 2:  # the option cname-in-addl-tkt
            doubt = "S4U2Proxy"
        elif _FAST in offered and "/" not in (service or ""):  # as an account asks for itself
            doubt = "S4U2Self may be hidden by FAST"
        login = Login("kerberos", None, service=service, method="TGS", secret_seen=True)
        return _Request(place, login, doubt, False)
    proved = not offered.isdisjoint(_PREAUTH_TYPES)
    if not proved:
        doubt = "pre-authentication hidden by FAST" if _FAST in offered else "no pre-authentication"
    name, workstation = _name(data, body[_CNAME]) if _CNAME in body else "", None
    for address in (_fields(data, it) for it in _items(data, body.get(_ADDRESSES))):
        if _integer(data, address[0]) == _NETBIOS:
            workstation = _string(data, address[1], _OCTETS).rstrip(" \0") or None
    user, realm = _account(name, _string(data, body[_REALM]))
    login = Login("kerberos", user, domain=realm, service=service, method="AS", secret_seen=proved)
    login.workstation = workstation
    return _Request(place, login, doubt, "@" in name or "/" in name)


def _account(name: str, realm: str | None) -> tuple[str | None, str | None]:
    return user_and_domain("" if name == _ANONYMOUS else name, realm)


def _may_match(one: str | None, other: str | None) -> bool:
    return not one or not other or one.lower().rstrip("$") == other.lower().rstrip("$")


def _measure(data: bytes | bytearray, at: int) -> int:
    return 4 + int.from_bytes(data[at : at + 4]) if len(data) - at >= 4 else 0


def _fields(data: bytes, at: int) -> dict[int, int]:
    """The offset of each value in a sequence, by its tag's number."""
    if data[at] != _SEQUENCE:
        raise ValueError
    (at, end), fields = extent(data, at), {}
    end = min(end, len(data))  # the start of a datagram that was cut short can still be read
    while at < end:
        if (size := data[at + 1]) < 0x80:
            fields[data[at] - _FIELD_0] = at + 2
            at += size + 2
        else:
            tag = data[at] - _FIELD_0
            fields[tag], at = extent(data, at)
    return fields


def _first_field(data: bytes, at: int) -> int:
    return extent(data, extent(data, at)[0])[0]


def _items(data: bytes, at: int | None) -> list[int]:
    (at, end), items = (0, 0) if at is None else extent(data, at), []
    while at < end:
        items.append(at)
        at = extent(data, at)[1]
    return items


def _integer(data: bytes, at: int) -> int:
    if data[at] != _INTEGER or data[at + 1] > 5:
        raise ValueError
    return int.from_bytes(data[at + 2 : at + 2 + data[at + 1]], signed=True)


def _string(data: bytes, at: int, kind: int = _STRING) -> str:
    start, end = extent(data, at)
    if data[at] != kind or end > len(data):
        raise ValueError
    return text(data[start:end])


def _name(data: bytes, at: int) -> str:
    encoded = data[at : extent(data, at)[1]]
    return (_spelled if len(encoded) < 256 else _spelled.__wrapped__)(encoded)


@lru_cache(4096)
def _spelled(name: bytes) -> str:
    return "/".join([_string(name, it) for it in _items(name, _fields(name, 0)[1])])
