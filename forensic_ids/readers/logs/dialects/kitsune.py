"""The Kitsune data sets: 115 unnamed running statistics for each packet."""

from dataclasses import replace

from forensic_ids.flows.meanings.kitsune import KITSUNE_KEYS
from forensic_ids.readers.logs.dialects import dialect as d
from forensic_ids.readers.logs.dialects.dialect import Dialect

_WIDTH = len(KITSUNE_KEYS)


def _headerless(cells: list[str]) -> tuple[str, ...] | None:
    """The published files have neither header nor labels."""
    if len(cells) in (_WIDTH, _WIDTH + 1) and any("." in cell for cell in cells):
        try:
            values = [float(cell) for cell in cells[-_WIDTH:]]
        except ValueError:
            return None
        # The first statistics are one packet count that fades ever more slowly.
        if 1 <= values[0] <= values[3] <= values[6] <= values[9] <= values[12]:
            return tuple(map(str, range(len(cells))))
    return None


def _refine(names: list[str], clues: frozenset[str]) -> Dialect:
    """With one column more, the first is the packet's number and the others move up."""
    shift = int(str(_WIDTH) in names)
    columns = {str(at + shift): d.number(key) for at, key in enumerate(KITSUNE_KEYS)}
    return replace(KITSUNE, columns={"0": d.ROW_NUMBER, **columns, "x": d.LABEL}, refine=None)


KITSUNE = Dialect(
    "kitsune",
    "a table of Kitsune's packet statistics",
    {},
    headerless=_headerless,
    signatures=(tuple(map(str, range(_WIDTH))),),
    notes=("Each row describes one packet and the traffic before it, not a flow.",),
    refine=_refine,
)
