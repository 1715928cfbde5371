"""One look for every figure. Colours differ in lightness, so they survive grey print."""

import functools
import hashlib
import io
import logging
import re
import textwrap
import warnings
from collections.abc import Callable
from typing import Any, ParamSpec

from markupsafe import Markup

from forensic_ids.wording import visible

logging.getLogger("matplotlib").setLevel(logging.ERROR)  # it announces its first font scan

import matplotlib  # noqa: E402
from matplotlib.axes import Axes  # noqa: E402
from matplotlib.figure import Figure  # noqa: E402

P = ParamSpec("P")

INK, DARK, LIGHT, WARM, GREY = "#1b2430", "#1f4e79", "#9cc3e6", "#e08a1e", "#8a94a0"
WIDTH = 6.7  # inches: the text block of a page

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "fids",
    "text.parse_math": False,
    "font.size": 7.5,
    "font.family": "DejaVu Sans",
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.labelcolor": INK,
    "axes.formatter.useoffset": False,
    "text.color": INK,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "grid.color": "#e3e7ec",
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "timezone": "UTC",
}
_IDENTIFIER = re.compile(r'(?:(?<= id=")|(?<=href="#)|(?<=url\(#))[a-zA-Z]\w+(?=[^<>]*>)')
_FONTS = "'fids sans', 'Noto Sans', 'DejaVu Sans', sans-serif"


def figure(draw: Callable[P, Figure]) -> Callable[P, Markup]:
    """Turn a function that draws a figure into one that gives inline SVG."""

    @functools.wraps(draw)
    def as_svg(*arguments: P.args, **options: P.kwargs) -> Markup:
        out = io.StringIO()
        with matplotlib.rc_context(), warnings.catch_warnings():
            matplotlib.rcdefaults()  # a matplotlibrc in the current folder must not restyle it
            matplotlib.rcParams.update(_STYLE)
            warnings.simplefilter("ignore")  # glyphs missing here come from the reader's fonts
            drawn = draw(*arguments, **options)
            drawn.savefig(
                out, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
            )
        return Markup(_inline(out.getvalue()))

    return as_svg


def _inline(svg: str) -> str:
    """Drop what only a file needs, and keep this figure's identifiers apart from the others'."""
    svg = svg[svg.index("<svg") :]
    svg = re.sub(r"<style.*?</style>|<!--.*?-->", "", svg, flags=re.DOTALL)
    svg = re.sub(r'<g id="[^"]*"', "<g", svg)
    svg = re.sub(r' width="[\d.]+pt" height="[\d.]+pt"', ' role="img"', svg, count=1)
    svg = re.sub(r"<[^>]*>", lambda tag: _rounded(tag[0]), svg)
    # Matplotlib's identifiers are hashes of unrounded numbers, which differ between systems.
    names = list(dict.fromkeys(_IDENTIFIER.findall(svg)))
    unnamed = _IDENTIFIER.sub(lambda found: f"n{names.index(found[0])}", svg)
    suffix = hashlib.sha256(unnamed.encode()).hexdigest()[:8]
    svg = _IDENTIFIER.sub(lambda found: f"n{names.index(found[0])}-{suffix}", svg)
    return re.sub(r">\s*\n\s*<", "><", svg).replace("'DejaVu Sans'", _FONTS)


def _rounded(tag: str) -> str:
    return re.sub(r"-0(\.0+)?(?![\d.])", "0", re.sub(r"(\d\.\d\d)\d+", r"\1", tag))


def axes(
    height: float, left: float = 0.75, right: float = 0.2, bottom: float = 0.45, top: float = 0.12
) -> tuple[Figure, Axes]:
    """One plot with fixed margins, all in inches."""
    drawn = Figure(figsize=(WIDTH, height))
    box = (left / WIDTH, bottom / height, 1 - (left + right) / WIDTH, 1 - (bottom + top) / height)
    return drawn, drawn.add_axes(box)


def rows_axes(
    labels: list[str], row_height: float = 0.22, right: float = 0.2, top: float = 0.12
) -> tuple[Figure, Axes]:
    """A plot with one named row for each label, the first at the top."""
    labels = [
        "\n".join(textwrap.wrap(visible(label), 62, max_lines=2, placeholder="…"))
        for label in labels
    ]
    longest = max(len(line) for label in labels for line in label.split("\n"))
    if any("\n" in label for label in labels):
        row_height = max(row_height, 0.27)
    height = 0.5 + top + row_height * len(labels)
    drawn, plot = axes(height, left=0.2 + 0.058 * longest, right=right, top=top)
    plot.set_yticks(range(len(labels)), labels, linespacing=0.95)
    plot.set_ylim(len(labels) - 0.4, -0.6)
    plot.tick_params(axis="y", length=0)
    plot.grid(axis="x")
    return drawn, plot
