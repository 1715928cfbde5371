"""Where each file that a result rests on came from. Nothing here reads a file.

Replay shows that a step's outputs follow from its inputs. That proves nothing if an input is
itself an invented result, so only four kinds of file may enter from outside, each under a name
that says so. Under any other name, an input must be the output of a step.
"""

from collections.abc import Iterator

from forensic_ids.custody.private import PRIVATE
from forensic_ids.ledger.chain import Chain
from forensic_ids.ledger.entries import Action, Entry, RecordedFile

_RESULTS = "artifacts/analysis/"
_DESCRIPTIONS = {
    "exhibit": "an exhibit",
    "package": "an imported model package",
    "list": "a list of indicators",
    "stated": "an examiner's statement",
    "result": "the output of a step",
}


def _origin(file: RecordedFile, producer: Entry) -> str | None:
    if producer.outputs.get(PRIVATE) == file:  # a step's too: replay does not compute that one
        return "stated"
    if producer.is_step:
        return "result"
    if producer.action == Action.ADD and producer.outputs.get("exhibit") == file:
        return "exhibit" if file.path.startswith("evidence/") else None
    if producer.action == Action.ADD_INDICATORS:
        return "list"
    return "package" if producer.action == Action.MODEL_IMPORT else None


def unfounded(chain: Chain) -> Iterator[tuple[Entry, str]]:
    """Every file that is passed off as something that it is not."""
    for entry in chain.entries:
        for file in () if entry.is_step else entry.outputs.values():
            is_report = entry.action == Action.REPORT and file.path.startswith("reports/")
            misplaced = file.path.startswith((_RESULTS, "reports/"))
            if not is_report and (misplaced or _origin(file, entry) is None):
                yield entry, f"is not a step, yet records the output {file.path}"
        if entry.is_step or entry.action != Action.EXPORT:
            for name, file in entry.inputs.items():
                prefix = name.partition("/")[0]
                wanted = prefix if prefix in _DESCRIPTIONS else "result"
                if _origin(file, chain.producers[file]) != wanted:
                    what = _DESCRIPTIONS[wanted]
                    yield entry, f"uses {file.path} as {name}, but that file is not {what}"
