"""The ledger in other tools' forms: DSSE envelopes, and CASE/UCO JSON-LD."""

import base64
import uuid
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from forensic_ids.custody.exhibits import Exhibit, exhibits
from forensic_ids.custody.history import custody_events
from forensic_ids.custody.recorder import Recorder
from forensic_ids.custody.workspace import Workspace
from forensic_ids.documents import write_json
from forensic_ids.ledger import store
from forensic_ids.ledger.entries import PAYLOAD_TYPE, Entry, RecordedFile
from forensic_ids.ledger.signing import Envelope, Signature

Node = dict[str, Any]

_UCO = "https://ontology.unifiedcyberontology.org/uco"
_CONTEXT = {
    "case-investigation": "https://ontology.caseontology.org/case/investigation/",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
    **{
        f"uco-{name}": f"{_UCO}/{name}/"
        for name in ("action", "core", "identity", "observable", "tool", "types")
    },
}


def export_ledger(recorder: Recorder, path: Path) -> Entry:
    return recorder.export(path, "ledger", partial(_write_envelopes, recorder.workspace))[0]


def export_case_uco(recorder: Recorder, path: Path) -> Entry:
    def write(draft: Path) -> None:
        write_json(
            draft, {"@context": _CONTEXT, "@graph": list(_Graph(recorder.workspace).nodes())}
        )

    return recorder.export(path, "case-uco", write)[0]


def _write_envelopes(workspace: Workspace, path: Path) -> None:
    """One envelope on each line, as in-toto bundles have them; a list, for a `.json` name."""
    envelopes = [
        Envelope(
            PAYLOAD_TYPE,
            row.statement.encode(),
            [Signature(row.key_id, base64.b64decode(row.signature))],
        )
        for row in store.read(workspace.ledger)
    ]
    if path.suffix.lower() == ".json":
        write_json(path, envelopes)
    else:
        path.write_bytes(msgspec.json.Encoder().encode_lines(envelopes))


class _Graph:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.chain = workspace.chain()
        self.namespace = uuid.UUID(self.chain.entries[0].case_uid)
        self.exhibits = {exhibit.file: exhibit for exhibit in exhibits(workspace)}
        self.events = {event.seq: event for event in custody_events(workspace)}

    def nodes(self) -> Iterator[Node]:
        entries = self.chain.entries
        yield self._node("case-investigation:Investigation", "case") | {
            "uco-core:name": self.workspace.case_id,
            "uco-core:object": [self._link(f"entry {entry.seq}") for entry in entries],
        }
        for key, enrolment in self.chain.enrolled.items():
            yield self._node("uco-identity:Person", f"key {key}") | {
                "uco-core:name": enrolment.identity.name,
                "uco-core:description": f"Signs with the key whose fingerprint is {key}.",
            }
        for version in sorted({_tool_version(entry) for entry in entries}):
            yield self._node("uco-tool:Tool", f"fids {version}") | {
                "uco-core:name": "fids",
                "uco-tool:version": version,
            }
        for entry in entries:
            yield self._action(entry)
            yield from (self._file(file) for file in entry.outputs.values())
            yield from self._provenance(entry)

    def _link(self, name: str) -> Node:
        return {"@id": f"urn:uuid:{uuid.uuid5(self.namespace, name)}"}

    def _node(self, kind: str, name: str) -> Node:
        return self._link(name) | {"@type": kind}

    def _links(self, files: Iterable[RecordedFile]) -> list[Node]:
        return [self._link(file.path) for file in dict.fromkeys(files)]

    def _action(self, entry: Entry) -> Node:
        lines = [f"Ledger entry {entry.seq}, with SHA-256 {entry.sha256}."]
        if event := self.events.get(entry.seq):
            lines += [event.summary, *(f"{label}: {text}" for label, text in event.details.items())]
        else:
            lines.append(f"Parameters: {msgspec.json.encode(entry.parameters).decode()}")
        record = [self._link(f"provenance {entry.seq}")] if entry.outputs else []
        return self._node("case-investigation:InvestigativeAction", f"entry {entry.seq}") | {
            "uco-core:name": entry.action,
            "uco-core:description": "\n".join(lines),
            "uco-action:endTime": {"@type": "xsd:dateTime", "@value": entry.time.isoformat()},
            "uco-action:performer": self._link(f"key {entry.key_id}"),
            "uco-action:instrument": self._link(f"fids {_tool_version(entry)}"),
            "uco-action:object": self._links(entry.inputs.values()),
            "uco-action:result": self._links(entry.outputs.values()) + record,
        }

    def _provenance(self, entry: Entry) -> Iterator[Node]:
        if entry.outputs:
            record = self._node("case-investigation:ProvenanceRecord", f"provenance {entry.seq}")
            record["uco-core:object"] = self._links(entry.outputs.values())
            for exhibit in filter(None, map(self.exhibits.get, entry.outputs.values())):
                record["case-investigation:exhibitNumber"] = exhibit.id
            yield record

    def _file(self, file: RecordedFile) -> Node:
        exhibit: Exhibit | None = self.exhibits.get(file)
        hashes = {"SHA256": file.sha256}
        hashes |= {"MD5": exhibit.md5, "SHA1": exhibit.sha1} if exhibit else {}
        folder, _, name = file.path.rpartition("/")
        name = exhibit.name if exhibit else name
        named = self._node("uco-observable:FileFacet", f"name of {file.path}")
        named["uco-observable:fileName"] = name
        if not (exhibit and exhibit.in_place):
            named["uco-observable:filePath"] = f"{folder}/{name}"
        if exhibit:
            named["uco-observable:sizeInBytes"] = exhibit.size
        content = self._node("uco-observable:ContentDataFacet", f"content of {file.path}")
        content["uco-observable:hash"] = [
            self._node("uco-types:Hash", f"{method} of {file.path}")
            | {
                "uco-types:hashMethod": method,
                "uco-types:hashValue": {"@type": "xsd:hexBinary", "@value": value},
            }
            for method, value in hashes.items()
        ]
        return self._node("uco-observable:File", file.path) | {
            "uco-core:hasFacet": [named, content]
        }


def _tool_version(entry: Entry) -> str:
    return entry.versions.get("fids", "unknown")
