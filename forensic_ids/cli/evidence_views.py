"""Exhibits and collections in the terminal."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from forensic_ids.cli.terminal import say, table
from forensic_ids.custody.collections import Collection
from forensic_ids.custody.exhibits import Exhibit, readable
from forensic_ids.custody.intake import Taken
from forensic_ids.grouping import grouped
from forensic_ids.wording import counted, id_ranges, listed

_MOST_NAMED = 8


def show_taken(
    taken: Sequence[Taken], held: Sequence[Exhibit], groups: Sequence[Collection], in_place: bool
) -> None:
    verbs = {"added": "Registered" if in_place else "Added", "duplicate": "Received again"}
    exhibits, collections = {it.id: it for it in held}, {it.id: it for it in groups}
    for id, files in grouped((it.collection or it.id, it) for it in taken if it.id).items():
        first, again = files[0], sum(it.outcome == "duplicate" for it in files)
        verb = verbs["duplicate" if again == len(files) else "added"]
        matched = sum(it.hash_checked for it in files)
        if first.collection:
            it = collections[first.collection]
            say(f"{verb}: {id}  {it.name}  ({it.extent}, {it.size:,} bytes), as {it.numbers}")
            checked = f"  ({matched:,} match their acquisition hashes)" * bool(matched)
            say(f"Digest {it.digest}{checked}", indent=2)
            if 0 < again < len(files):
                say(f"The case already had the content of {counted(again, 'file')}.", indent=2)
            if empty := [each.source for each in files if each.size == 0]:
                say(f"Empty, with nothing to analyse: {listed(empty)}.", "yellow", 2)
        else:
            for each in files:
                say(f"{verbs[each.outcome]}: {id}  {each.source}  ({each.size:,} bytes)")
            say(
                f"SHA-256 {first.sha256}" + "  (matches the acquisition hash)" * bool(matched),
                None,
                2,
            )
            if first.size == 0:
                say("The file is empty: it is held, but has nothing to analyse.", "yellow", 2)
        if id in collections and (it := collections[id]).kind == "archive" and it.files:
            say(f"An archive of {it.extent} ({it.size:,} bytes), as {it.numbers}", indent=2)
        show_unopened(exhibits[str(each.id)] for each in files)
    for reason, sources in grouped((it.reason, it.source) for it in taken if not it.id).items():
        named = listed(sources, _MOST_NAMED)
        say(f"Not added: {named} {'is' if len(sources) == 1 else 'are each'} {reason}.", "yellow")
    if groups:
        say(f"`fids evidence list {groups[0].id}` shows each file with its hash.", "dim")


def show_unopened(exhibits: Iterable[Exhibit]) -> None:
    for text, concerned in grouped(_unopened({it.id: it for it in exhibits}.values())).items():
        named = listed((f"{it.id} ({it.name})" for it in concerned), _MOST_NAMED)
        text = text.replace(" ID ", f" {concerned[0].id.partition('.')[0]} ")
        say(f"{named}: {text}", "yellow", 2)


def _unopened(exhibits: Iterable[Exhibit]) -> Iterator[tuple[str, Exhibit]]:
    """What is wrong with any archives among them, and why members will not be read."""
    for it in (each for exhibit in exhibits for each in (exhibit, *exhibit.members)):
        if cause := it.member.passed_over if it.member else it.opened and it.opened.listing.problem:
            yield cause, it


def show_holdings(held: Sequence[Exhibit], groups: Sequence[Collection]) -> None:
    """One line for each file that came alone, and one for each collection."""
    exhibits, collections = {it.id: it for it in held}, {it.id: it for it in groups}
    rows = {}
    for exhibit in held:
        if exhibit.stands_alone:
            extent = f" (archive, {collections[exhibit.id].extent})" if exhibit.opened else ""
            rows[exhibit.id] = _row(exhibit, exhibit.name + extent)
        for it in (collections[id] for id in exhibit.within if id not in rows):
            files = [exhibits[id] for id in it.ids]
            name = f"{it.name} ({it.extent}: {it.numbers})"
            name += f", and {len(it.left_out):,} not added" * bool(it.left_out)
            rows[it.id] = (it.id, _role(files), f"{it.size:,}", it.digest, name + _place(files))
    _table(rows.values())
    if groups:
        digests = "The hash of a folder is a digest of its files' hashes. "
        say(
            digests * any(it.kind != "archive" for it in groups)
            + f"To see each file: `fids evidence list {groups[0].id}`, or --all.",
            "dim",
        )
    _hint_at_roles(held)


def show_files(
    held: Sequence[Exhibit],
    groups: Sequence[Collection],
    unread: Mapping[str, str],
    gave: Mapping[str, str],
) -> None:
    """Each file and member, under each name that it has in these collections."""
    names = grouped((it.id, it.name) for each in groups for it in (*each.files, *each.members))
    listing = {it.id: it for each in held for it in (each, *each.members)}
    _table(
        _row(it, name)
        for id, it in listing.items()
        for name in dict.fromkeys(names.get(id, [it.name]))
    )
    for each in groups:
        if each.digest:
            say(f"Digest of {each.id}{' (its members)' * (each.kind == 'archive')}: {each.digest}")
        for it in each.left_out:
            say(f"Not added: {it.name} ({it.reason}).", "yellow")
    for id in filter(gave.__contains__, listing):
        say(f"{id} gave {gave[id]}.")
    causes = {id: cause for id, cause in unread.items() if id in listing}
    causes |= {it.id: cause for cause, it in _unopened(held)}
    for cause, ids in grouped((cause, id) for id, cause in causes.items()).items():
        say(f"{id_ranges(ids, len(ids))}: {cause}", "yellow")
    _hint_at_roles(held)


def _table(rows: Iterable[Sequence[object]]) -> None:
    table(("Exhibit", "Role", "Bytes", "SHA-256", "Name"), rows, right={2}, indent=0)


def _row(exhibit: Exhibit, name: str) -> tuple[object, ...]:
    role = _role([exhibit])
    return exhibit.id, role, f"{exhibit.size:,}", exhibit.sha256, name + _place([exhibit])


def _role(exhibits: Sequence[Exhibit]) -> str | None:
    roles = {"disposed of" if it.disposed else it.role for it in readable(exhibits)}
    return roles.pop() if len(roles) == 1 else "mixed"


def _place(exhibits: Sequence[Exhibit]) -> str:
    return " (in place)" * all(it.in_place for it in exhibits)


def _hint_at_roles(held: Sequence[Exhibit]) -> None:
    if any(it.role is None and not it.disposed for it in readable(held)):
        say("Where no role is shown, `fids analyze` decides it from the labels.", "dim")
