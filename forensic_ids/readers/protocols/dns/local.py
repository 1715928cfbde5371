"""mDNS and LLMNR, in which the machines of a link answer for themselves.

A poisoner answers every question with its own address, so an address answer alone names nobody.
"""

import re
from ipaddress import ip_address

from forensic_ids.flows.content import OwnName
from forensic_ids.readers.protocols.dissector import Place, Sender, Talk
from forensic_ids.readers.protocols.dns import wire
from forensic_ids.readers.protocols.dns.lookups import PORT, DnsLookups, is_plausible, sender
from forensic_ids.readers.protocols.dns.terms import TYPES
from forensic_ids.readers.protocols.dns.waiting import Key
from forensic_ids.readers.protocols.dns.wire import HEADER, REPLY, Question

_BY_PORT = {5353: "mdns", 5355: "llmnr"}
_MULTICAST = re.compile(r"(?:22[4-9]|23\d)\.|ff..:").match
_MOST_PROBED = 64


def protocol(talk: Talk) -> str | None:
    """Only the port tells these from DNS."""
    one, other = talk.server_port, talk.client_port
    return None if PORT in (one, other) else _BY_PORT.get(one) or _BY_PORT.get(other)


class MdnsAndLlmnr(DnsLookups):
    opening = rb"..[\0-\x07\x80-\x87].\0.\0.\0.\0.[\1-\x3f]"

    def __init__(self, talk: Talk) -> None:
        super().__init__(talk)
        self.name = protocol(talk) or self.name
        self._probed: dict[str, None] = {}

    @classmethod
    def recognise(cls, data: bytes, talk: Talk) -> Sender | None:
        # A reply may begin with a record, which starts like a question.
        if not (protocol(talk) and is_plausible(wire.question_at(data, HEADER.size)[0])):
            return None
        return Sender.CLIENT if _MULTICAST(talk.server_ip) else sender(data)

    def spelled(self, questions: list[Question]) -> list[Question]:
        return [(wire.as_utf8(it).lower() if "\\" in it else it, kind) for it, kind in questions]

    def read(self, from_client: bool, place: Place, data: bytes) -> None:
        super().read(from_client, place, data)
        _, flags, asked, *counts = HEADER.unpack_from(data)
        talk = self.talk
        if flags & REPLY:
            records = list(wire.records(data, wire.questions(data, asked)[1], sum(counts)))
            own = talk.client_ip if from_client else talk.server_ip
            for name in self._own_names(data, records, own):
                talk.emit(place, OwnName(own, name, self.name), not from_client)
        elif self.name == "mdns" and _MULTICAST(talk.server_ip):
            for name, kind in wire.questions(data, asked)[0]:
                if kind == "ANY":
                    self._probed[name] = None
                    if len(self._probed) > _MOST_PROBED:
                        del self._probed[next(iter(self._probed))]

    def reply(
        self, key: Key, now: Place, questions: list[Question], data: bytes, at: int, count: int
    ) -> None:
        """What is sent to the whole group may answer nobody, and does not show who asked."""
        if _MULTICAST(self.talk.server_ip):
            return
        if questions:
            super().reply(key, now, questions, data, at, count)
        elif records := list(wire.records(data, at, count)):
            implied = [(it.owner.lower(), TYPES[it.type]) for it in records]
            self.distribute(key, now, implied, data, records)

    def _own_names(self, data: bytes, records: list[wire.Record], own: str) -> list[str]:
        """The sender's name for its own address in reverse, and the names with that address
        which it has probed for, or at which it offers a service.
        """
        live = [it for it in records if it.ttl]  # a time to live of 0 withdraws a record
        served = {
            wire.answer(data, it.type, it.start, it.end) for it in live if it.type == wire.SRV
        }
        names = []
        for owner, kind, _, start, end in live:
            name = owner.lower()
            if kind in (wire.A, wire.AAAA) and (name in self._probed or name in served):
                if wire.answer(data, kind, start, end) == own:
                    names.append(owner)
            elif kind == wire.PTR and name.endswith(".arpa") and name == _in_reverse(own):
                names.append(wire.name_at(data, start)[0])
        return [wire.as_utf8(it) for it in dict.fromkeys(names) if it]


def _in_reverse(address: str) -> str:
    return ip_address(address).reverse_pointer
