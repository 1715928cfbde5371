"""Beacons: a client that returns to one service at a steady interval, or keeps retrying it."""

from collections import defaultdict
from collections.abc import Iterator

from forensic_ids.detectors.contact.beacon_event import LOOSE, TIGHT, BeaconSettings, beacon_event
from forensic_ids.detectors.contact.check_ins import gather, steady
from forensic_ids.detectors.contact.peers import peers
from forensic_ids.detectors.contact.series import Series
from forensic_ids.detectors.detector import Scene
from forensic_ids.detectors.episodes import ALIKE, STEPS_PER_PERIOD
from forensic_ids.detectors.repeats import weakness
from forensic_ids.findings.events import Event
from forensic_ids.flows.protocols import TCP
from forensic_ids.flows.summary import ReadSummary
from forensic_ids.traffic.store import SECOND, Store
from forensic_ids.wording import span


class Beacon(BeaconSettings, frozen=True):
    name, sought = "Beacon", "beacons"
    stage = "control"
    needs = ("times",)

    def blind_spots(self, source: ReadSummary) -> Iterator[str]:
        if source.times != "none" and (coarse := source.time_resolution or 0) > 1:
            yield (
                f"Times are only good to {span(coarse)}, so no beacon with an interval under "
                f"{span(STEPS_PER_PERIOD * coarse)} could be sought."
            )

    def find(self, scene: Scene) -> list[Event]:
        store = scene.store
        if store.times == "none":
            return []
        events = []
        if gather(scene, self.check_ins[0], self.steady_seconds[0]):
            events = self._events(scene)
        store.run("DROP TABLE call; DROP TABLE series")
        return events

    def _events(self, scene: Scene) -> list[Event]:
        store = scene.store
        windows = [(self.jitter, self.steady_share[0]), TIGHT, LOOSE]
        rhythms = dict(steady(store, windows, self.check_ins[0]))
        store.put("steady", event=rhythms)
        store.run(f"""
            CREATE OR REPLACE TABLE found AS FROM call
            WHERE event IN (FROM steady)
            OR event IN (SELECT event FROM call GROUP BY event HAVING bool_and(anonymous))
            OR event IN (
                SELECT event FROM call SEMI JOIN (
                    FROM series WHERE failures >= greatest({self.retries}, 0.9 * calls)
                ) USING (event) WHERE protocol = {TCP} OR unit = 'look-up' GROUP BY event
                HAVING count(DISTINCT (dst, coalesce(sport, said))) >= {self.retries})""")
        rows = store.rows(f"""
            SELECT event, min(unit), count(*), count(*) FILTER (failed), count(*) FILTER (refused),
                min(t) / {SECOND}, max(t) / {SECOND},
                if(count(sent) > 0,
                    count_if(abs(coalesce(sent, 0) - usual) <= {ALIKE} * usual) / count(*), NULL),
                median(received::DOUBLE), coalesce(median(lasted), 0) / {SECOND},
                coalesce(sum(lasted) FILTER (NOT failed), 0) / {SECOND}
            FROM found f JOIN (
                SELECT event AS own, failed IS true AS fate,
                    median(coalesce(sent, 0)::DOUBLE) AS usual
                FROM found GROUP BY ALL
            ) ON own = event AND fate = (failed IS true) GROUP BY event ORDER BY event""")
        if not rows:
            return []
        known = peers(scene, "found")
        every = [Series(n, rhythms.get(n), known[n], *facts) for n, *facts in rows]
        graded = [(it, event) for it in every if (event := beacon_event(self, scene, it))]
        graded.sort(
            key=lambda pair: (
                weakness(pair[1]),
                pair[0].rhythm is None,
                -pair[0].peer.connections,
                pair[0].unit != "request",
            )
        )
        return _apart(store, [event for _, event in graded])


def _apart(store: Store, events: list[Event]) -> list[Event]:
    """Of the events that share a connection, the first."""
    sharing = defaultdict(set)
    for (numbers,) in store.rows("""
        SELECT DISTINCT list_sort(list(DISTINCT event)) FROM found
        GROUP BY id HAVING min(event) < max(event)"""):
        for number in numbers:
            sharing[number].update(numbers)
    kept, covered = [], set()
    for event in events:
        if event.number not in covered:
            kept.append(event)
            covered |= sharing[event.number]
    return sorted(kept, key=lambda it: it.number)
