"""Lines of a log as log platforms and spreadsheets export them."""

import csv
import io
import json
import zipfile
from xml.sax.saxutils import escape

TIME = "2025-03-04T14:00:07.000Z"
_SCHEMAS = "http://schemas.openxmlformats.org"


def _csv(*rows):
    csv.writer(file := io.StringIO()).writerows(rows)
    return file.getvalue()


def _lines(objects):
    return "".join(json.dumps(it) + "\n" for it in objects)


def _hits(sources, indent=None):
    hits = [{"_id": "a", "_source": source, "sort": [1]} for source in sources]
    found = {"total": {"value": len(hits)}, "hits": hits}
    return json.dumps({"took": 1, "_shards": {"total": 1}, "hits": found}, indent=indent)


def workbook(shared=(), **sheets):
    """Each sheet is rows of cells, and a cell that is a list holds the number of a shared text."""

    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        if isinstance(value, list):
            return f'<c t="s"><v>{value[0]}</v></c>'
        return "<c/>" if value is None else f"<c><v>{value}</v></c>"

    kind = f"{_SCHEMAS}/officeDocument/2006/relationships"
    parts = {
        "xl/sharedStrings.xml": f"<sst>{''.join(f'<si><t>{t}</t></si>' for t in shared)}</sst>"
    }
    listed = related = ""
    for n, (name, rows) in enumerate(sheets.items()):
        body = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
        parts[f"xl/worksheets/{n}.xml"] = f"<worksheet><sheetData>{body}</sheetData></worksheet>"
        listed += f'<sheet name="{name}" sheetId="{n + 1}" r:id="r{n}"/>'
        related += f'<Relationship Id="r{n}" Type="{kind}/worksheet" Target="worksheets/{n}.xml"/>'
    parts["xl/workbook.xml"] = f'<workbook xmlns:r="{kind}"><sheets>{listed}</sheets></workbook>'
    parts["xl/_rels/workbook.xml.rels"] = f"<Relationships>{related}</Relationships>"
    parts["_rels/.rels"] = (
        f'<Relationships><Relationship Id="r" Type="{kind}/officeDocument" '
        'Target="xl/workbook.xml"/></Relationships>'
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


EXPORTS = {
    "Splunk JSON": lambda lines: _lines(
        {"preview": False, "result": {"_raw": it, "_time": TIME}} for it in lines
    ),
    "Splunk results": lambda lines: json.dumps({"results": [{"_raw": it} for it in lines]}),
    "Splunk CSV": lambda lines: _csv(["_time", "_raw"], *([TIME, it] for it in lines)),
    "Elastic search": lambda lines: _hits(({"message": it} for it in lines), 2),
    "Elastic pages": lambda lines: "".join(_hits([{"event": {"original": it}}]) for it in lines),
    "Elastic dump": lambda lines: _lines({"_source": {"message": it}} for it in lines),
    "CloudWatch events": lambda lines: json.dumps(
        {"events": [{"timestamp": 1741096807000, "message": it} for it in lines]}, indent=4
    ),
    "CloudWatch subscription": lambda lines: _lines(
        {"owner": "1", "logEvents": [{"id": "1", "message": it}]} for it in lines
    ),
    "Logs Insights": lambda lines: json.dumps(
        {"results": [[{"field": "@message", "value": it}] for it in lines]}, indent=4
    ),
    "Logs Insights CSV": lambda lines: _csv(["@message"], *([it] for it in lines)),
    "a sheet": lambda lines: workbook(Log=[["timestamp", "message"], *([1, it] for it in lines)]),
}
ENVELOPES = {
    "Elastic search": _hits,
    "Elastic dump": lambda rows: _lines({"_index": "a", "_source": it} for it in rows),
    "Elastic fields": lambda rows: _lines(
        {"_id": "a", "fields": {k: [v] for k, v in it.items() if v is not None}} for it in rows
    ),
    "Splunk": lambda rows: _lines({"preview": False, "result": it} for it in rows),
    "Logs Insights": lambda rows: json.dumps([{"@message": it} for it in rows], indent=4),
}
