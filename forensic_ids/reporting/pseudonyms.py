"""A report with nothing in it that names a person or a machine.

It goes by what each field is declared to hold (`forensic_ids.identifying`), not by searching the
finished text. Addresses, names, users, MACs, classes and columns get keyed pseudonyms, and the rest
is left out. Free text that is kept on request is rid of each identifier that the traffic holds.
"""

import contextlib
import functools
import hmac
import ipaddress
import re
from dataclasses import dataclass, is_dataclass, replace
from datetime import datetime
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import msgspec

from forensic_ids.casework.analysis import Analysis
from forensic_ids.custody.history import CustodyEvent
from forensic_ids.detectors.catalogue import KIND_NAMES
from forensic_ids.findings.records import Finding, SampleFlow
from forensic_ids.flows.catalogue import column_of, is_known, unknown_key
from forensic_ids.flows.rows import Layout
from forensic_ids.identifying import Holds
from forensic_ids.model.explanation.records import Contribution
from forensic_ids.model.label_rules import OUTLIER
from forensic_ids.readers.logs.label_names import is_common_name
from forensic_ids.reporting.known_names import Known, known_names, without_known
from forensic_ids.reporting.model import Report
from forensic_ids.wording import in_quotes

LEFT_OUT = "[left out of this copy]"

_IPV4 = re.compile(r"(?<!\d)\d{1,3}(?:\.\d{1,3}){3}(?!\d)")
_IPV6 = re.compile(r"(?<![0-9a-z])[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,}(?:(?:\.\d{1,3}){3})?", re.I)
_NETWORK = re.compile(rf"(?:{_IPV4.pattern}|{_IPV6.pattern})/\d{{1,3}}(?!\d)", re.I)
_PSEUDONYM_OF_AN_ADDRESS = re.compile(r"\b((?:host|network)-[0-9a-f]{10})\b")
_URL = re.compile(r"(?i)\b[a-z]{2,10}(?:://|\[:\]//|\[://\])\S*[^\s.,;)]")
_QUOTED = re.compile(r"(?<=“).*?(?=”)|(?<=^it repeats the column ).*")
_PREFIXES = {Holds.HOST_NAME: "name", Holds.USER_NAME: "user", Holds.MAC: "mac"}
_NEVER_SHOWN = (Holds.GUESSABLE_HASH, Holds.URL, Holds.DIGEST, Holds.TRAFFIC_TEXT)
_OWN_NAMES = re.compile("|".join([*KIND_NAMES, re.escape(OUTLIER), r"E\d+(\.\d+)?", "latest rows"]))
_NEVER_KEPT = (
    *("original path", "original folder", "link target", "destination", "path"),
    *("carried sha256", "query"),
)
_FACTS_OF_CUSTODY = (
    *("id", "kind", "size", "md5", "sha1", "sha256", "acquisition hashes", "modified", "in place"),
    *("role", "simulated", "timezone", "date order", "hours", "clock offset", "sampling rate"),
    *("corrects", "revokes", "deleted", "state", "left entries", "left head", "only exports"),
    *("evidence withheld", "privacy overridden", "classes left out", "left out", "finding"),
    *("files", "exhibits", "members"),
)


_NO_TEXT = frozenset({NoneType, bool, int, float, datetime})


@dataclass(frozen=True)
class _Whole:
    report: Report
    findings: list[Finding]


@dataclass(frozen=True)
class _Declared:
    """What a type says that its text holds, and the same for its keys, items or values."""

    holds: Holds | None = None
    inner: tuple["_Declared", ...] = ()


_UNDECLARED = (_Declared(), _Declared())


def as_issued(report: Report, key: bytes, analysis: Analysis) -> tuple[Report, list[Finding]]:
    """The report, and every finding of the analysis for its attachments."""
    findings = analysis.document.findings
    if not report.issue.pseudonymised:
        return report, findings
    keep_text = report.issue.keep_text
    rewriter = _Rewriter(key, keep_text, known_names(analysis.files) if keep_text else {})
    whole = _Whole(report, [replace(it, records=[], plot=None, addresses=[]) for it in findings])
    rewritten: _Whole = rewriter.rewritten(whole)
    return rewritten.report, rewritten.findings


def pseudonym(address: str, key: bytes) -> str:
    return _keyed("host", ipaddress.ip_address(address).packed, key)


def without_addresses(text: str, key: bytes) -> str:
    def swap(match: re.Match[str]) -> str:
        # A colon after an IPv6 address may be punctuation, or come before a port.
        for end in (len(match[0]), match[0].rfind(":")):
            try:
                return pseudonym(match[0][:end], key) + match[0][end:]
            except ValueError:
                continue
        return match[0]

    def swap_network(match: re.Match[str]) -> str:
        with contextlib.suppress(ValueError):
            return _keyed("network", str(ipaddress.ip_network(match[0])).encode(), key)
        return match[0]

    text = _NETWORK.sub(swap_network, text) if "/" in text else text
    return _IPV4.sub(swap, _IPV6.sub(swap, text))


def _keyed(kind: str, name: bytes, key: bytes) -> str:
    return f"{kind}-{hmac.new(key, name, 'sha256').hexdigest()[:10]}"


def _declared(kind: Any) -> _Declared:
    if get_origin(kind) in (Union, UnionType):
        kind = next(arm for arm in get_args(kind) if arm is not NoneType)
    marks = get_args(kind)[1:] if get_origin(kind) is Annotated else ()
    holds = next((it for it in marks if isinstance(it, Holds)), None)
    return _Declared(holds, tuple(map(_declared, get_args(kind))))


@functools.cache
def _fields_of(kind: type) -> dict[str, _Declared]:
    return {name: _declared(it) for name, it in get_type_hints(kind, include_extras=True).items()}


class _Rewriter:
    def __init__(self, key: bytes, keep_text: bool, known: Known) -> None:
        self._key, self._keep_text, self._known = key, keep_text, known
        self._quoted: dict[str, str] = {}
        self._categories: dict[str, list[str]] = {}  # of the columns whose meaning is unknown
        self._rewritten_text = functools.cache(self._text)

    def rewritten(self, value: Any) -> Any:
        self.value(value, _Declared())  # so that it knows every name that a sentence can quote
        self._rewritten_text.cache_clear()
        return self.value(value, _Declared())

    def value(self, value: Any, declared: _Declared) -> Any:
        if type(value) in _NO_TEXT:
            return value
        if isinstance(value, str):
            return self._rewritten_text(value, declared.holds)
        inner = declared.inner or _UNDECLARED
        if isinstance(value, list | tuple):
            items = [self.value(item, inner[0]) for item in value]
            return type(value)(dict.fromkeys(items) if LEFT_OUT in items else items)
        if isinstance(value, dict):
            return {self.value(k, inner[0]): self.value(v, inner[1]) for k, v in value.items()}
        if is_dataclass(value) or isinstance(value, msgspec.Struct):
            whole = self._whole(value)
            kind: Any = type(value)
            fields = _fields_of(kind).items()
            return kind(**{name: self.value(getattr(whole, name), it) for name, it in fields})
        return value

    def _whole(self, value: Any) -> Any:
        """The values in which what one field holds depends on another."""
        if isinstance(value, CustodyEvent):
            return replace(value, details=dict(map(self._detail, value.details.items())))
        if self._keep_text:
            return value
        if isinstance(value, Layout):
            unknown = {key: texts for key, texts in value.categories.items() if not is_known(key)}
            self._categories |= unknown
            return replace(value, categories=value.categories | {key: [] for key in unknown})
        if isinstance(value, Contribution) and value.feature in self._categories:
            effect = value.sentence[value.sentence.rindex(". This moved") :]
            sentence = f"{value.name.capitalize()}: {LEFT_OUT}{effect}"
            return replace(value, value=LEFT_OUT, sentence=sentence)
        if isinstance(value, SampleFlow) and value.time is None:  # then the text is no time
            return replace(value, time_written=None)
        return value

    def _detail(self, detail: tuple[str, str]) -> tuple[str, str]:
        label, text = detail
        if label.partition(":")[0] in _FACTS_OF_CUSTODY:
            return detail
        return label, self._kept(text) if self._keep_text and label not in _NEVER_KEPT else LEFT_OUT

    def _text(self, text: str, holds: Holds | None) -> str:
        if holds is Holds.FILE_NAME:
            return ""
        if not text.strip():
            return text
        if holds and (holds in _PREFIXES or holds in _NEVER_SHOWN):
            stand_in = self._stand_in(text, holds)
            if holds in _PREFIXES:
                self._quoted[in_quotes(text)[1:-1]] = stand_in
            return stand_in
        if holds is Holds.SENTENCE:
            known = _QUOTED.sub(lambda it: self._quoted.get(it[0], LEFT_OUT), text)
            return without_addresses(known, self._key)
        if holds is Holds.FREE_TEXT:
            return self._kept(text) if self._keep_text else LEFT_OUT
        if holds is Holds.CLASS_NAME:
            if is_common_name(text) or _OWN_NAMES.fullmatch(text):
                return self._quoted.setdefault(text, text)
            if self._keep_text:
                return self._quoted.setdefault(text, self._kept(text))
            return self._renamed("class", text)
        if self._keep_text:
            return without_addresses(_QUOTED.sub(self._unquoted, text), self._key)
        if holds is Holds.COLUMN_NAME:
            return self._renamed("column", text)
        if holds is Holds.FEATURE_KEY:
            return text if is_known(text) else unknown_key(self._renamed("column", column_of(text)))
        return without_addresses(_QUOTED.sub(self._unquoted, text), self._key)

    def _stand_in(self, text: str, holds: Holds) -> str:
        if not (prefix := _PREFIXES.get(holds)):
            return LEFT_OUT
        with contextlib.suppress(ValueError):  # a client can give an address for a name
            return pseudonym(text.strip("[]"), self._key)
        return _keyed(prefix, f"{prefix}:{text.casefold().removesuffix('.')}".encode(), self._key)

    def _kept(self, text: str) -> str:
        """Addresses go first, since a short name could match a part of one."""
        parts = _PSEUDONYM_OF_AN_ADDRESS.split(without_addresses(_URL.sub("\0", text), self._key))
        parts[::2] = [without_known(it, self._known, self._stand_in) for it in parts[::2]]
        return "".join(parts).replace("\0", LEFT_OUT)

    def _renamed(self, kind: str, name: str) -> str:
        spelled_any_way = re.sub(r"[\W_]", "", name.casefold()) or name
        self._quoted[name] = _keyed(kind, spelled_any_way.encode(), self._key)
        return self._quoted[name]

    def _unquoted(self, quoted: re.Match[str]) -> str:
        return self._quoted.get(quoted[0], quoted[0])
