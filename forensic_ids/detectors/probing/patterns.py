"""What marks a web request as a probe or an attack. The patterns are for text in lower case."""

from forensic_ids.detectors.sql import matches
from forensic_ids.flows.attack_text import ATTACKS

SCRIPT = r"\.(php\d?|phtml|phar|jspx?|as[hmp]x|asp|cfm|cgi|war)(\.\w+)?$"

# Browsers, players and package managers ask for these by themselves, and often in vain.
FETCHED_UNASKED = (
    r"\.(ico|png|jpe?g|gif|svg|webp|woff2?|ttf|eot|css|map|ts|m4s|mp[34]|pom|jar|sha\d+|md5|deb"
    r"|rpm|whl|cr[lt]|cab)$|/dists/|/repodata/|/\.well-known/|/wpad\.dat$"
)
SOUGHT = (
    r"(?:^|/)(\.(?:git|svn|env|ht|ssh|bash|ds_store)|admin|backup|cgi-bin|config|phpinfo"
    r"|phpmyadmin|wp-(?:admin|login|config)|web-inf|server-status|manager|console|shell|passwd)"
)
CRAWLER = r"bot\b|spider|crawl|slurp|link.?check"
SCANNER = (
    r"nikto|sqlmap|gobuster|dirbuster|feroxbuster|fuzz faster|wfuzz|wpscan|nuclei|acunetix|nessus"
    r"|openvas|netsparker|arachni|w3af|skipfish|commix|havij|nmap scripting engine"
)


def decoded(text: str) -> str:
    """SQL for the text in lower case, with up to two layers of URL encoding undone.

    Escapes of bytes beyond ASCII stay, since they need not be UTF-8.
    """
    kept = r"regexp_replace({}, '%([89a-fA-F])', '%25\1', 'g')"
    spaced = f"replace({text}, '+', ' ')"
    once = f"url_decode({kept.format(spaced)})"
    return f"lower(coalesce(try(url_decode({kept.format(once)})), {text}))"


def attack_in(text: str) -> str:
    """SQL for the name of the first kind of attack string in decoded text."""
    cases = (f"WHEN {matches(text, pattern)} THEN '{name}'" for name, pattern in ATTACKS.items())
    return f"CASE {' '.join(cases)} END"
