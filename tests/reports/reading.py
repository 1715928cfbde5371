"""Reading a report as its reader would."""

import html
import re
from pathlib import Path

from pypdf import PdfReader

from forensic_ids.reporting.screen import for_print


def text_of(path):
    """Of an HTML report, only what its PDF holds too."""
    path = Path(path)
    if path.suffix == ".pdf":
        return " ".join(" ".join(page.extract_text() for page in PdfReader(path).pages).split())
    return _plain(for_print(path.read_text("utf-8")))


def sections_of(path):
    """The printed text of each section of an HTML report, in order, by its anchor."""
    page = for_print(Path(path).read_text("utf-8"))
    found = re.findall(r'(?s)<section id="(\w+)"[^>]*>(.*?)</section>', page)
    return {name: _plain(content) for name, content in found}


def _plain(page):
    body = re.sub(r"(?s)<(style|script).*?</\1>", "", page)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def scan_log(path, scanners=1, prefix="10.1"):
    """A Zeek log in which each scanner probes 30 ports of a host of its own."""
    fields = "ts uid id.orig_h id.orig_p id.resp_h id.resp_p proto duration conn_state"
    lines = ["#separator \\x09", "#path\tconn", "\t".join(["#fields", *fields.split()])]
    lines[-1] += "\torig_pkts\torig_ip_bytes\tresp_pkts\tresp_ip_bytes"
    for n in range(scanners):
        host = f"{n // 250}.{n % 250 + 1}"
        lines += [
            f"{1.7e9 + n + port / 50:.6f}\tC{n}x{port}\t{prefix}.{host}\t40000\t10.200.{host}"
            f"\t{port}\ttcp\t0.001\tREJ\t1\t44\t1\t40"
            for port in range(1, 31)
        ]
    path.write_text("\n".join(lines) + "\n")
    return path
