"""A user's SQL on the questioned evidence of an analysis."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import duckdb
import pyarrow as pa

from forensic_ids.casework.analysis import Analysis, how_to_analyse
from forensic_ids.casework.artifacts.content import CONTENT, NAMES, linked, linked_tables
from forensic_ids.casework.artifacts.exhibits import FLOW_TABLE, SUMMARY, exhibit_tables
from forensic_ids.casework.artifacts.findings import ASSEMBLED, ASSEMBLY, FINDINGS, assemblies
from forensic_ids.custody.artifacts import Artifacts
from forensic_ids.database import Database
from forensic_ids.errors import NotPossibleError, UsageError
from forensic_ids.flows.summary import ReadSummary
from forensic_ids.traffic.content_records import NOUNS
from forensic_ids.traffic.loading import open_store
from forensic_ids.traffic.read_only import POINTER
from forensic_ids.traffic.store import Store
from forensic_ids.traffic.user_views import OF_CONTENT, OF_FLOWS, show_only
from forensic_ids.wording import id_ranges, listed

VIEWS = (*OF_FLOWS, *OF_CONTENT, "findings")


@dataclass(frozen=True)
class Views:
    """Some of `VIEWS`. Only the artifacts behind these are hashed, and only they can be opened."""

    analysis: Analysis
    names: Sequence[str]

    @cached_property
    def files(self) -> Artifacts:
        held, names = self.analysis.files, self.names
        flows = [FLOW_TABLE] if OF_FLOWS.keys() & names else []
        cited = held.cite_each(self.analysis.exhibits(), SUMMARY, *ASSEMBLED, *flows)
        cited |= held.cite(*(linked(it) for it in names if it in OF_CONTENT))
        for view, artifact in (("connections", NAMES), ("findings", FINDINGS)):
            cited |= held.cite(artifact) if view in names else {}
        return Artifacts(held.locate, cited)

    @cached_property
    def _summaries(self) -> dict[str, ReadSummary]:
        return self.files.read_each(SUMMARY)

    def lacking(self) -> list[str]:
        """Those that an earlier release did not compute. Shown as empty, they would mislead."""
        read, lacking = self._summaries.values(), set()
        if any(it.flows for it in read) and not any(ASSEMBLY.owners(self.files.names())):
            lacking.add("connections")
        if any(it.has_addresses for it in read) and CONTENT not in self.analysis.files:
            lacking.update(OF_CONTENT)
        return [it for it in self.names if it in lacking]

    def notes(self) -> list[str]:
        """What a reader of the result could otherwise get wrong."""
        notes, read = [], self._summaries
        if not read:
            notes.append("The case has no questioned evidence, so the views are empty.")
        written = [it for it in read if read[it].times == "as-written"]
        if written and OF_FLOWS.keys() & self.names:
            notes.append(
                f"No UTC time is known for {id_ranges(written)}, so `time` is null there. The "
                "source's own text is in connections.time_as_written and flows.start_as_written."
            )
        if OF_CONTENT.keys() & self.names:
            content = self.analysis.files.optional(CONTENT)
            if content and not content.is_read:
                notes.append("Content was not read, because case.toml turns that off.")
            elif read:
                held = {it.kind for it in content.counts if it.records} if content else set()
                if empty := [it for it in self.names if it in NOUNS and it not in held]:
                    notes.append(
                        f"The evidence gives no rows at all for {listed(empty, len(empty))}. "
                        "That does not show that there was no such traffic."
                    )
        return notes

    def require_all(self) -> None:
        if lacking := self.lacking():
            raise NotPossibleError(
                f"The latest analysis was made by an earlier release, and has no view "
                f"{lacking[0]}. {how_to_analyse(self.analysis.workspace)}"
            )

    @contextmanager
    def opened(self, tables: Mapping[str, Callable[[], pa.Table]]) -> Iterator[Database]:
        """`tables` makes the views that are not the traffic store's."""
        self.require_all()
        with self.store() as store:
            show_only(store, self.names, {it: tables[it]() for it in tables if it in self.names})
            yield store.db

    @contextmanager
    def store(self, *others: Path) -> Iterator[Store]:
        """The traffic store behind the views. `others` are further files that it may open."""
        files = self.files
        tables, linked = exhibit_tables(files), linked_tables(files)
        with (
            self.analysis.workspace.scratch() as scratch,
            open_store(tables, scratch, assemblies(files), linked, others) as store,
        ):
            yield store


@contextmanager
def explaining_errors() -> Iterator[None]:
    """Arrow passes an error on as text when it arises after the first rows."""
    try:
        yield
    except RecursionError:
        raise UsageError(
            "The query is nested too deeply. Keep its expressions and subqueries within 100 "
            "levels, and use IN for a long list of values."
        ) from None
    except (duckdb.Error, pa.ArrowException, OSError, UnicodeError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        if str(error).startswith("Out of Memory"):
            raise NotPossibleError(
                "The query needs more memory than fids allows itself. Ask for fewer rows or "
                "columns, or for smaller lists."
            ) from error
        if needed := re.search(r"exists in the (\w+) extension", str(error)):
            raise UsageError(
                f"The query needs DuckDB's {needed[1]} extension, and fids loads none. {POINTER}"
            ) from error
        own = re.search(f"{UsageError.__name__}: (.*)", str(error))  # from a function of ours
        raise UsageError(f"{own[1] if own else str(error).strip()}\n{POINTER}") from error
