"""The traffic store: the tables of some exhibits, in DuckDB. `traffic.loading` opens one.

Each kind of record is a view under its own name, such as `flows`, with the exhibit in `evidence`.
Assembled flows are the view `connections`, in which each has the `id` of its first flow.
For exhibits that share a clock, the table `examined` has them in the form that rules read.
There, times are whole microseconds and hosts are numbers, so sums are exact and every order is
total: results do not depend on the number of threads. A missing host, port or protocol is -1.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from forensic_ids.flows.summary import ReadSummary, Times
from forensic_ids.traffic.records import Assembly, FlowRef, Sight
from forensic_ids.traffic.settings import NOTHING_STATED, NetworkSettings

if TYPE_CHECKING:
    from forensic_ids.database import Database

SECOND = 1_000_000
RECORD_BITS = 40  # a flow's `id` is its exhibit's position, and then so many bits for its record
RECORD = f"(id % {1 << RECORD_BITS})"
COARSE_SECONDS = 60  # a coarser clock gives no rate and no interval
ADDRESS_TYPES = "coalesce(type, 'A') IN ('A', 'AAAA', 'ANY', '*', 'NB')"  # of look-ups
END_FLOWS = "min_by(id, (t, id)) FILTER (t IS NOT NULL), max_by(id, (t, id)) FILTER (t IS NOT NULL)"


@dataclass(frozen=True)
class ExhibitTables:
    """`tables` holds Parquet files by the name of their view."""

    evidence: str
    summary: ReadSummary
    tables: Mapping[str, Path]


@dataclass(frozen=True)
class Assembled:
    summary: Assembly
    joined: Path
    pieces: Path


@dataclass(frozen=True)
class Store:
    db: "Database"
    exhibits: Sequence[ExhibitTables]
    assemblies: Sequence[Assembled] = ()
    has_content: bool = False
    network: NetworkSettings = NOTHING_STATED
    linked: Collection[str] = ()  # the views of content that have a table behind them

    @property
    def with_flows(self) -> list[ExhibitTables]:
        """Some logs give only other kinds of record."""
        return [it for it in self.exhibits if it.summary.flows]

    @property
    def times(self) -> Times:
        return self.exhibits[0].summary.times

    @property
    def resolution(self) -> float:
        """Seconds between the times that the coarsest clock of any flows can tell apart."""
        return max(it.summary.time_resolution or 0.0 for it in self.with_flows or self.exhibits)

    @property
    def timed(self) -> bool:
        """Whether the times can show how fast things happened."""
        return self.times != "none" and self.resolution <= COARSE_SECONDS

    @property
    def sights(self) -> dict[int, Sight]:
        """By the position of each exhibit that may not have seen both directions."""
        known = {name: it for each in self.assemblies for name, it in each.summary.sight.items()}
        return {n: known[it.evidence] for n, it in enumerate(self.exhibits) if it.evidence in known}

    def run(self, sql: str) -> None:
        self.db.execute(sql)

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return self.db.execute(sql).fetchall()

    def put(self, name: str, **columns: Iterable[int]) -> None:
        """Make a table of whole numbers."""
        unnested = (
            f"unnest('{list(map(int, values))}'::BIGINT[]) AS {column}"
            for column, values in columns.items()
        )
        self.run(f"CREATE OR REPLACE TABLE {name} AS SELECT {', '.join(unnested)}")

    def moment(self, t: int | None) -> datetime | None:
        if t is None or self.times == "none":
            return None
        epoch = datetime(1970, 1, 1, tzinfo=UTC if self.times == "utc" else None)
        try:
            return epoch + timedelta(microseconds=t)
        except OverflowError:
            return None

    def written(self, flow_ids: Iterable[int | None]) -> dict[int | None, str]:
        """The source's own text for these flows' times, unless they are in UTC."""
        if self.times != "as-written":
            return {}
        # Such an exhibit is examined alone, so an id is a record.
        self.put("shown", record=filter(None, flow_ids))
        return dict(
            self.rows("SELECT record, start_as_written FROM flows SEMI JOIN shown USING (record)")
        )

    def evidence_of(self, flow_id: str) -> str:
        """SQL for the exhibit of the flow or connection whose `id` is in this column."""
        from forensic_ids.database import sql_list  # quick commands import this file

        names = sql_list(it.evidence for it in self.exhibits)
        return f"{names}[({flow_id} >> {RECORD_BITS}) + 1]"

    def reference(self, flow_id: int) -> FlowRef:
        exhibit, record = divmod(flow_id, 1 << RECORD_BITS)
        return FlowRef(self.exhibits[exhibit].evidence, record)


def both_ways(unit: str) -> str:
    """SQL for the packets or bytes of a row, in whichever directions are known."""
    return f"coalesce(fwd_{unit}::HUGEINT + bwd_{unit}, fwd_{unit}, bwd_{unit})"
