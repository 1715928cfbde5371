"""Lists of indicators, as people and platforms write them."""

import json
import re

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forensic_ids.errors import UsageError
from forensic_ids.readers.indicators.lists import read_list, require_indicators, write_list

MD5, SHA1, SHA256 = "ab" * 16, "cd" * 20, "ef" * 32
JA4 = "t13d1516h2_8daaf6152771_02713d6af862"


def read(folder, content, encoding="utf-8"):
    text = content if isinstance(content, str) else json.dumps(content)
    (folder / "list").write_bytes(text.encode(encoding))
    found, reading = read_list(folder / "list")
    assert reading.read == reading.used + sum(it.count for it in reading.skipped)
    return [f"{type} {value}" for type, value in found], " ".join(reading.reasons)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("192.0.2[.]7:443  # control server", ["address 192.0.2.7"]),
        ("192.000.002.007", ["address 192.0.2.7"]),
        ("[2001:DB8:0::1]:443", ["address 2001:db8::1"]),
        ("2001:db8[:]:1", ["address 2001:db8::1"]),
        ("198.51.100.9/24 ; SBL1", ["network 198.51.100.0/24"]),
        ("192.0.2.5 - 192.0.2.20", ["network 192.0.2.5-192.0.2.20"]),
        ("192.0.2.5-9", ["network 192.0.2.5-192.0.2.9"]),
        ("- Bad(dot)Example[.]NET. seen at example.org", ["domain bad.example.net"]),
        ("*.bücher.de", ["domain xn--bcher-kva.de"]),
        ("0.0.0.0 a.example.net b.example.net", ["domain a.example.net", "domain b.example.net"]),
        ("hxxps[:]//Bad[.]net:443/A,b?c=1#d", ["url https://bad.net/A,b?c=1"]),
        ("bad.net:8080/gate.php - panel", ["url http://bad.net:8080/gate.php"]),
        ("tcp://192.0.2.7:4444", ["address 192.0.2.7"]),
        (f"{MD5.upper()}  dropper.exe", [f"md5 or ja3 {MD5}"]),
        (f"JA3: {MD5}", [f"ja3 {MD5}"]),
        (f"{SHA1},{SHA256}", [f"sha1 {SHA1}", f"sha256 {SHA256}"]),
        (JA4, [f"ja4 {JA4}"]),
        ("bad.net,https://reports.example.org/1", ["domain bad.net"]),
        ("2024-03-01,bad.net,https://reports.example.org/1", ["domain bad.net"]),
        (f"SHA256 hash: {SHA256}", [f"sha256 {SHA256}"]),
        (f"loader.dll {SHA256}", [f"sha256 {SHA256}"]),
        ("C2 servers: a.net, 192.0.2.7", ["domain a.net", "address 192.0.2.7"]),
        ("File location: hxxp://bad[.]net/a", ["url http://bad.net/a"]),
        ("09:00 10.0.0[.]5 to 192.0.2[.]7:80 (bad[.]net)", ["address 192.0.2.7", "domain bad.net"]),
        ("“bad[.net”", ["domain bad.net"]),
        ("h[tt]p://bad.]net/a", ["url http://bad.net/a"]),
        ("||bad.net^$all", ["domain bad.net"]),
        ('"2024-03-01", "https://bad.net/a,b"', ["url https://bad.net/a,b"]),
        ("255.255.255.255 broadcasthost", []),
        ("ff02::1 ip6-allnodes", []),
        ("co.uk", []),
        ("File name: invoice.zip", []),
        ("See https://reports.example.org/1", []),
        ("dropper.exe,https://reports.example.org/1", []),
        ("192.0.2.7,10.0.0.5", []),
        ("tunnel.sea", ["domain tunnel.sea"]),
        ("dropper.exe", []),
        ("192.0.2.300", []),
        ("192.0.2.0/33", []),
        ("127.0.0.1 localhost", []),
        ("d41d8cd98f00b204e9800998ecf8427e", []),
    ],
)
def test_a_line_of_a_text_list(tmp_path, line, expected):
    found, skipped = read(tmp_path, f"# ip, or domain\n203.0.113.1\n{line}\n")
    assert found[1:] == expected
    assert ("line 3" in skipped) == (not expected)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "####\n# Terms: https://feed.example.org/\n# id,dateadded,url,urlhaus_link,reporter\n"
            '"1","2024-03-01","http://bad.net/a","https://feed.example.org/url/1/","x.com"\n',
            ["url http://bad.net/a"],
        ),
        (
            '# "first_seen_utc","ioc_value","ioc_type","reference"\n'
            '"2024-03-01", "192.0.2.7:443", "ip:port", "https://feed.example.org/1"\n'
            f'"2024-03-01", "{MD5}", "md5_hash", "None"\n# Number of entries: 2',
            ["address 192.0.2.7", f"md5 {MD5}"],
        ),
        (f"# ja3_md5,Firstseen,Listingreason\n{MD5},2024-03-01,Loader\n", [f"ja3 {MD5}"]),
        (
            "#fields\tindicator\tindicator_type\tmeta.source\tmeta.url\n"
            "bad.net/a\tIntel::URL\tfeed\thttp://feed.example.org\n"
            f"{MD5}\tIntel::FILE_HASH\tfeed\t-\n{SHA1}\tIntel::CERT_HASH\tfeed\t-\n",
            ["url http://bad.net/a", f"md5 {MD5}"],
        ),
        (
            'Advice;;\r\n;;\r\nIndicator type;Indicator;Description\r\nhostname;bad.net;"one\r\n'
            f'example.org"\r\nFileHash-SHA256;{SHA256};\r\nFilePath;command.com;\r\n',
            ["domain bad.net", f"sha256 {SHA256}"],
        ),
        (
            "uuid,type,value,comment,to_ids\n1,domain|ip,bad.net|192.0.2.7,,1\n"
            "2,link,https://reports.example.org,,1\n3,ip-dst,192.0.2.8,,0\n",
            ["domain bad.net", "address 192.0.2.7"],
        ),
        (
            'uuid,type,value,to_ids\n"a","ip-dst|port","192.0.2.7|443",1\n"b","domain","bad.net",1\n',
            ["address 192.0.2.7", "domain bad.net"],
        ),
        ("type,value\ndomain,unknown\nip,192.0.2.7\n", ["address 192.0.2.7"]),
        ("Indicators,\nnote,ip\nC2,192.0.2.7\n", ["address 192.0.2.7"]),
        ("ip,note,url\n192.0.2.7,C2,https://reports.example.org/1\n", ["address 192.0.2.7"]),
        ("IPs,URLs\n192.0.2.7,http://bad.net/a\n", ["address 192.0.2.7", "url http://bad.net/a"]),
        ("Indicator_type,Data\nfile_name,a.zip\nC2,bad.net\n", ["domain bad.net"]),
        ('type,value\ndomain,"a.net; b.net"\n', ["domain a.net", "domain b.net"]),
        (
            f"| Hash | Name |\n|---|---|\n| `{SHA1}` | a.zip |\n\n* c[.]net\n\n"
            "| IP | Domain |\n|---|---|\n| 192.0.2[.]7 | **bad.net** |\n",
            [f"sha1 {SHA1}", "domain c.net", "address 192.0.2.7", "domain bad.net"],
        ),
        ("src_ip,dst_ip\n10.0.0.5,192.0.2.7\n", ["address 192.0.2.7"]),
        ("Domains\nbad.net\n\nIPs\n192.0.2.7\n", ["domain bad.net", "address 192.0.2.7"]),
    ],
)
def test_a_table_gives_only_its_columns_of_indicators(tmp_path, text, expected, encoding):
    assert read(tmp_path, text, encoding)[0] == expected


def stix(*patterns, **more):
    return [
        {"type": "indicator", "id": f"indicator--{n}{more}", "pattern": it, **more}
        for n, it in enumerate(patterns)
    ]


def test_stix_is_never_taken_to_say_more_than_it_does(tmp_path):
    objects = stix(
        "[ipv4-addr:value = '192.0.2.1' OR domain-name:value IN ('a.net', 'b.net')]",
        f"[url:value = 'http://c.net/it\\'s/AND'] OR [file:hashes.'SHA-256' = '{SHA256}']",
        "[network-traffic:dst_ref.type = 'ipv4-addr' "
        "AND network-traffic:dst_ref.value = '192.0.2.2']",
        "[ipv4-addr:value ISSUBSET '198.51.100.0/24']",
        "[ipv4-addr:value = '192.0.2.3'] AND [domain-name:value = 'i.net']",
        "[domain-name:value = 'd.net'] REPEATS 5 TIMES",
        f"[file:name = 'a.exe' AND file:hashes.MD5 = '{MD5}']",
        "[domain-name:value != 'e.net']",
        "[domain-name:value NOT = 'f.net']",
    )
    objects += stix("[domain-name:value = 'g.net']", revoked=True)
    objects += [{"type": "domain-name", "id": it, "value": it} for it in ("g.net", "h.net")]
    found, skipped = read(tmp_path, {"type": "bundle", "objects": objects})
    assert [it.split()[1] for it in found] == [
        *("192.0.2.1", "a.net", "b.net", "http://c.net/it's/AND", SHA256, "192.0.2.2"),
        *("198.51.100.0/24", MD5, "h.net"),
    ]
    assert "2 entries (first at object 5): its pattern needs several conditions" in skipped
    assert "revoked" in skipped


HOST, PORT = "network-traffic:dst_ref.value = '192.0.2.7'", "network-traffic:dst_port = 443"


@pytest.mark.parametrize(
    "content",
    [
        stix(f"[{HOST} AND {PORT}]"),
        stix(f"[{PORT} AND network-traffic:protocols[*] = 'tcp' AND {HOST}]"),
        stix(f"[(network-traffic:dst_ref.type = 'ipv4-addr' AND {HOST}) AND ({PORT} OR {PORT}0)]"),
        stix(f"[ipv4-addr:value = '192.0.2.7'] AND [{PORT}]"),
        [{"type": "ip-dst|port", "value": "192.0.2.7|443"}],
        "192.0.2.7:443",
        "192.0.2[.]7:80 - panel\n192.0.2[.]7:443 - panel",
        '# Feed\n"first_seen_utc","dst_ip","dst_port"\n"2024-03-01","192.0.2.7","443"',
        "ioc_value,ioc_type\n192.0.2.7:443,ip:port",
    ],
)
def test_an_address_is_sought_without_its_port_and_that_is_said(tmp_path, content):
    assert read(tmp_path, content)[0] == ["address 192.0.2.7"]
    found, reading = read_list(tmp_path / "list")
    assert re.search("port (= )?443.* did not compare", found["address", "192.0.2.7"])
    assert "a port or another condition with 1 indicator" in reading.notes[-1]


@pytest.mark.parametrize(
    "pattern",
    [
        f"[{PORT}]",
        f"[{HOST} AND {PORT} AND network-traffic:src_ref.value = '10.0.0.5']",
        f"[{HOST} AND {PORT}] REPEATS 5 TIMES",
        f"[{PORT} AND network-traffic:dst_byte_count > 9]",
    ],
)
def test_a_pattern_that_is_not_sought_is_counted(tmp_path, pattern):
    found, skipped = read(tmp_path, stix(pattern))
    assert (found, skipped[:26]) == ([], "Skipped 1 entry (object 1)")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f'// From MISP\n{{"type": "imphash",\n"value": "{MD5}"}}'.encode(), "JSON, but is not"),
        ("http://bad.net/café".encode("cp1252"), "not UTF-8"),
        (b"%PDF-1.7\nbad.net", "PDF"),
    ],
)
def test_a_refusal_names_its_cause(tmp_path, content, cause):
    (tmp_path / "list").write_bytes(content)
    with pytest.raises(UsageError, match=cause):
        require_indicators(tmp_path / "list")


def test_misp_events_with_objects_and_composite_types(tmp_path):
    event = {
        "Attribute": [
            {"type": "ip-dst|port", "value": "192.0.2.7|443", "to_ids": True},
            {"type": "domain", "value": "context.net", "to_ids": False},
            {"type": "domain", "value": "gone.net", "to_ids": True, "deleted": True},
        ],
        "Object": [
            {"Attribute": [{"type": "filename|md5", "value": f"a.com|{MD5}", "to_ids": "1"}]}
        ],
        "RelatedEvent": [{"Event": {"Attribute": [{"type": "domain", "value": "other.net"}]}}],
    }
    found, skipped = read(tmp_path, {"response": [{"Event": event}]})
    assert found == ["address 192.0.2.7", f"md5 {MD5}"]
    assert "to_ids" in skipped


@pytest.mark.parametrize(
    "content", [b"", b"nothing here", b'{"a": 1', b'{"a": 1}', b"PK\3\4\0\0\1"]
)
def test_a_file_with_no_indicator_is_refused(tmp_path, content):
    (tmp_path / "list").write_bytes(content)
    with pytest.raises(UsageError):
        require_indicators(tmp_path / "list")


PIECES = ("192.0.2.7", "a.net", "::", "http://", "ip", "value", "type", "24", *'\n\t ,;|"#/-[].:?é')


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=7).map("".join), max_size=60))
def test_any_text_is_accounted_for(tmp_path_factory, lines):
    path = tmp_path_factory.getbasetemp() / "any-list"
    path.write_text("\n".join(["title", *lines]), "utf-8")
    reading = write_list(path, path.with_suffix(".parquet"))
    assert len(pq.read_table(path.with_suffix(".parquet"))) == reading.used
    assert reading.used == sum(reading.types.values())
