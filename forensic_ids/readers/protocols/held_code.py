"""Code in a file whose type does not show it. Only the first bytes are read, and none unpacked."""

import re

from forensic_ids.readers.protocols.file_types import HTML, PLAIN, XML, Bytes

_TEXT_TRIED = 8192  # bytes
_MARKS_NEEDED = 2
_SUFFIX = rb"\.(?:exe|dll|scr|com|pif|cpl|msi|bat|cmd|ps1|vb[es]|jse|wsf|hta|lnk|chm|iso|img|xll)"
_PROGRAM_NAME = re.compile(rb"(?i)" + _SUFFIX + rb"\Z")
_MEMBER = re.compile(rb"PK(?:\x03\x04.{22}(..)..|\x01\x02.{24}(..).{16})", re.DOTALL)
_FEW_MEMBERS = 3  # among many files, one of JavaScript belongs to a web page
_NAME_IN_HEADER = re.compile(rb"(?i)[\w ()-]{3}" + _SUFFIX)
_OLD_MACROS = ("_VBA_PROJECT".encode("utf-16-le"), b"Attribut\0e VB_")
_ENCODED_PROGRAM = re.compile(rb"TV(?:qQAAMAAAAEAAAA|pQAAIAAAAEAA8A)|4[dD]5[aA]90000300000004")
_WINDOWS_OBJECTS = (
    b"wscript.shell", b"scripting.filesystemobject", b"adodb.stream", b"shell.application",
    b"winmgmts:", b"wscript.sleep", b"wscript.createobject", b"<hta:application",
)  # fmt: skip
_SCRIPTS = {
    "PowerShell": (
        b"new-object ", b"invoke-expression", b"iex(", b"iex ", b"|iex", b"| iex", b"[system.",
        b"::frombase64string", b".downloadstring(", b".downloadfile(", b"net.webclient", b"$env:",
        b"invoke-webrequest", b"invoke-restmethod", b"start-process ", b"start-sleep", b"-bxor",
        b"set-strictmode", b"$erroractionpreference", b"[reflection.", b"[byte[]]", b"add-type ",
        b"function invoke-", b"[cmdletbinding", b"write-host ", b"powershell -", b"powershell.exe",
        b"-windowstyle hidden", b"-w hidden", b"-executionpolicy ", b" -nop ", b" -enc ",
    ),
    "Windows script": (
        *_WINDOWS_OBJECTS,
        b"createobject(", b"on error resume next", b"end function", b"end sub", b"executeglobal",
    ),
    "shell commands": (
        b"wget http", b"curl -o", b"chmod +x", b"chmod 777", b"cd /tmp", b"busybox ", b"rm -rf ",
        b"tftp -", b"/dev/tcp/", b"| sh", b"| bash", b"bash -i",
    ),
}  # fmt: skip


def held_code(kind: str | None, start: Bytes) -> str | None:
    if kind == PLAIN:
        return _in_text(start[:_TEXT_TRIED])
    if kind in (HTML, XML):
        return "Windows script" if _is_windows_page(start[:_TEXT_TRIED].lower()) else None
    if start.startswith(b"PK\x03\x04"):
        return _in_zip(start, plain=kind == "application/zip")
    if start.startswith(b"\xd0\xcf\x11\xe0") and any(it in start for it in _OLD_MACROS):
        return "macros"
    if kind == "application/x-rar" and _NAME_IN_HEADER.search(start[:300]):
        return "a program"
    if kind == "application/x-iso9660-image" and b"This program cannot be run" in start:
        return "a program"
    return None


def _in_text(text: Bytes) -> str | None:
    if _ENCODED_PROGRAM.search(text):
        return "an encoded program"
    text = text.replace(b"\0", b"").lower()
    marks = {kind: sum(it in text for it in own) for kind, own in _SCRIPTS.items()}
    kind = max(marks, key=marks.__getitem__)
    return kind if marks[kind] >= _MARKS_NEEDED else None


def _is_windows_page(text: Bytes) -> bool:
    """Old web pages have VBScript too, and others write about it."""
    if b"<hta:application" in text:
        return True
    script = text.partition(b"<script")[2].partition(b"</script")[0]
    return any(it in script for it in _WINDOWS_OBJECTS)


def _in_zip(start: Bytes, plain: bool) -> str | None:
    names = {
        bytes(start[it.end() : it.end() + min(int.from_bytes(it[1] or it[2], "little"), 500)])
        for it in _MEMBER.finditer(start)
    }
    if any(it.endswith(b"vbaProject.bin") for it in names):
        return "macros"
    lone_script = len(names) <= _FEW_MEMBERS and any(it.lower().endswith(b".js") for it in names)
    return "a program" if plain and (lone_script or any(map(_PROGRAM_NAME.search, names))) else None
