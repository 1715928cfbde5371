"""Suricata's events of what the traffic says."""

import json
from datetime import UTC, datetime

import pytest

from forensic_ids.flows.summary import ReadOptions
from forensic_ids.readers.exhibit import original_records
from tests.tables.content_samples import SECRET, SHA256, event
from tests.tables.samples import eve_event

CLIENT = ("10.0.0.1", 40000)
QUESTION = {"rrname": "WWW.a.test", "rrtype": "A"}
RECORDS = [
    {"rrname": "www.a.test", "rrtype": "CNAME", "ttl": 90, "rdata": "b.test"},
    {"rrname": "b.test", "rrtype": "A", "ttl": 30, "rdata": "192.0.2.7"},
]
AUTHORITY = {"rrname": "test", "rrtype": "NS", "ttl": 50, "rdata": "ns.test"}


def dns(kind, fields, turned=False, id=5):
    return event("dns", {"type": kind, "id": id} | fields, port=53, turned=turned)


REPLY = {"rcode": "NOERROR"}
VERSIONS = {
    "1": (
        dns("query", QUESTION),
        "".join(dns("answer", REPLY | it, True) for it in (*RECORDS, AUTHORITY)),
    ),
    "2": (
        dns("query", QUESTION),
        dns("answer", {"version": 2, "answers": RECORDS} | REPLY | QUESTION),
    ),
    "3": (
        dns("request", {"version": 3, "queries": [QUESTION]}),
        dns("response", {"version": 3, "queries": [QUESTION], "answers": RECORDS} | REPLY, True),
    ),
}


@pytest.mark.parametrize("version", VERSIONS)
def test_a_question_and_its_answer_are_one_row(read, small_blocks, version):
    question, answer = VERSIONS[version]
    found = read(question + dns("query", QUESTION, id=6) + answer, content=True)
    assert found.rows("dns", "record query type rcode answers ttl") == [
        (1, "www.a.test", "A", "NOERROR", ["b.test", "192.0.2.7"], 30),
        (2, "www.a.test", "A", None, None, None),
    ]
    assert found.rows("dns", "time uid")[0] == (datetime(2025, 9, 16, 14, 0, 0, 250000, UTC), "1")
    assert not (found.summary.skipped or found.summary.flows)
    alone = read(answer, content=True)
    assert alone.rows("dns", "src_ip src_port query asked") == [(*CLIENT, "www.a.test", False)]


def test_repeated_questions_each_get_an_answer_and_grouped_answers_are_read(read):
    answer = dns("answer", {"version": 2, "grouped": {"A": ["192.0.2.7"]}} | REPLY | QUESTION)
    found = read(dns("query", QUESTION) * 2 + answer * 3, content=True)
    assert found.rows("dns", "asked answers") == [(it, ["192.0.2.7"]) for it in (True, True, False)]


def test_mdns_gives_each_name_its_own_answer(read):
    answers = [{"rrname": "PC.local", "a": "10.0.0.1"}, {"rrname": "_x.local", "ptr": "y.local"}]
    log = event("mdns", {"type": "request", "queries": [{"rrname": "z.local", "rrtype": "any"}]})
    found = read(log + event("mdns", {"type": "response", "answers": answers}), content=True)
    assert found.rows("dns", "query type answers asked") == [
        ("z.local", "ANY", None, True),
        ("_x.local", "PTR", ["y.local"], False),
        ("pc.local", "A", ["10.0.0.1"], False),
    ]
    assert found.rows("own_names", "address name") == [("10.0.0.1", "PC.local")]


def test_events_of_one_line_each(read):
    certificate = {"subject": "C=US, O=A, Inc., CN=a.test", "notbefore": "2020-03-19T09:44:08"}
    banners = {"client": {"proto_version": "2.0", "software_version": "a"}}
    lease = {
        "type": "reply",
        "dhcp_type": "ack",
        "assigned_ip": "10.0.0.9",
        "routers": ["10.0.0.2"],
    }
    claim = {"opcode": "reply", "src_mac": "08:00:27:00:00:01", "src_ip": "10.0.0.7"}
    log = [
        event("http", {"hostname": "A.test", "url": f"/?pwd={SECRET}", "protocol": "HTTP/1.1"}),
        event("tls", {"sni": "a.test", "version": "TLSv1", "ja3": {"hash": "ab"}} | certificate),
        *[event("quic", {"sni": "q.test"})] * 2,
        event("quic", {"version": "1"}, turned=True),
        event("ssh", banners | {"server": {"proto_version": "1.99", "software_version": "b"}}),
        event("dhcp", lease, turned=True),
        event("smtp", {"mail_from": "<a@a.test>"}, email={"attachment": ["a,b.pdf"]}),
        event("arp", claim),
        event("rdp", {"cookie": SECRET}),
    ]
    found = read("".join(log), content=True)
    assert found.rows("http", "host uri version") == [("a.test", "/?pwd=[not kept]", "1.1")]
    issued = datetime(2020, 3, 19, 9, 44, 8, tzinfo=UTC)
    assert found.rows("tls", "protocol server_name version ja3 subject not_before") == [
        ("tls", "a.test", "TLS 1.0", "ab", "CN=a.test,O=A\\, Inc.,C=US", issued),
        ("quic", "q.test", None, None, None, None),
    ]
    assert found.rows("ssh", "client server version") == [("SSH-2.0-a", "SSH-1.99-b", "2")]
    assert found.rows("dhcp", "src_ip address routers") == [("10.0.0.1", "10.0.0.9", ["10.0.0.2"])]
    assert found.rows("mail", "sender attachments") == [("a@a.test", ["a,b.pdf"])]
    assert found.rows("arp", "operation src_ip mac") == [("reply", "10.0.0.7", claim["src_mac"])]
    assert found.summary.records_skipped == 2 and SECRET not in repr(found)
    assert "`content = true`" in read("".join(log)).summary.declined


def test_files_and_alerts_have_the_client_first(read):
    def file(flow, turned, **changes):
        fields = {"filename": "/d/a.exe", "state": "CLOSED", "size": 9, "sha256": SHA256} | changes
        return event("fileinfo", fields, flow, 8000, turned, app_proto="http")

    log = event("http", {"url": "/"}, port=8000) + file(1, True) + file(1, False, gaps=True)
    log += file(1, False)
    log += file(2, True, state="TRUNCATED") + event("alert", {"severity": 1}, 1, 8000, True)
    log += event("alert", {"severity": 2}, 3, turned=True, direction="to_client")
    found = read(log, content=True)
    assert found.rows("files", "src_port direction name complete sha256") == [
        (40000, "download", "a.exe", True, SHA256),
        (40000, "upload", "a.exe", False, None),
        (40000, "upload", "a.exe", True, None),  # a request's body can be a login form
        (8000, None, "a.exe", False, None),
    ]
    assert found.rows("alerts", "src_ip src_port severity") == [(*CLIENT, 1), (*CLIENT, 2)]


def test_logins_by_ftp_and_kerberos(read):
    def ftp(command, data, code):
        return event("ftp", {"command": command, "command_data": data, "completion_code": code})

    def kerberos(kind, name, turned, **more):
        return event("krb5", {"msg_type": kind, "cname": name} | more, 2, 88, turned)

    log = "".join(ftp("USER", "ann", ["331"]) + ftp("PASS", SECRET, [it]) for it in ("530", "230"))
    log += ftp("RETR", "a.txt", ["150", "226"]) + ftp("SITE", SECRET, ["200"])
    for error in ("KDC_ERR_PREAUTH_REQUIRED", "KDC_ERR_PREAUTH_FAILED"):
        log += kerberos("KRB_AS_REQ", "bob", False)
        log += kerberos("KRB_ERROR", "<empty>", True, error_code=error, failed_request="KRB_AS_REQ")
    found = read(log + kerberos("KRB_TGS_REP", "bob", True), content=True)
    assert found.rows("logins", "src_port user method success") == [
        *((40000, "ann", None, it) for it in (False, True)),
        *((40000, "bob", "AS", it) for it in (None, False)),
        (40000, "bob", "TGS", True),
    ]
    assert found.rows("ftp", "command path user reply") == [("RETR", "a.txt", "ann", 226)]
    assert SECRET not in repr(found)


def test_smb_commands_get_their_share_user_and_interface(read):
    def smb(command, tree=1, **more):
        head = {"command": f"SMB2_COMMAND_{command}", "status": "STATUS_SUCCESS", "session_id": 7}
        return event("smb", head | {"tree_id": tree} | more, port=445)

    bind = {"request": "BIND", "interfaces": [{"uuid": "00000000-1111"}] * 2}
    services = bind | {"interfaces": [{"uuid": "367abb81-9844-35f1-ad32-98f038001003"}]}
    log = smb("SESSION_SETUP", 0, ntlmssp={"user": "ann", "domain": "LAB", "host": "PC-1"})
    log += smb("TREE_CONNECT", share="\\\\dc\\C$", share_type="FILE")
    log += smb("CREATE", filename="a.exe") + smb("CREATE", 2, filename="b") + smb("CLOSE")
    log += smb("WRITE", 2, dcerpc=services) + smb(
        "IOCTL", 2, dcerpc={"request": "REQUEST", "opnum": 12}
    )
    log += event("dcerpc", bind, 2) + event(
        "dcerpc", {"request": "REQUEST", "req": {"opnum": 3}}, 2
    )
    found = read(log, content=True)
    assert sorted(found.rows("smb", "record action share path user interface operation")) == [
        (2, "connect", "\\\\dc\\C$", None, "ann", None, None),
        (3, "open", "\\\\dc\\C$", "a.exe", "ann", None, None),
        (4, "open", None, "b", "ann", None, None),
        (7, "call", None, None, "ann", "svcctl", "CreateServiceW"),
        (9, "call", None, None, None, "00000000-1111", "3"),
    ]
    assert found.rows("logins", "user workstation success") == [("ann", "PC-1", True)]


def test_flows_stay_as_they_are_and_an_alert_does_not_show_its_payload(read, tmp_path):
    ether = {
        "src_macs": ["08:00:27:00:00:01"],
        "dest_macs": ["08:00:27:00:00:02", "02:00:00:00:00:03"],
    }
    events = [
        eve_event("flow", 1, app_proto="dcerpc", ether=ether),
        eve_event("flow", 2, app_proto="failed"),
        eve_event("alert", 1, alert={"signature": "One"}),
        eve_event("alert", 3, alert={"signature": "Two"}, payload_printable=SECRET),
    ]
    log = "".join(json.dumps(it) + "\n" for it in events) + dns("query", QUESTION)
    off, on = read(log), read(log, content=True)
    assert on.table.drop_columns(["uid", "service"]) == off.table and not off.content
    assert (on["uid"], on["service"]) == (["1", "2", "3"], ["dce_rpc", None, None])
    assert (off.summary.records_skipped, on.summary.records_skipped) == (1, 0)
    assert on.rows("frames", "src_ip mac") == [("10.0.0.1", "08:00:27:00:00:01")]
    assert on.rows("alerts", "signature") == [("One",), ("Two",)]
    for indent in (None, 2):
        flows = read("".join(json.dumps(it, indent=indent) + "\n" for it in events))["record"]
        first, _, last = (
            original_records(tmp_path / "exhibit", ReadOptions(), [it]) for it in flows
        )
        assert "dcerpc" in first and last.startswith("(Not shown") and SECRET not in last
