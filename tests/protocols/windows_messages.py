"""Messages of NTLM, Kerberos and DCE/RPC."""

import struct
from uuid import UUID

SECRET = b"made-from-the-password-" * 3
SVCCTL, WMI = "367abb81-9844-35f1-ad32-98f038001003", "9556dc99-828c-11cf-a37e-00aa003240c7"
NDR = UUID("8a885d04-1ceb-11c9-9fe8-08002b104860")
NTLM_NEGOTIATE = b"NTLMSSP\0\x01\0\0\0\x01\x02\0\0" + bytes(16)


def wide(text):
    return text.encode("utf-16-le")


def ntlm_challenge(server="FILES"):
    facts = struct.pack("<HH", 1, len(wide(server))) + wide(server) + bytes(4)
    head = struct.pack("<8sI8xI", b"NTLMSSP", 2, 0x800201) + b"nonce-42" + bytes(8)
    return head + struct.pack("<HHI", len(facts), len(facts), 48) + facts


def ntlm_authenticate(user="clerk", domain="CORP", workstation="DESK", nt=SECRET, unicode=True):
    names = [wide(it) if unicode else it.encode() for it in (domain, user, workstation)]
    head, body = b"NTLMSSP\0\x03\0\0\0", b""
    for value in (b"\0", nt, *names, b""):
        head += struct.pack("<HHI", len(value), len(value), 64 + len(body))
        body += value
    return head + struct.pack("<I", 0x201 if unicode else 0x202) + body


def der(tag, *parts):
    body = b"".join(parts)
    return (
        bytes([tag, len(body)] if len(body) < 128 else [tag, 0x82, *len(body).to_bytes(2)]) + body
    )


def sequence(fields):
    return der(0x30, *(der(0xA0 + tag, it) for tag, it in sorted(fields.items()) if it))


def number(value):
    return der(2, value.to_bytes(1 + (value > 127)))


def string(text):
    return der(0x1B, text.encode())


def principal(name):
    return name and sequence({0: number(1), 1: der(0x30, *map(string, name.split("/")))})


def kdc_request(user=None, service="krbtgt/CORP.TEST", offers=(), options=0, workstation=None):
    """An AS-REQ, or without a user a TGS-REQ."""
    netbios = workstation and sequence({0: number(20), 1: der(4, workstation.encode().ljust(16))})
    body = {0: der(3, options.to_bytes(5)), 1: principal(user), 2: string("CORP.TEST")}
    body |= {3: principal(service), 7: number(7), 9: netbios and der(0x30, netbios)}
    data = offers and der(0x30, *(sequence({1: number(it), 2: der(4, SECRET)}) for it in offers))
    kind = 10 if user else 12
    return der(0x60 + kind, sequence({1: number(5), 2: number(kind), 3: data, 4: sequence(body)}))


def kdc_reply(user, initial=True, service="krbtgt/CORP.TEST"):
    kind, realm = 11 if initial else 13, string("CORP.TEST")
    sealed = sequence({0: number(18), 2: der(4, SECRET)})
    ticket = der(0x61, sequence({0: number(5), 1: realm, 2: principal(service), 3: sealed}))
    fields = {0: number(5), 1: number(kind), 3: realm, 4: principal(user), 5: ticket, 6: sealed}
    return der(0x60 + kind, sequence(fields))


def kdc_error(code):
    fields = {0: number(5), 1: number(30), 6: number(code), 9: string("CORP.TEST")}
    return der(0x7E, sequence(fields | {10: principal("krbtgt/CORP.TEST")}))


def pdu(kind, call, body, flags=3, token=b"", level=5, scheme=10, order="<"):
    padding = -len(body) % 16 if token else 0
    trailer = token and bytes(padding) + struct.pack("<BBBxI", scheme, level, padding, 7) + token
    size, form = 16 + len(body) + len(trailer), 0x10 * (order == "<")
    head = struct.pack(order + "BBBBB3xHHI", 5, 0, kind, flags, form, size, len(token), call)
    return head + body + trailer


def bind(*contexts, alter=False, order="<", **security):
    body = struct.pack(order + "HHIB3x", 4280, 4280, 0, len(contexts))
    for context, uuid in contexts:
        named, syntax = (it.bytes_le if order == "<" else it.bytes for it in (UUID(uuid), NDR))
        body += struct.pack(order + "HBx16sI16sI", context, 1, named, 2, syntax, 2)
    return pdu(14 if alter else 11, 1, body, order=order, **security)


def bind_ack(*results, alter=False, order="<", **security):
    body = struct.pack(order + "HHIH4s2xB3x", 4280, 4280, 9, 4, b"135", len(results))
    body += b"".join(struct.pack(order + "H2x16sI", it, NDR.bytes_le, 2) for it in results)
    return pdu(15 if alter else 12, 1, body, order=order, **security)


def request(call, operation, context=0, stub=bytes(8), order="<", **rest):
    body = struct.pack(order + "IHH", len(stub), context, operation) + stub
    return pdu(0, call, body, order=order, **rest)


def response(call, result=0, stub=bytes(8), order="<", **rest):
    return pdu(2, call, bytes(8) + stub + struct.pack(order + "I", result), order=order, **rest)


def fault(call, code):
    return pdu(3, call, struct.pack("<8xI4x", code))
