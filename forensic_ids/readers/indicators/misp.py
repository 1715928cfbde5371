"""MISP's JSON: events with their attributes and objects, or the result of a search."""

from collections.abc import Iterator
from typing import Any

from forensic_ids.readers.indicators.values import Listed, typed, with_port

NOT_FOR_DETECTION = "MISP marks it as not for detection (to_ids)"

_HOLDERS = ("response", "Event", "Attribute", "Object")  # a RelatedEvent is not the list's own


def attributes_in(document: Any, deleted: bool = False) -> Iterator[dict[str, Any]]:
    if isinstance(document, list):
        for item in document:
            yield from attributes_in(item, deleted)
    elif isinstance(document, dict):
        deleted = deleted or _flag(document.get("deleted")) is True
        if "type" in document and ("value" in document or "indicator" in document):
            yield document | {"deleted": deleted}
        else:
            for name in (*_HOLDERS, "indicators", "results"):  # the last two are OTX's
                yield from attributes_in(document.get(name), deleted)


def misp_entries(attributes: list[dict[str, Any]]) -> Iterator[Listed]:
    for number, it in enumerate(attributes, 1):
        if it["deleted"]:
            yield number, "it is marked as deleted", ""
        elif _flag(it.get("to_ids")) is False:
            yield number, NOT_FOR_DETECTION, ""
        else:
            text = str(it.get("value", it.get("indicator")))
            about = str(it.get("comment") or it.get("title") or "")
            for value in typed(str(it["type"]), text):
                yield number, value, with_port(value, text.replace("|", ":"), about)


def _flag(value: object) -> bool | None:
    """Older releases of MISP write a digit."""
    return {"true": True, "1": True, "false": False, "0": False}.get(str(value).lower())
