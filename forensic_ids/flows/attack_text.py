"""Text that is typical of attacks on web servers.

The patterns are for decoded text in lower case, and are read by both RE2 and Python.
"""

import re
from functools import cache
from urllib.parse import unquote_plus

# Shell commands that ordinary text is unlikely to hold. ANY_COMMAND adds those that are also words.
DISTINCTIVE_COMMAND = (
    r"(whoami|uname|i[fp]config|systeminfo|netstat|tasklist|powershell|certutil|pwd)\b"
    r"|cat +[/.]|ls +[-/]|ps +-?(aux|ef)|net +(user|view|group|localgroup)|cmd(\.exe)? +/c"
    r"|(wget|curl|tftp) +(-|https?:|\d)|(nc|ncat|chmod|rm|sudo) +[-+\d]|(ba)?sh +-[ci]\b"
    r"|(python\d?|perl|php) +-[cer]\b|/bin/(ba|z|da)?sh\b|busybox|cd +/|ping +-[cn]"
)
ANY_COMMAND = (
    rf"{DISTINCTIVE_COMMAND}|(id|ls|dir|hostname|ps|env)( *$|[&;| ])|(echo|type|cat|cd|find) "
)

_GAP = r"(\s|/\*[^*]{0,40}\*/)+"
ATTACKS = {
    "JNDI look-ups": r"jndi:(ldaps?|rmi|dns|iiop):|\$\{(jndi:|[^}]{0,12}\$\{(lower|upper|env|::-))",
    "Shellshock": r"\(\) *\{ *[:_a-z][^}]{0,20}; *\}",
    "SQL injection": (
        rf"\bunion{_GAP}(all{_GAP})?select\b"
        r"|['\")] *(or|and) +\(?['\"]?\w+['\"]? *(=|like) *['\"\w]"
        r"|\d +(or|and) +\d+ *= *\d|\b(pg_sleep|sleep|benchmark)\(\d|waitfor +delay"
        r"|information_schema\.|xp_cmdshell|\b(extractvalue|updatexml|load_file)\("
        r"|' *order +by +\d|' *; *(drop|select|insert|exec) "
    ),
    "path traversal": (
        r"(\.{2,4}[/\\]{1,4}){4}|\.\.[/\\].{0,80}(\b(win|boot|system)\.ini|web-inf|wp-config|system32|\.ssh)"
        r"|/etc/(passwd|shadow)\b|/proc/self/|(\.\.%c0%af|%c0%ae%c0%ae)|=(php|expect|phar)://"
    ),
    "command injection": (
        rf"([;|`\n]|&&|\$\() *({DISTINCTIVE_COMMAND})($|[^=])|\$\{{ifs\}}"
        r"|([=\d ][;|]|&&|`|\$\() *(id|ls|dir) *($|[;`)&])"
        rf"|[?&](cmd|exec|command)=({DISTINCTIVE_COMMAND})"
        r"|\b(shell_exec|passthru|call_user_func_array)\b|\bsystem\(|<\?php|allow_url_include"
        r"|getruntime\(\)|#_memberaccess|class\.module\.classloader"
    ),
    "template injection": r"\{\{ *\d+ *\* *'?\d+'? *\}\}|\{\{[^}]{0,60}__(class|globals|import)__",
    "remote file inclusion": r"[?&](page|file|include|template)=(https?|ftp)://\d+(\.\d+){3}[:/]",
    "cross-site scripting": (
        r"(<script[^>]{0,80}>|\bon(error|load|mouseover|focus) *=|javascript:)[^<]{0,200}"
        r"(\b(alert|prompt|confirm) *[(`]|document\.cookie)"
    ),
}

SENT_COMMANDS = "system commands or script code"
_COMMAND_IN_FORM = (
    rf"=({DISTINCTIVE_COMMAND})($|[^=])|=@?(eval|assert|ini_set)\W?\(|=response\.write\("
    r"|[?&](cmd|exec|command)=(id|ls|dir|hostname)($|[& ])"
)
_SEARCHED_BYTES = 1024


@cache
def _form_patterns() -> list[tuple[str, re.Pattern[str]]]:
    return [
        (kind, re.compile(it)) for kind, it in ({SENT_COMMANDS: _COMMAND_IN_FORM} | ATTACKS).items()
    ]


def attack_in_form(body: bytes | bytearray) -> str | None:
    """The kind of attack string near the start of a URL-encoded form."""
    text = "?" + unquote_plus(body[:_SEARCHED_BYTES].decode("latin-1"), "latin-1").lower()
    return next((kind for kind, pattern in _form_patterns() if pattern.search(text)), None)
