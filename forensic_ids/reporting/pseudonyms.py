"""A report with nothing in it that names a person or a machine.

It goes by what each field is declared to hold (`forensic_ids.identifying`), not by searching the
finished text. Addresses, classes and columns get keyed pseudonyms; free text is left out.
"""

import functools
import hmac
import ipaddress
import re
from dataclasses import is_dataclass, replace
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import msgspec

from forensic_ids.custody.history import CustodyEvent
from forensic_ids.detectors.catalogue import KIND_NAMES
from forensic_ids.findings.records import SampleFlow
from forensic_ids.flows.catalogue import column_of, is_known, unknown_key
from forensic_ids.flows.rows import Layout
from forensic_ids.identifying import Holds
from forensic_ids.model.explanation.records import Contribution
from forensic_ids.model.label_rules import OUTLIER
from forensic_ids.readers.logs.label_names import is_common_name
from forensic_ids.reporting.model import Report

LEFT_OUT = "[left out of this copy]"

_IPV4 = re.compile(r"(?<!\d)\d{1,3}(?:\.\d{1,3}){3}(?!\d)")
_IPV6 = re.compile(r"(?<![0-9a-z])[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,}(?:(?:\.\d{1,3}){3})?", re.I)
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


def as_issued(report: Report, key: bytes) -> Report:
    if not report.issue.pseudonymised:
        return report
    rewriter = _Rewriter(key, report.issue.keep_text)
    rewriter.value(report, Report)  # so that it knows every name that a sentence can quote
    rewritten: Report = rewriter.value(report, Report)
    return rewritten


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

    return _IPV4.sub(swap, _IPV6.sub(swap, text))


def _keyed(kind: str, name: bytes, key: bytes) -> str:
    return f"{kind}-{hmac.new(key, name, 'sha256').hexdigest()[:10]}"


@functools.cache
def _fields_of(kind: type) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


class _Rewriter:
    def __init__(self, key: bytes, keep_text: bool) -> None:
        self._key, self._keep_text = key, keep_text
        self._quoted: dict[str, str] = {}
        self._categories: dict[str, list[str]] = {}  # of the columns whose meaning is unknown

    def value(self, value: Any, kind: Any) -> Any:
        if get_origin(kind) in (Union, UnionType):
            kind = next(arm for arm in get_args(kind) if arm is not NoneType)
        if isinstance(value, str):
            marks = get_args(kind)[1:] if get_origin(kind) is Annotated else ()
            return self._text(value, next((it for it in marks if isinstance(it, Holds)), None))
        inner = get_args(kind) or (Any, Any)
        if isinstance(value, list | tuple):
            items = [self.value(item, inner[0]) for item in value]
            return type(value)(dict.fromkeys(items) if LEFT_OUT in items else items)
        if isinstance(value, dict):
            return {self.value(k, inner[0]): self.value(v, inner[1]) for k, v in value.items()}
        if is_dataclass(value) or isinstance(value, msgspec.Struct):
            kind, whole = type(value), self._whole(value)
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
        is_fact = label.partition(":")[0] in _FACTS_OF_CUSTODY
        return label, text if is_fact or (
            self._keep_text and label not in _NEVER_KEPT
        ) else LEFT_OUT

    def _text(self, text: str, holds: Holds | None) -> str:
        if holds is Holds.FILE_NAME:
            return ""
        if holds is Holds.GUESSABLE_HASH:
            return LEFT_OUT
        if self._keep_text or not text.strip():
            return without_addresses(text, self._key)
        if holds is Holds.FREE_TEXT:
            return LEFT_OUT
        if holds is Holds.CLASS_NAME:
            common = is_common_name(text) or _OWN_NAMES.fullmatch(text)
            return text if common else self._renamed("class", text)
        if holds is Holds.COLUMN_NAME:
            return self._renamed("column", text)
        if holds is Holds.FEATURE_KEY:
            return text if is_known(text) else unknown_key(self._renamed("column", column_of(text)))
        text = re.sub(r"(?<=“).*?(?=”)|(?<=^it repeats the column ).*", self._unquoted, text)
        return without_addresses(text, self._key)

    def _renamed(self, kind: str, name: str) -> str:
        spelled_any_way = re.sub(r"[\W_]", "", name.casefold()) or name
        self._quoted[name] = _keyed(kind, spelled_any_way.encode(), self._key)
        return self._quoted[name]

    def _unquoted(self, quoted: re.Match[str]) -> str:
        return self._quoted.get(quoted[0], quoted[0])
