"""HTTP in real captures, against Zeek's logs of them."""

from urllib.parse import unquote

from tests.protocols.test_handshakes_and_zeek import logged

FIELDS = {
    "src_port": "id.orig_p",
    "request_bytes": "request_body_len",
    "response_bytes": "response_body_len",
    "status": "status_code",
    **{it: it for it in ("method", "host", "referrer", "user_agent")},
}
DIFFERENCES = {
    # Without a Host field, fids takes the host that a CONNECT names.
    ("3378", "host"): "mailin03.sul.t-online.de",
    # The server sent 12,649 bytes, of which 19 are the head. Zeek gives two more.
    ("51889", "response_bytes"): "12630",
}


def test_requests_are_those_that_zeek_logs(shared):
    for rows, found in logged(shared, "http"):
        own = sorted(found["http"], key=lambda it: it["src_port"])
        for row, ours in zip(sorted(rows, key=lambda it: it["id.orig_p"]), own, strict=True):
            assert unquote(ours["uri"]) == row["uri"]  # Zeek decodes it
            for name, theirs in FIELDS.items():
                expected = DIFFERENCES.get((row["id.orig_p"], name), row[theirs])
                assert (None if ours[name] is None else str(ours[name])) == expected


def test_types_are_those_that_zeek_logs(shared):
    for rows, found in logged(shared, "http"):
        types = [it["type"] for it in found["files"] if it["protocol"] == "http"]
        logs = [it[key] for it in rows for key in ("orig_mime_types", "resp_mime_types")]
        # Zeek calls no text of under ten bytes plain, and no SVG that lacks an XML declaration SVG.
        short = sum(it["seen_bytes"] < 10 for it in found["files"])
        types = ["text/plain" if it == "image/svg+xml" else it for it in types if it]
        assert sorted(types) == sorted([*filter(None, logs), *["text/plain"] * short])
