"""Which flows are one connection, and which of them give its counts.

The flows between the same two ends come in order of time. Each either joins the connection before
it or begins a new one. Within a connection, a *view* is a chain of flows from one kind of source
that do not repeat each other, so that their counts add up. The fullest view is the one counted.
"""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from forensic_ids.compiled import part, stage
from forensic_ids.flows.protocols import ACK, FIN, PSH, RST
from forensic_ids.flows.timeouts import (
    DISORDER_MICROSECONDS,
    IDLE,
    IDLE_ONE_SIDED_TCP,
    IDLE_OPEN_TCP,
)
from forensic_ids.traffic.store import SECOND

Records = NDArray[np.void]

_EXACT = 1_000  # a clock that ticks this fast can show two flows to be the same
_SOONEST_RETRY, _LAST_RETRY = 900_000, 130 * SECOND  # after the SYN before, and after the first
_SHORTEST_TIMEOUT = 30 * SECOND
_ROUNDING = 2 * SECOND  # of a start that was worked out from a duration in whole seconds
_MOST_VIEWS = 32


class Cut(IntEnum):
    UNKNOWN = 0
    INTERVAL = 1
    CONNECTION = 2
    CAPTURE = 3


class Stage(IntEnum):
    NONE = 0
    SO_FAR = 1
    FURTHER = 2
    LAST = 3


# A pair of values is for the two directions: from the lower end, and from the higher.
PIECE = np.dtype(
    [
        ("ends", "i8"),  # equal for the flows between the same two ends
        ("t", "i8"),
        ("until", "i8"),
        ("source", "i8"),  # equal for the same kind of source, and the same sensor
        ("packets", "f8", 2),  # below 0 where the flow holds nothing of this direction
        ("bytes", "f8", 2),
        ("flags", "i2", 2),  # below 0 where they are not known
        ("exhibit", "i4"),
        ("progress", "i1"),  # a `Stage`
        ("opens", "?"),  # it shows the opening of a TCP connection
        ("midway", "?"),  # it shows that it lacks that opening
        ("tcp", "?"),
        ("has_ports", "?"),
        # The results.
        ("view", "i8"),
        ("connection", "i8"),  # the place of its earliest piece
        ("counted", "u1", 2),
    ],
    align=True,
)
EXHIBIT = np.dtype([(name, "i8") for name in ("cut", "basis", "tick", "first", "last", "end")])
"""`first` and `last` are when its first and last flows began, and `end` when all had ended."""

_VIEW = np.dtype(
    [
        ("first", "i8"),  # the place of its earliest piece, which also names it
        ("latest", "i8", 2),
        ("until", "i8"),
        ("packets", "f8", 2),
        ("bytes", "f8", 2),
        ("flags", "i2", 2),
    ],
    align=True,
)


def match(pieces: Records, exhibits: Records, skew: int) -> None:
    """Fill in the results. `skew` is how far apart the clocks of two sensors may be."""
    _match(pieces, exhibits, skew, np.zeros(_MOST_VIEWS, _VIEW))


@part
def _overlap(first: int, end: int, other_first: int, other_end: int, leeway: int) -> bool:
    """Whether two spans share more than the leeway, or half of the shorter."""
    shared = min(end, other_end) - max(first, other_first)
    shorter = min(end - first, other_end - other_first)
    if not shorter:
        return shared == 0 and first < other_end and other_first < end
    return shared > min(leeway, shorter // 2)


@part
def _side_by_side(one: np.void, other: np.void) -> bool:
    """Whether two exhibits cover the same time, which the files of a ring buffer do not."""
    return _overlap(one["first"], one["end"], other["first"], other["end"], DISORDER_MICROSECONDS)


@part
def _repeats(old: np.void, new: np.void, exhibits: Records, skew: int, alone: bool) -> bool:
    """Whether two flows of one kind of source count the same packets."""
    theirs, own = exhibits[old["exhibit"]], exhibits[new["exhibit"]]
    tick, later = max(theirs["tick"], own["tick"]), new["t"] - old["t"]
    same_end = abs(new["until"] - old["until"]) <= min(tick, SECOND)
    alike = old["packets"][0] == new["packets"][0] and old["packets"][1] == new["packets"][1]
    alike = alike and old["bytes"][0] == new["bytes"][0] and old["bytes"][1] == new["bytes"][1]
    if old["progress"] == Stage.SO_FAR or new["progress"] == Stage.SO_FAR:
        return bool(later <= tick + _ROUNDING or new["t"] < old["until"])
    if old["exhibit"] == new["exhibit"] or new["progress"] == Stage.FURTHER:
        if later or own["cut"] == Cut.CAPTURE:
            return False
        if tick <= _EXACT:
            return bool(own["cut"] == Cut.CONNECTION or (alike and same_end))
        is_copy = new["until"] > new["t"] or old["exhibit"] != new["exhibit"]
        return bool(alike and same_end and is_copy)
    if not later or _overlap(
        old["t"], old["until"], new["t"], new["until"], max(tick, DISORDER_MICROSECONDS)
    ):
        return True
    if later > skew:
        return False
    if not _side_by_side(theirs, own):  # unless a clock is ahead, which a whole session can show
        is_session = old["opens"] and new["opens"] and min(new["packets"][0], new["packets"][1]) > 2
        return bool(alone and alike and is_session)
    # A run of equal flows that goes on past the end of one file is no repeat of that file.
    return bool(alone or new["t"] <= theirs["last"])


@part
def _place(
    pieces: Records, at: int, views: Records, exhibits: Records, skew: int, alone: bool
) -> tuple[int, int, bool]:
    """The view that a piece can extend, the piece that it follows there, and whether it repeats
    any piece. Either of the first two is -1 where there is none.
    """
    new, chosen, followed, best, is_repeat = pieces[at], -1, -1, -1, False
    for slot in range(len(views)):
        if pieces[views[slot]["first"]]["source"] != new["source"]:
            continue
        before, clashes = -1, False
        for way in range(2):
            latest = views[slot]["latest"][way]
            if new["packets"][way] >= 0 and latest >= 0:
                before = max(before, latest)
                clashes |= _repeats(pieces[latest], new, exhibits, skew, alone)
        fit = 0 if before < 0 else 1 + int(pieces[before]["exhibit"] == new["exhibit"])
        is_repeat |= clashes
        if fit == 1:  # captures of the same time are from two sensors
            theirs, own = exhibits[pieces[before]["exhibit"]], exhibits[new["exhibit"]]
            clashes |= own["cut"] == Cut.CAPTURE and _side_by_side(theirs, own)
        if not clashes and (fit, before) > (best, followed):
            chosen, followed, best = slot, before, fit
    return chosen, followed, is_repeat


@part
def _is_closed(view: np.void) -> bool:
    one, other = view["flags"][0], view["flags"][1]
    return bool((one | other) & RST or one & other & FIN)


@part
def _in_time(new: np.void, views: Records, slack: int) -> bool:
    """Whether the connection had been silent for no longer than a capture's flow may be."""
    until, closed, up, down = views[0]["until"], False, False, False
    for view in views:
        until, closed = max(until, view["until"]), closed or _is_closed(view)
        up, down = up or view["latest"][0] >= 0, down or view["latest"][1] >= 0
    patience = IDLE_OPEN_TCP if up and down else IDLE_ONE_SIDED_TCP
    if new["progress"] == Stage.FURTHER:
        patience = IDLE_OPEN_TCP
    elif closed or not new["tcp"]:
        patience = IDLE
    return bool(new["t"] - until <= patience * SECOND + slack)


@part
def _continues(
    old: np.void, new: np.void, view: np.void, views: Records, own: np.void, began: int
) -> bool:
    """Whether a flow goes on with the connection of the one before it from the same source."""
    cut, same_file = own["cut"], old["exhibit"] == new["exhibit"]
    if not new["has_ports"] or (same_file and cut == Cut.CAPTURE):
        return False
    lasted, pause = old["until"] - old["t"], new["t"] - old["until"]
    timed_out = (
        lasted >= _SHORTEST_TIMEOUT and abs(pause) <= min(lasted // 2, 60 * SECOND) + own["tick"]
    )
    if cut == Cut.UNKNOWN:
        return bool(timed_out)
    if new["opens"]:
        one, other = view["flags"][0], view["flags"][1]
        if (one | other) & (FIN | RST):
            return False
        if (one | other) & PSH or one & other & ACK:
            # Some exporters repeat all the flags so far in each record of a long connection.
            return bool(timed_out and cut == Cut.INTERVAL)
        unacknowledged = max(old["flags"][0], old["flags"][1]) > 0
        retried = new["t"] - old["t"] >= _SOONEST_RETRY and new["t"] - began <= _LAST_RETRY
        return bool(unacknowledged and retried)
    if same_file and cut == Cut.CONNECTION:
        # Such a source takes a connection up again only after it has timed out.
        goes_on = new["midway"] and pause >= SECOND
    else:
        goes_on = new["midway"] or old["progress"] != Stage.LAST
    goes_on = goes_on or new["progress"] == Stage.FURTHER
    return bool(goes_on and _in_time(new, views, own["tick"]))


@part
def _joins(
    pieces: Records, at: int, views: Records, exhibits: Records, skew: int, slot: int, followed: int
) -> bool:
    new, began = pieces[at], pieces[pieces[at - 1]["connection"]]["t"]
    own = exhibits[new["exhibit"]]
    slack, until = max(skew, own["tick"]), began
    for view in views:
        first = pieces[view["first"]]
        slack, until = max(slack, exhibits[first["exhibit"]]["tick"]), max(until, view["until"])
        if first["source"] != new["source"] and new["t"] < view["until"]:
            return True  # another source has one flow where this has several
    if followed >= 0:
        return _continues(pieces[followed], new, views[slot], views, own, began)
    if new["opens"] or own["cut"] == Cut.UNKNOWN or not new["has_ports"]:
        return bool(new["t"] - until <= slack)
    return _in_time(new, views, slack)


@part
def _size(view: np.void, pieces: Records, exhibits: Records) -> tuple[float, bool, float, int]:
    """Of equally full views, a capture comes first, since it holds the packets themselves."""
    is_capture = exhibits[pieces[view["first"]]["exhibit"]]["cut"] == Cut.CAPTURE
    packets, volume = view["packets"], view["bytes"]
    return packets[0] + packets[1], is_capture, volume[0] + volume[1], -view["first"]


@part
def _extreme(views: Records, pieces: Records, exhibits: Records, fullest: bool) -> int:
    chosen = 0
    for slot in range(1, len(views)):
        if (
            _size(views[slot], pieces, exhibits) > _size(views[chosen], pieces, exhibits)
        ) == fullest:
            chosen = slot
    return chosen


@part
def _count(pieces: Records, first: int, end: int, views: Records, exhibits: Records) -> None:
    """Count the fullest view. Another gives a direction of which it saw more, in like bytes."""
    fullest = views[_extreme(views, pieces, exhibits, len(views) > 0)]
    basis = exhibits[pieces[fullest["first"]]["exhibit"]]["basis"]
    for way in range(2):
        chosen = fullest
        for view in views:
            is_alike = exhibits[pieces[view["first"]]["exhibit"]]["basis"] == basis
            if is_alike and view["packets"][way] > chosen["packets"][way]:
                chosen = view
        for at in range(first, end):
            pieces[at]["counted"][way] = pieces[at]["view"] == chosen["first"]


@part
def _extend(view: np.void, piece: np.void, at: int, is_new: bool) -> None:
    if is_new:
        view["first"], view["until"] = at, piece["until"]
    piece["view"], view["until"] = view["first"], max(view["until"], piece["until"])
    for way in range(2):
        if is_new:
            view["latest"][way], view["flags"][way] = -1, 0
            view["packets"][way] = view["bytes"][way] = 0
        view["flags"][way] |= max(piece["flags"][way], 0)
        if piece["packets"][way] >= 0:
            view["latest"][way] = at
            view["packets"][way] += piece["packets"][way]
            view["bytes"][way] += piece["bytes"][way]


@stage
def _match(pieces: Records, exhibits: Records, skew: int, slots: Records) -> None:
    # Numba would compile the parts once more for each constant that they were first given.
    first, used, alone = len(pieces) * 0, 0, len(pieces) > 0
    for at in range(len(pieces)):
        piece, views, slot, joins = pieces[at], slots[:used], -1, False
        same_ends = at > 0 and piece["ends"] == pieces[first]["ends"]
        if same_ends:
            slot, followed, is_repeat = _place(pieces, at, views, exhibits, skew, alone)
            joins = is_repeat and followed < 0
            joins = joins or _joins(pieces, at, views, exhibits, skew, slot, followed)
        if not joins:
            if used:
                _count(pieces, first, at, views, exhibits)
            alone = not same_ends or piece["t"] - pieces[first]["t"] > skew
            first, used, slot = at, 0, -1
        is_new = slot < 0
        if is_new and used == len(slots):
            slot = _extreme(slots[:used], pieces, exhibits, not is_new)
        elif is_new:
            slot, used = used, used + 1
        piece["connection"] = first
        _extend(slots[slot], piece, at, is_new)
    if used:
        _count(pieces, first, len(pieces), slots[:used], exhibits)
