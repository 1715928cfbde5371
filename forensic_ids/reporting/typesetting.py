"""From the report's HTML to a PDF/A file that any machine can make again, byte for byte.

It is set in the DejaVu fonts that come with Matplotlib, not in the machine's. Those serve only for
characters that DejaVu lacks, and a character that no font has is spelled out as its code point.
"""

import contextlib
import hashlib
import io
import logging
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from forensic_ids.errors import NotPossibleError, UsageError
from forensic_ids.reporting.page_limit import parts_to_leave_out, without_parts
from forensic_ids.reporting.screen import for_print, without_loose_links

PANGO_HELP = (
    "The PDF needs the Pango library, which could not be loaded. Install it with "
    "`apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0` on Debian or Ubuntu, "
    "`brew install pango` on macOS, or `pacman -S mingw-w64-x86_64-pango` in MSYS2 on Windows."
)
_FACES = {
    "DejaVuSans": ("fids sans", "normal", "normal"),
    "DejaVuSans-Bold": ("fids sans", "bold", "normal"),
    "DejaVuSans-Oblique": ("fids sans", "normal", "italic"),
    "DejaVuSans-BoldOblique": ("fids sans", "bold", "italic"),
    "DejaVuSansMono": ("fids mono", "normal", "normal"),
    "DejaVuSansMono-Bold": ("fids mono", "bold", "normal"),
}
_MEDIA_TYPES = {".csv": "text#2fcsv", ".json": "application#2fjson"}
_SPELLING_NOTICE = """body::before {
  display: block; font-weight: bold;
  content: "Characters that no font could print are given as Unicode code points, in the form "
    "[U+nnnn]. The HTML form of a report has them as they were written.";
}"""
_MARGINS = 41 / 25.4 * 96  # at the top and the bottom together, in pixels, as in report.css


@dataclass(frozen=True)
class Fitting:
    """What was changed to make the PDF. It depends on the machine, so it goes on the record."""

    spelled_out: str = ""
    left_out: tuple[int, ...] = ()


@dataclass(frozen=True)
class Typeset:
    """An unsigned PDF. `versions` holds what it depends on beyond Python's libraries."""

    content: bytes
    fitting: Fitting
    versions: dict[str, str]
    unprintable: set[str]


def pdf_library() -> Any:
    """WeasyPrint, imported late: without Pango its import fails, and prints advice of its own."""
    try:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            import weasyprint
    except (OSError, ImportError) as error:
        raise NotPossibleError(PANGO_HELP) from error
    for name in ("weasyprint", "fontTools"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    return weasyprint


def typeset(
    html: str, checkpoint: bytes, listings: Mapping[str, bytes], time: datetime, most_pages: int
) -> Typeset:
    """The checkpoint is attached, and so are the listings, under their names."""
    fitting, printed = Fitting(), for_print(html)
    while True:
        document = _laid_out(printed, fitting)
        if more := parts_to_leave_out(printed, _heights(document), len(document.pages), most_pages):
            fitting = replace(fitting, left_out=(*fitting.left_out, *more))
            continue
        made = _written(document, fitting, checkpoint, listings, time)
        if not made.unprintable:
            return made
        if made.unprintable <= set(fitting.spelled_out):
            raise UsageError("Your logo or templates hold characters that no font here can print.")
        spelled_out = "".join(sorted(made.unprintable.union(fitting.spelled_out)))
        fitting = replace(fitting, spelled_out=spelled_out)


def typeset_as_before(
    html: str, checkpoint: bytes, listings: Mapping[str, bytes], time: datetime, fitting: Fitting
) -> Typeset:
    """Spell out and leave out just the same, whatever fonts this machine has."""
    return _written(_laid_out(for_print(html), fitting), fitting, checkpoint, listings, time)


def _laid_out(printed: str, fitting: Fitting) -> Any:
    weasyprint = pdf_library()
    page = without_loose_links(without_parts(printed, fitting.left_out))
    head, tag, body = page.partition("<body")
    body = body.translate({ord(c): f"[U+{ord(c):04X}]" for c in fitting.spelled_out})
    fonts = weasyprint.text.fonts.FontConfiguration()
    style = weasyprint.CSS(
        string=_font_faces() + _SPELLING_NOTICE * bool(fitting.spelled_out), font_config=fonts
    )
    fetcher = weasyprint.urls.URLFetcher(allowed_protocols={"data"}, fail_on_errors=True)
    with _self_contained():
        source = weasyprint.HTML(string=head + tag + body, url_fetcher=fetcher)
        return source.render(font_config=fonts, stylesheets=[style])


def _heights(document: Any) -> dict[str, float]:
    """Of each element that has an id, in pages."""
    heights: dict[str, float] = defaultdict(float)
    for page in document.pages:
        for name, (_, top, _, bottom) in page.anchors.items():
            heights[name] += (bottom - top) / (page.height - _MARGINS)
    return heights


@contextlib.contextmanager
def _self_contained() -> Iterator[None]:
    try:
        yield
    except pdf_library().urls.FatalURLFetchingError as error:
        raise UsageError(
            f"A report is self-contained, but your logo or templates refer outside it: {error}"
        ) from error


def _written(
    document: Any,
    fitting: Fitting,
    checkpoint: bytes,
    listings: Mapping[str, bytes],
    time: datetime,
) -> Typeset:
    weasyprint = pdf_library()
    from forensic_ids.audit.pdf import CHECKPOINT_ATTACHMENT
    from forensic_ids.reporting.signing import add_signature_field

    attachments = [  # a PDF must name them in order
        weasyprint.Attachment(
            file_obj=io.BytesIO(it), name=name, relationship="Data", created=time, modified=time
        )
        for name, it in sorted({CHECKPOINT_ATTACHMENT: checkpoint, **listings}.items())
    ]
    document.fonts = used = _UsedFonts()
    with _self_contained():
        content = document.write_pdf(
            pdf_variant="pdf/a-3b",
            attachments=attachments,
            finisher=lambda _, pdf: add_signature_field(_with_attachments_packed(pdf), time),
        )
    versions = {
        "pango": str(weasyprint.text.ffi.pango.pango_version()),
        "zlib": zlib.ZLIB_RUNTIME_VERSION,
        "fonts": " ".join(sorted(used.of_the_machine)) or "DejaVu",
    }
    return Typeset(content, fitting, versions, used.unprintable())


def _with_attachments_packed(pdf: Any) -> Any:
    """Left alone, they get zlib's slowest level, and media types from the machine's own list."""
    for it in pdf.objects:
        if isinstance(it, dict) and it.get("Type") == "/Filespec":
            stream = pdf.objects[int(it["EF"]["F"].split()[0])]
            stream.stream, stream.compress = [zlib.compress(stream.stream[0], 3)], False
            media_type = _MEDIA_TYPES.get(Path(it["UF"].string).suffix, "text#2fplain")
            stream.extra |= {"Filter": "/FlateDecode", "Subtype": f"/{media_type}"}
    return pdf


def font_folder() -> Path:
    found = find_spec("matplotlib")
    assert found and found.origin
    return Path(found.origin).with_name("mpl-data") / "fonts" / "ttf"


def _font_faces() -> str:
    return "".join(
        f'@font-face {{ src: url("{(font_folder() / name).with_suffix(".ttf").as_uri()}"); '
        f'font-family: "{family}"; font-weight: {weight}; font-style: {style} }}'
        for name, (family, weight, style) in _FACES.items()
    )


class _UsedFonts(dict[Any, Any]):
    """WeasyPrint puts each font here as it first draws with it.

    Left alone, it lets the machine's Pango name the font and its HarfBuzz cut it down, and each
    release of those does it differently.
    """

    def __init__(self) -> None:
        self.of_the_machine: set[str] = set()
        self._own = {(font_folder() / f"{name}.ttf").read_bytes(): name for name in _FACES}

    def __setitem__(self, key: Any, font: Any) -> None:
        font.hash = "".join(chr(ord("A") + int(digit)) for digit in f"{len(self):06}")
        if name := self._own.get(bytes(font.file_content)):
            font.subset = partial(_keep_only_used_glyphs, font)
        else:
            name = re.sub(r"[^A-Za-z0-9]", "", font.family) or "Font"
            self.of_the_machine.add(f"{name}-{hashlib.sha256(font.file_content).hexdigest()[:8]}")
            font.clean = partial(_clean_without_a_date, font, font.clean)
        font.name = f"/{font.hash}+{name}".encode()
        super().__setitem__(key, font)

    def unprintable(self) -> set[str]:
        """What no font has, and what only a layered colour font has, which would come out blank."""
        missing = {chr(point) for font in self.values() for point in font.missing}
        blank = "".join(
            text for font in self.values() if font.colr for text in font.to_unicode.values()
        )
        return missing | {character for character in blank if not character.isascii()}


def _keep_only_used_glyphs(font: Any, glyphs: dict[int, str], hinting: bool) -> None:
    from fontTools import subset
    from fontTools.ttLib import TTFont

    options = subset.Options(retain_gids=True, ignore_missing_glyphs=True, hinting=hinting)
    subsetter = subset.Subsetter(options)
    subsetter.populate(gids=glyphs)
    whole, cut = TTFont(io.BytesIO(font.file_content), recalcTimestamp=False), io.BytesIO()
    for table in {"GSUB", "GPOS", "GDEF", "MATH", "kern"} & set(whole.keys()):
        del whole[table]  # the subsetter would parse them before it dropped them, which is slow
    subsetter.subset(whole)
    whole.save(cut)
    font.file_content = cut.getvalue()


def _clean_without_a_date(font: Any, clean: Callable[..., None], *arguments: Any) -> None:
    """WeasyPrint rewrites emoji and variable fonts, which stamps them with the present time."""
    from fontTools.ttLib import TTFont

    clean(*arguments)
    if font.png or font.svg or "fvar" in font.tables:
        dated, undated = TTFont(io.BytesIO(font.file_content), recalcTimestamp=False), io.BytesIO()
        dated["head"].modified = dated["head"].created
        dated.save(undated)
        font.file_content = undated.getvalue()
