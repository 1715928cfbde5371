"""The bounded data behind each finding's plot, from the table `cited`."""

from collections import defaultdict
from collections.abc import Mapping

from forensic_ids.findings.events import Drawing, Unit
from forensic_ids.findings.records import Plot
from forensic_ids.traffic.overview import bar_width
from forensic_ids.traffic.store import SECOND, Store
from forensic_ids.wording import span

MOST_POINTS = 300
SINCE_FIRST = "Seconds after the first began"

_AMOUNTS = {
    "packets": ("fwd_packets", "Packets sent"),
    "bytes": ("fwd_bytes", "Bytes sent"),
}


def shown(points: int, total: int) -> str:
    return f" {points:,} of {total:,} are shown." if points < total else ""


def draw(store: Store, wanted: Mapping[int, Drawing], unit: Unit) -> dict[int, Plot]:
    if not (store.timed and wanted):
        return {}
    spans = store.rows("SELECT event, min(t), max(t) FROM cited WHERE t IS NOT NULL GROUP BY event")
    plots: dict[int, Plot] = {}
    for drawing in sorted(set(wanted.values())):
        chosen = [row for row in spans if wanted.get(row[0]) == drawing]
        widths = {event: bar_width(last - first, store.resolution) for event, first, last in chosen}
        store.put(
            "drawn", event=list(widths), first=[row[1] for row in chosen], width=[*widths.values()]
        )
        if drawing == "ports":
            plots |= _ports(store)
        elif drawing == "hosts":
            plots |= _hosts(store)
        else:
            plots |= _activity(store, drawing, widths, unit)
    return plots


def _ports(store: Store) -> dict[int, Plot]:
    plots = {}
    for event, total, points in store.rows(f"""
        SELECT event, count(*), min_by([t - first, dport], hash(id), {MOST_POINTS})
        FROM cited JOIN drawn USING (event) GROUP BY event"""):
        points.sort()
        caption = "Each point is one probe." + shown(len(points), total)
        x, y = [t / SECOND for t, _ in points], [float(port) for _, port in points]
        plots[event] = Plot("ports", caption, SINCE_FIRST, "Destination port", x, y)
    return plots


def _hosts(store: Store) -> dict[int, Plot]:
    plots = {}
    for event, total, points in store.rows(f"""
        WITH reached AS (
            SELECT event, min(t - first) AS since, count(*) OVER (PARTITION BY event) AS total,
                row_number() OVER (PARTITION BY event ORDER BY since, dst) AS place
            FROM cited JOIN drawn USING (event) GROUP BY event, dst)
        SELECT event, total, list([since, place] ORDER BY place) FROM reached
        WHERE (total - place) % (1 + total // {MOST_POINTS}) = 0 GROUP BY event, total"""):
        caption = "Each point is the first probe of a host." + shown(len(points), total)
        x, y = [t / SECOND for t, _ in points], [float(place) for _, place in points]
        plots[event] = Plot("hosts", caption, SINCE_FIRST, "Hosts probed so far", x, y)
    return plots


def _activity(
    store: Store, drawing: Drawing, widths: Mapping[int, int], unit: Unit
) -> dict[int, Plot]:
    amount, label = _AMOUNTS.get(drawing, ("1", f"{unit.capitalize()}s"))
    bars: dict[int, dict[float, float]] = defaultdict(dict)
    for event, start, height in store.rows(f"""
        SELECT event, (t - first) // width * width AS start, coalesce(sum({amount}), 0)
        FROM cited JOIN drawn USING (event) WHERE t IS NOT NULL GROUP BY ALL ORDER BY ALL"""):
        bars[event][start / SECOND] = float(height)
    plots = {}
    for event, heights in bars.items():
        step = widths[event] / SECOND
        caption = f"Each bar covers {span(step)}. A {unit} counts wholly in the bar where it began."
        if len(heights) > 1:
            x, y = list(heights), list(heights.values())
            plots[event] = Plot("activity", caption, SINCE_FIRST, label, x, y, step)
    return plots
