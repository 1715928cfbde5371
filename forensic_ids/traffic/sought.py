"""What a user asks about, as conditions in SQL. Quick commands import this, so it loads little."""

import ipaddress
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from forensic_ids.errors import UsageError

Network = ipaddress.IPv4Network | ipaddress.IPv6Network


@dataclass(frozen=True)
class Tenure:
    """An address, from and until when a machine held it. None sets no bound."""

    ip: str
    since: datetime | None = None
    until: datetime | None = None


@dataclass(frozen=True)
class Sought:
    """One word can mean several things, such as a machine and its user. Texts are in lower case.

    A `domain` stands for its subdomains too. A `digest` is a file's hash or a TLS fingerprint.
    """

    tenures: list[Tenure] = field(default_factory=list)
    network: Network | None = None
    domain: str | None = None
    user: str | None = None
    digest: str | None = None
    file_name: str | None = None

    @property
    def accounts(self) -> set[str]:
        """A login can name its user with or without the domain."""
        return {self.user, self.user.partition("@")[0]} if self.user else set()

    def covers(self, name: str) -> bool:
        return bool(self.domain) and f".{name.lower()}".endswith(f".{self.domain}")

    def at(self, *ends: str) -> list[str]:
        """Conditions, any of which says that one of these columns holds a sought address."""
        if self.network:
            return [f"in_network({end}, '{self.network}')" for end in ends]
        always = [it.ip for it in self.tenures if not (it.since or it.until)]
        bounded = [it for it in self.tenures if it.since or it.until]
        return [
            *(f"{end} IN ({_texts(always)})" for end in ends if always),
            *(f"{end} = {_texts([it.ip])}{_during(it)}" for end in ends for it in bounded),
        ]

    def among(self, column: str) -> list[str]:
        """The same for a list of addresses."""
        return [f"{_texts([it.ip])} IN {column}{_during(it)}" for it in self.tenures]

    def in_domain(self, *names: str) -> list[str]:
        if not self.domain:
            return []
        whole, ending = _texts([self.domain]), _texts([f".{self.domain}"])
        return [f"{it} = {whole} OR ends_with({it}, {ending})" for it in names]

    def as_user(self, *users: str) -> list[str]:
        return [f"lower({it}) IN ({_texts(self.accounts)})" for it in users if self.user]

    def as_mailbox(self, address: str) -> list[str]:
        name, domain = (f"lower(split_part({address}, '@', {part}))" for part in (1, 2))
        own = [f"{_texts([self.user])} IN (lower({address}), {name})"] if self.user else []
        return own + self.in_domain(domain)

    def with_digest(self, *digests: str) -> list[str]:
        return [f"{it} = {_texts([self.digest])}" for it in digests if self.digest]

    def as_file(self, *paths: str) -> list[str]:
        if not self.file_name:
            return []
        last_part = r"lower(regexp_extract({}, '[^/\\]*$'))"
        return [f"{last_part.format(it)} = {_texts([self.file_name])}" for it in paths]


def _texts(texts: Iterable[str]) -> str:
    from forensic_ids.database import sql_list

    return sql_list(texts)[1:-1]


def _during(tenure: Tenure) -> str:
    bounds = {">=": tenure.since, "<": tenure.until}
    return "".join(
        f" AND coalesce(time {sign} TIMESTAMPTZ '{time.isoformat()}', true)"
        for sign, time in bounds.items()
        if time
    )


def as_stored(typed: str) -> str:
    """Whether it was typed in capitals, defanged, as a URL, or as Windows writes a MAC."""
    text = re.sub(
        r"[\[({](?:([.:@]|://)|dot)[\])}]", lambda it: it[1] or ".", typed.lower().strip()
    )
    if link := re.match(r"\w+://(?:[^/@]*@)?(\[[^]]*]|[^/:?#]*)", text):
        text = link[1]
    text = text.removeprefix("*.").strip(".")
    if not text or not text.isprintable():
        raise UsageError(f"{typed!r} is not an address or a name.")
    return text.replace("-", ":") if re.fullmatch(r"[\da-f]{2}(-[\da-f]{2}){5}", text) else text


def by_address(text: str) -> Sought | None:
    """An address or a network, if the text is one. A port or an IPv6 zone is left out."""
    with_port = re.fullmatch(r"\[(.+)](?::\d+)?|([\d.]+):\d+", text)
    bare = re.sub("%.*", "", (with_port[1] or with_port[2]) if with_port else text)
    try:
        network = ipaddress.ip_network(bare, strict=False)
    except ValueError:
        if re.fullmatch(r"[\d.]+\.[\d.]+(/.*)?|[\da-f:]*::[\da-f:.]*(/.*)?", bare):
            raise UsageError(
                f"{text} is not an address or a network. Write it like 192.0.2.7 or 192.0.2.0/24."
            ) from None
        return None
    if network.num_addresses > 1:
        return Sought(network=network)
    address = network.network_address
    if mapped := isinstance(address, ipaddress.IPv6Address) and address.ipv4_mapped:
        return Sought([Tenure(str(mapped)), Tenure(f"::ffff:{mapped}")])
    return Sought([Tenure(str(address))])
