"""Zeek's logs of what the traffic says, in each form in which they arrive."""

import gzip
from datetime import UTC, datetime

import pytest

from tests.tables import content_samples as z
from tests.tables.content_samples import LOGS, SECRET, SHA256, tsv, without_header
from tests.tables.exports import ENVELOPES, EXPORTS
from tests.tables.samples import ZEEK_ROW, json_lines, zeek_rows

WHEN = datetime(2019, 3, 1, 21, 0, 0, 250000, UTC)
EXPECTED = {
    "dns": (
        "dns",
        "time uid src_ip dst_port transport protocol query type rcode answers ttl asked",
        (
            *(WHEN, ZEEK_ROW["uid"], "10.0.0.1", 53, 17, "dns", "www.example.org", "A", "NOERROR"),
            *(["a,b.example.org", "192.0.2.7"], 20, True),
        ),
    ),
    "http": (
        "http",
        "host uri user_agent status response_bytes secret_seen",
        ("example.org", "/a?token=[not kept]", '"Odd" \\ agent; é, 1', 200, 12, True),
    ),
    "ssl": ("tls", "server_name version certificate", ("example.org", "TLS 1.2", SHA256)),
    "quic": ("tls", "protocol server_name alpn_offered", ("quic", "q.test", ["h3"])),
    "x509": (
        "certificates",
        "certificate subject not_before certificate_names",
        (SHA256, "CN=a,O=b", datetime.fromtimestamp(15e8, UTC), ["a.test", "b.test"]),
    ),
    "files": ("files", "direction name complete sha256", ("download", "a.exe", True, SHA256)),
    "kerberos": ("logins", "user domain method success", ("ann", "LAB.TEST", "AS", True)),
    "ntlm": ("logins", "user domain workstation success", ("ann", "LAB", "PC-1", False)),
    "ftp": ("ftp", "command path user reply", ("RETR", "/pub/a.txt", "ann", 226)),
    "dhcp": (
        "dhcp",
        "uid messages address host_name lease_seconds",
        (ZEEK_ROW["uid"], "REQUEST,ACK", "10.0.0.9", "PC-1", 600),
    ),
    "ssh": ("ssh", "client version guessed_attempts guessed_success", ("SSH-2.0-a", "2", 3, False)),
    "smb_files": ("smb", "action share path new_path", ("rename", "\\\\dc\\C$", "a", "x\\b")),
    "smb_mapping": ("smb", "action share share_type", ("connect", "\\\\dc\\IPC$", "pipe")),
    "dce_rpc": ("smb", "path interface operation", ("svcctl", "svcctl", "CreateServiceW")),
    "smtp": (
        "mail",
        "sender recipients subject header_from accepted",
        ("a@a.test", ["b@b.test"], "café", '"A" <a@a.test>', False),
    ),
    "notice": (
        "alerts",
        "sensor signature message",
        ("Zeek", "Site::Odd", "Got ftp://ann:[not kept]@h/ with password: [not kept]"),
    ),
}


def said(reading):
    """Without the numbers of the lines."""
    return {
        kind: sorted(({**row, "record": 0} for row in rows), key=repr)
        for kind, rows in reading.content.items()
    }


@pytest.mark.parametrize("path", LOGS)
def test_each_log_gives_its_records_with_or_without_a_header(read, path):
    kind, columns, expected = EXPECTED[path]
    found = read(tsv([LOGS[path]], path), content=True)
    assert found.rows(kind, columns) == [expected] and found.rows(kind, "record") == [(5,)]
    assert (found.summary.format, found.summary.times) == (f"zeek-{path}", "utc")
    assert not (found.summary.flows or found.summary.features or found.summary.notes)
    assert SECRET not in repr(found)
    assert said(read(without_header(tsv([LOGS[path]])), content=True)) == said(found)


def test_one_file_can_mix_all_the_logs_with_connections(read):
    logs = {**LOGS, "conn": ZEEK_ROW, "weird": {"ts": 1.5, "uid": "C1", "name": "odd"}}
    joined = read("".join(tsv([row], path) for path, row in logs.items()), content=True)
    for lines in ([{"_path": path} | row for path, row in logs.items()], logs.values()):
        found = read(json_lines(lines), content=True)
        assert said(found) == said(joined) and len(found.content) == 12
        assert found["uid"] == joined["uid"] == [ZEEK_ROW["uid"]]
        assert found.summary.records_skipped == joined.summary.records_skipped == 1


def test_logs_that_begin_after_the_first_lines_of_a_stream_are_found(read):
    scripts = [{"_path": "loaded_scripts", "ts": 1.5, "name": "a"}] * 2100
    found = read(json_lines([*scripts, ZEEK_ROW, z.X509, z.DNS]), content=True)
    assert found["src_ip"] == ["10.0.0.1"]
    assert found.rows("dns", "record src_ip") == [(2103, "10.0.0.1")]
    assert found.rows("certificates", "subject") == [("CN=a,O=b",)]


def nested(row):
    ends = {name[3:]: it for name, it in row.items() if name.startswith("id.")}
    return {name: it for name, it in row.items() if not name.startswith("id.")} | {"id": ends}


FORMS = {
    "underscores": lambda row: json_lines([{k.replace(".", "_"): v for k, v in row.items()}]),
    "nested": lambda row: json_lines([nested(row)]),
    "ISO times": lambda row: json_lines([row | {"ts": "2019-03-01T21:00:00.250000Z"}]),
    "gzip": lambda row: gzip.compress(tsv([row]).encode()),
    "labelled": lambda row: tsv([row | {"label": "Malicious", "detailedlabel": "C&C"}]),
    "zeek-cut -m": lambda row: "\t".join(row) + "\n" + without_header(tsv([row])),
    "Splunk's JSON": lambda row: EXPORTS["Splunk JSON"]([json_lines([row]).strip()]),
    "Splunk's CSV": lambda row: EXPORTS["Splunk CSV"]([without_header(tsv([row])).strip()]),
    "Elastic's text": lambda row: EXPORTS["Elastic pages"]([json_lines([row]).strip()]),
    "Elastic's source": lambda row: ENVELOPES["Elastic search"]([row]),
    "Elastic's fields": lambda row: json_lines(
        [{"_id": "a", "fields": {k: v if isinstance(v, list) else [v] for k, v in row.items()}}]
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_log_gives_the_same_in_every_form(read, form):
    found = read(FORMS[form](z.DNS), content=True)
    assert found.rows(*EXPECTED["dns"][:2]) == [EXPECTED["dns"][2]]
    assert not found.summary.labels


def test_a_few_columns_are_enough_and_the_clock_is_corrected(read):
    log = "ts\tid.orig_h\tquery\n2019-03-01 21:00:10\t2001:DB8:0::1\ta.test\n"
    assert read(log, content=True).summary.times == "as-written"
    found = read(log, content=True, timezone="-03:00", clock_offset=10)
    expected = (datetime(2019, 3, 2, tzinfo=UTC), "2001:db8::1", "a.test", True)
    assert found.rows("dns", "time src_ip query asked") == [expected]


@pytest.mark.parametrize("stated", [{}, {"dialect": "table"}, {"label_column": "password"}])
def test_a_log_of_content_never_becomes_flows(read, stated):
    rows = [z.HTTP | {"label": "Malicious"}]
    for log in (tsv(rows), json_lines(rows)):
        off = read(log, **stated).summary
        assert "HTTP log" in off.declined and "`content = true`" in off.declined
        on = read(log, content=True, **stated)
        assert on.summary.content == {"http": 1, "logins": 1}
        assert not (on.summary.flows or on.summary.labels) and SECRET not in repr((on, off))


def test_damaged_lines_are_counted_and_never_quoted(read, small_blocks):
    rows = [z.HTTP, z.HTTP | {"ts": SECRET, "id.orig_p": SECRET, "status_code": SECRET}] * 3
    found = read(tsv(rows) + f"{SECRET}\t1\n", content=True)
    assert found.rows("http", "status") == [(200,), (None,)] * 3
    assert found.summary.records_skipped == 1
    assert found.says("field ts that cannot be read count as missing: 3 in all, first at line 6")
    unknown = read(without_header(tsv([z.HTTP | {"more": "a"}] * 3)), content=True)
    assert "without its header lines" in unknown.summary.declined
    assert SECRET not in repr((found, unknown))


def test_lines_of_other_logs_are_not_taken_for_these(read):
    sip = z.HTTP | {"request_path": ["SIP/2.0/UDP"], "call_id": "1"}
    for log in (tsv([sip], "sip"), json_lines([sip])):
        assert "another log that fids reads" in read(log, content=True).summary.declined
    found = read(without_header(tsv([LOGS["dce_rpc"]]) + tsv([LOGS["smb_mapping"]])), content=True)
    assert (found.summary.content, found.summary.records_skipped) == ({"smb": 1}, 1)


def test_names_by_port_and_registrations(read):
    def line(port, query="a", opcode=0, **more):
        return z.DNS | {"id.resp_p": port, "query": query, "opcode": opcode} | more

    rows = [line(5353, qtype=None, qtype_name=None), line(5355), line(137, qtype=32)]
    rows += [line(53, opcode=5), line(137, "PC-1", 5), line(137, "LAB", 5)]
    found = read(tsv([*rows, line(137, "LAB", 5, **{"id.orig_h": "10.0.0.3"})]), content=True)
    expected = [("mdns", None, False), ("llmnr", "A", True), ("nbns", "NB", True)]
    assert found.rows("dns", "protocol type asked") == expected
    assert found.rows("own_names", "address name") == [("10.0.0.1", "PC-1")]
    assert found.skipped == {"a DNS message that is not a query or its reply": (1, 8)}


def test_a_login_is_one_attempt(read, small_blocks):
    requests = tsv([z.HTTP | {"status_code": it} for it in (401, 401, 200, 200, 404)])
    found = read(requests, content=True).rows("logins", "record user domain success")
    assert found == [(5, "ann", "LAB", False), (6, "ann", "LAB", False), (7, "ann", "LAB", True)]
    assert read(tsv([z.FTP] * 9), content=True).rows("logins", "record success") == [(5, True)]
    tries = [z.FTP | {"command": "PASS", "arg": SECRET, "reply_code": it} for it in (530, 230)]
    found = read(tsv([*tries, z.FTP]), content=True)
    assert found.rows("logins", "success") == [(False,), (True,)] and SECRET not in repr(found)
    errors = ("KDC_ERR_PREAUTH_REQUIRED", "KDC_ERR_PREAUTH_FAILED")
    log = tsv([z.KERBEROS | {"success": False, "error_msg": it} for it in errors])
    assert read(log, content=True).rows("logins", "success reason") == [
        (None, None),
        (False, errors[1]),
    ]


def test_only_a_file_that_is_shown_whole_has_a_hash(read):
    changes = ({"missing_bytes": 1}, {"total_bytes": 10}, {"total_bytes": None}, {"source": "SSL"})
    rows = [z.FILES | {"fuid": f"F{n}"} | it for n, it in enumerate(changes)]
    found = read(tsv([*rows, rows[0] | {"uid": "C2"}]), content=True)
    assert found.rows("files", "complete sha256") == [(False, None), (False, None), (None, None)]
    form = z.FILES | {"is_orig": True, "filename": None, "mime_type": "text/plain"}
    assert read(tsv([form]), content=True).rows("files", "complete sha256") == [(True, None)]
    body = form | {"source": "SMTP"}
    found = read(tsv([body, body | {"filename": "a.txt"}]), content=True)
    assert found.rows("files", "name direction") == [("a.txt", "upload")]
    old = {name: it for name, it in z.FILES.items() if not name.startswith(("id.", "uid"))}
    old |= {"tx_hosts": ["10.0.0.2"], "rx_hosts": ["10.0.0.1"], "conn_uids": ["C1", "C2"]}
    for log in (tsv([old]), json_lines([old])):
        found = read(log, content=True)
        assert found.rows("files", "uid src_ip dst_ip") == [("C1", "10.0.0.1", "10.0.0.2")]


def test_connections_gain_their_ties_only_with_content(read):
    macs = {"orig_l2_addr": "08:00:27:00:00:01", "resp_l2_addr": "08:00:27:00:00:02"}
    rows = [row | macs for row in zeek_rows(3)]
    rows[0] |= {"service": "quic,ssl", "local_orig": True, "local_resp": False}
    rows[1] |= {"service": "krb_tcp,-http", "local_orig": True, "local_resp": True, "resp_pkts": 0}
    rows[2] |= {"service": None, "resp_l2_addr": "ff:ff:ff:ff:ff:ff"}
    for log in (tsv(rows), json_lines(rows)):
        off, on = read(log), read(log, content=True)
        assert (on["service"], on["local"]) == (["quic,tls", "kerberos", None], [1, 3, None])
        assert on.table.drop_columns(["uid", "service", "local"]) == off.table
        assert on.summary.features == off.summary.features and not off.content
        assert sorted(on.rows("frames", "src_ip mac")) == [
            *[("10.0.0.1", macs["orig_l2_addr"])] * 3,
            ("10.0.0.2", macs["resp_l2_addr"]),
        ]


def test_every_line_of_real_logs_is_accounted_for(read, shared):
    for path in sorted(shared.glob("protocols/*/*.log")):
        summary = read(path, content=True).summary
        lines = [it for it in path.read_bytes().splitlines() if it and not it.startswith(b"#")]
        assert (summary.format, summary.records_read) == (f"zeek-{path.stem}", len(lines))
        assert not summary.skipped or path.parent.name.startswith("smtp-")


@pytest.mark.parametrize("subject", ["=?é?q?x?=", "=?a?q?" * 50_000], ids=["charset", "unclosed"])
def test_a_subject_that_cannot_be_decoded_stays_as_written(read, subject):
    [(found,)] = read(json_lines([LOGS["smtp"] | {"subject": subject}]), content=True).rows(
        "mail", "subject"
    )
    assert found == subject[:8192]
