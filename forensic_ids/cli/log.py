"""`fids log`."""

import json
from typing import TYPE_CHECKING

import click

from forensic_ids.cli.common import Outcome, command
from forensic_ids.cli.terminal import heading, say, table
from forensic_ids.errors import UsageError
from forensic_ids.ledger.entries import Action
from forensic_ids.wording import id_ranges, listed, moment, ranges

if TYPE_CHECKING:
    from forensic_ids.api.case import Case
    from forensic_ids.ledger.entries import Entry


@command("log", example="fids log\nfids log 7")
@click.argument("numbers", metavar="[ENTRY]...", nargs=-1, type=int)
@click.option("--full", is_flag=True, help="Show every entry's hashes, parameters and versions.")
def log(case: "Case", numbers: tuple[int, ...], full: bool) -> Outcome:
    """Show the ledger, with a long run of like entries in one line, or entries in full."""
    from forensic_ids.custody.history import like_runs
    from forensic_ids.ledger.chain import remarks

    entries = case.entries()
    if wrong := [number for number in numbers if not 1 <= number <= len(entries)]:
        raise UsageError(f"There is no entry {wrong[0]}: the ledger has 1 to {len(entries)}.")
    chosen = [entries[number - 1] for number in numbers] or entries
    noted = remarks(entries)

    def show() -> None:
        if numbers or full:
            for entry in chosen:
                _show_in_full(case, entry)
        else:
            rows = map(_row, like_runs(chosen))
            table(("Entry", "Time (UTC)", "Examiner", "Action", "Concerns"), rows, {0}, indent=0)
        for remark in noted:
            say(remark, "yellow")

    return Outcome({"entries": chosen, "remarks": noted}, show)


def _row(run: "list[Entry]") -> tuple[object, ...]:
    from forensic_ids.custody.exhibits import exhibit_ids

    last, actions = run[-1], ", ".join(dict.fromkeys(it.action for it in run))
    gist = _gist(last)
    if len(run) > 1:
        gist = last.parameters.get("collection", "")
        gist = f"{gist}  {id_ranges((id for it in run for id in exhibit_ids(it)), 5)}".strip()
    return ranges(it.seq for it in run), moment(last.time, zone=False), last.examiner, actions, gist


def _gist(entry: "Entry") -> str:
    from forensic_ids.casework.reviews import reviewed_in
    from forensic_ids.custody.exhibits import exhibit_ids

    facts = entry.parameters
    parts = [str(facts[key]) for key in ("id", "kind", "name") if key in facts]
    parts += [f"{facts['decision']} {listed(reviewed_in(entry), 5)}"] if "decision" in facts else []
    parts += [f"entry {facts['corrects']}"] if "corrects" in facts else []
    parts += [f"revokes {str(facts['revokes'])[:16]}"] if "revokes" in facts else []
    parts += [id_ranges(exhibit_ids(entry), 5)]
    names = [f.path.rpartition("/")[2] for name, f in entry.outputs.items() if name != "private"]
    parts += [listed((name for name in names if name != "*"), 5)]
    parts += [f"{key}={value}" for key, value in facts.get("statements", {}).items()]
    return "  ".join(filter(None, parts))


def _show_in_full(case: "Case", entry: "Entry") -> None:
    heading(f"Entry {entry.seq}: {entry.action}")
    rows = [
        ("Time", entry.time.isoformat()),
        ("Examiner", f"{entry.examiner}, key {entry.key_id}"),
        ("Hash", entry.sha256),
    ]
    for label, named in (("Input", entry.inputs), ("Output", entry.outputs)):
        rows += [(label, f"{file.sha256}  {file.path}") for file in named.values()]
    stated = {key: value for key, value in entry.parameters.items() if key != "certificates"}
    rows.append(("Parameters", json.dumps(stated, ensure_ascii=False)))
    if "private" in entry.outputs and entry.outputs["private"].path in case.workspace.withheld:
        rows.append(("Private", "withheld from this bundle"))
    elif "private" in entry.outputs and entry.action != Action.PASSWORD:
        private = case.workspace.private(entry, object)
        rows.append(("Private", json.dumps(private, ensure_ascii=False)))
    rows.append(("Versions", ", ".join(f"{k} {v}" for k, v in entry.versions.items())))
    table((), rows)
