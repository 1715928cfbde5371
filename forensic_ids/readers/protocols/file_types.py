"""A file's type by its first bytes. The media types are Zeek's, whose logs fill the same column.

The libraries for this take any text that starts with MZ for a program, and know neither macOS
programs nor scripts.
"""

import re
from collections.abc import Callable

Bytes = bytes | bytearray
Type = str | Callable[[Bytes], str | None]

PLAIN, JSON, XML, HTML = "text/plain", "text/json", "application/xml", "text/html"
SOAP = "application/soap+xml"
_OFFICE = "application/vnd.openxmlformats-officedocument"
_TEXT_TRIED = 2048  # bytes


def _windows_program(start: Bytes) -> str | None:
    header = int.from_bytes(start[60:64], "little")
    last_page = int.from_bytes(start[2:4], "little")
    fits = start.startswith(b"PE\0\0", header) or (len(start) >= 4 and last_page <= 512)
    return "application/x-dosexec" if fits else None


def _elf(start: Bytes) -> str:
    kind = int.from_bytes(start[16:18], "big" if start[5:6] == b"\x02" else "little")
    return "application/x-" + {1: "object", 3: "sharedlib", 4: "coredump"}.get(kind, "executable")


_ZIP_MEMBERS = {
    b"word/": f"{_OFFICE}.wordprocessingml.document",
    b"xl/": f"{_OFFICE}.spreadsheetml.sheet",
    b"ppt/": f"{_OFFICE}.presentationml.presentation",
    b"AndroidManifest.xml": "application/vnd.android.package-archive",
    b"classes.dex": "application/vnd.android.package-archive",
    b"META-INF/MANIFEST.MF": "application/java-archive",
}
_OPEN_DOCUMENT = re.compile(
    rb"mimetype(application/vnd\.oasis\.opendocument\.(?:text|spreadsheet|presentation|graphics))"
)


def _zip(start: Bytes) -> str:
    """The walk goes from member to member, so that a stored zip is not taken for the outer one."""
    if found := _OPEN_DOCUMENT.match(start, 30):
        return found[1].decode()
    at = 0
    while at >= 0:
        for name, kind in _ZIP_MEMBERS.items():
            if start.startswith(name, at + 30):
                return kind
        at = start.find(b"PK\x03\x04", at + 30 + int.from_bytes(start[at + 18 : at + 22], "little"))
    return "application/zip"


_COMPOUND_MARKS = {
    bytes.fromhex("84100c0000000000c000000000000046"): "application/x-msi",
    "PowerPoint Document".encode("utf-16-le"): "application/vnd.ms-powerpoint",
    "Workbook\0".encode("utf-16-le"): "application/vnd.ms-excel",
    bytes.fromhex("0908100000060500"): "application/vnd.ms-excel",
    "WordDocument".encode("utf-16-le"): "application/msword",
    bytes.fromhex("eca5c100"): "application/msword",
}


def _compound(start: Bytes) -> str:
    """Old Office files and installers share this container."""
    found = [(at, kind) for mark, kind in _COMPOUND_MARKS.items() if (at := start.find(mark)) > 0]
    return min(found)[1] if found else "application/x-ole-storage"


_BINARY: dict[bytes, Type] = {
    rb"MZ": _windows_program,
    rb"\x7fELF": _elf,
    rb"[\xce\xcf]\xfa\xed\xfe|\xfe\xed\xfa[\xce\xcf]|\xca\xfe\xba[\xbe\xbf]\0\0\0[\x01-\x14]": (
        "application/x-mach-o-executable"
    ),
    rb"\xca\xfe\xba\xbe..\0[\x2d-\x7f]": "application/x-java-applet",
    rb"dex\n\d{3}\0": "application/x-dex",
    rb"\0asm\x01\0": "application/wasm",
    rb"L\0\0\0\x01\x14\x02\0": "application/x-ms-shortcut",
    rb"[FCZ]WS[\x01-\x2f]...\0": "application/x-shockwave-flash",
    rb"ITSF\x03\0": "application/vnd.ms-htmlhelp",
    rb"\xe4\x52\x5c\x7b\x8c\xd8\xa7\x4d": "application/onenote",
    rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1": _compound,
    rb"%PDF-": "application/pdf",
    rb"\{\\rt": "text/rtf",
    rb"SQLite format 3\0": "application/x-sqlite3",
    rb"PK\x03\x04": _zip,
    rb"PK\x05\x06\0\0|PK\x07\x08PK": "application/zip",
    rb"Rar!\x1a\x07": "application/x-rar",
    rb"7z\xbc\xaf\x27\x1c": "application/x-7z-compressed",
    rb"\x1f\x8b\x08": "application/x-gzip",
    rb"BZh[1-9]1AY&SY": "application/x-bzip2",
    rb"\xfd7zXZ\0": "application/x-xz",
    rb"\x28\xb5\x2f\xfd": "application/zstd",
    rb"\x04\x22\x4d\x18": "application/x-lz4",
    rb"MSCF\0\0\0\0": "application/vnd.ms-cab-compressed",
    rb"xar!\0": "application/x-xar",
    rb"\xed\xab\xee\xdb": "application/x-rpm",
    rb"!<arch>\ndebian": "application/x-debian-package",
    rb"!<arch>\n": "application/x-archive",
    rb"Cr24[\x02\x03]\0": "application/chrome-ext",
    rb"\x89PNG": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8[79]a": "image/gif",
    rb"RIFF....WEBP": "image/webp",
    rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0": "image/x-ms-bmp",
    rb"II\*\0|MM\0\*": "image/tiff",
    rb"\0\0\x01\0[\x01-\x20]\0...[\0\xff][\0\x01]\0": "image/x-icon",
    rb"\0\0..ftypavi[fs]": "image/avif",
    rb"\0\0..ftyphei[cx]": "image/heic",
    rb"\0\0..ftypqt": "video/quicktime",
    rb"\0\0..ftypM4A": "audio/x-m4a",
    rb"\0\0..ftyp(?:iso|mp4|avc1|dash|M4V)": "video/mp4",
    rb"\x1a\x45\xdf\xa3.{,40}webm": "video/webm",
    rb"\x1a\x45\xdf\xa3": "video/x-matroska",
    rb"FLV\x01": "video/x-flv",
    rb"RIFF....AVI ": "video/x-msvideo",
    rb"RIFF....WAVE": "audio/x-wav",
    rb"ID3[\x02-\x04]\0": "audio/mpeg",
    rb"OggS\0": "application/ogg",
    rb"wOFF[\0O]": "application/font-woff",
    rb"wOF2[\0O]": "application/font-woff2",
    rb"\0\x01\0\0\0[\x04-\x40].{6}[A-Za-z][A-Za-z/2 ]{3}": "application/x-font-ttf",
    rb"OTTO\0": "application/vnd.ms-opentype",
    rb"\x30.{1,3}\x0a\x01\0\xa0.{2,8}\x06\x09\x2b\x06\x01\x05\x05\x07\x30": (
        "application/ocsp-response"
    ),
    rb".{257}ustar(?:\x0000|  \0)": "application/x-tar",
    rb".{32768}\x01CD001": "application/x-iso9660-image",
}

_SHEBANG = rb"#![^\n]{0,60}?[/ ]"
_PROLOGUE = rb"(?:<\?xml[^>]*+>\s*+|<!--(?>.*?-->)\s*+)*+"
_TEXT: dict[bytes, Type] = {
    _SHEBANG + rb"(?:[bd]?a|t?c|[kz])?sh\b": "text/x-shellscript",
    _SHEBANG + rb"python": "text/x-python",
    _SHEBANG + rb"perl": "text/x-perl",
    _SHEBANG + rb"ruby": "text/x-ruby",
    _SHEBANG + rb"node": "application/javascript",
    _SHEBANG + rb"php|<\?php": "text/x-php",
    rb"@ *(?:echo +off|rem\s|set(?:local)?\s)": "text/x-msdos-batch",
    rb"[(!;]+function ?\([\w, ]*\) ?\{|[\"']use strict[\"'];": "application/javascript",
    rb"-----BEGIN [A-Z ]*(?:CERTIFICATE|KEY)": "application/x-pem",
    _PROLOGUE + rb"<(?:!doctype\s+html|html|head|body|title|meta|script|iframe|h1|div)[\s>]": HTML,
    _PROLOGUE + rb"<(?:!doctype\s+)?svg[\s>]": "image/svg+xml",
    _PROLOGUE + rb"<[\w-]+:envelope\s": SOAP,
    rb"<\?xml\s|<[\w:.-]+\s+xmlns[:=]": XML,
    rb'(?:\[\s*)*+\{\s*(?:"(?:[^"\\]|\\.)*+"\s*:|\}\s*(?:[,\]]|\Z))': JSON,
    rb'\[\s*(?:(?:"[^"]*+"|-?[\d.]+)\s*,\s*["\d\[{-]|(?:"[^"]*+"\s*)?\]\s*\Z)': JSON,
}
TEXT_TYPES = frozenset((PLAIN, *_TEXT.values()))
_CONTROLS = bytes((*range(0x09), *range(0x0E, 0x1A), *range(0x1C, 0x20)))
_CONTROLS_TO_ZERO = bytes.maketrans(_CONTROLS, bytes(len(_CONTROLS)))
_ASCII = bytes(range(128))


def _matcher(table: dict[bytes, Type], flags: int) -> Callable[[Bytes], str | None]:
    # An empty group after each pattern shows which one matched, and lets the others fail at once.
    match = re.compile(b"|".join(b"(?:%s)()" % it for it in table), flags).match
    kinds = list(table.values())

    def first(start: Bytes) -> str | None:
        if not (found := match(start)):
            return None
        kind = kinds[(found.lastindex or 0) - 1]
        return kind if isinstance(kind, str) else kind(start)

    return first


_binary_type, _text_type = _matcher(_BINARY, re.DOTALL), _matcher(_TEXT, re.DOTALL | re.IGNORECASE)


def file_type(start: Bytes) -> str | None:
    if kind := _binary_type(start):
        return kind
    text = bytes(start[:_TEXT_TRIED])
    if text.startswith((b"\xff\xfe", b"\xfe\xff")):
        text = text.decode("utf-16", "replace").encode("ascii", "backslashreplace")
        if text.count(b"\\u") * 12 > len(text):
            return None
    text = text.removeprefix(b"\xef\xbb\xbf")
    before, control, _ = text.translate(_CONTROLS_TO_ZERO).partition(b"\0")
    # A script may have anything appended to it.
    if kind := _text_type(before.lstrip()):
        return kind
    return PLAIN if text and not control and _reads_as_text(text) else None


def _reads_as_text(text: bytes) -> bool:
    """Whether it is UTF-8, bar a character that was cut, or is mostly ASCII."""
    if text.isascii() or len(text.translate(None, _ASCII)) * 5 < len(text):
        return True
    return "\ufffd" not in text.decode(errors="replace")[: -1 if len(text) > 100 else None]
