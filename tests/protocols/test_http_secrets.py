"""Logins over HTTP, and the secrets that must reach no row."""

import struct
from base64 import b64encode

import pyarrow as pa

from forensic_ids.readers.masking import MASK, masked_urls, url_has_secret
from tests.protocols.http_messages import reply, request, upload
from tests.protocols.talks import said, said_however_it_is_cut, tcp

SECRET = "hunter2hunter2hunter2"


def encoded(scheme, token):
    return f"{scheme} {b64encode(token).decode()}"


def basic(credentials):
    return encoded("Basic", credentials.encode())


def logins(found):
    assert "hunter2" not in repr(dict(found))
    return found.values("logins", "user", "method", "success")


def test_each_refusal_is_an_attempt_and_accepted_credentials_count_once():
    turns = []
    for password, status in (("a", 401), ("a", 401), (SECRET, 302), (SECRET, 200), (SECRET, 404)):
        turns += [request(Authorization=basic(f"CORP\\ann:{password}")), reply(status=status)]
    found = said_however_it_is_cut([*turns, request(Authorization=basic(f"bob:{SECRET}"))])
    refused, accepted = ("ann", "Basic", False), ("ann", "Basic", True)
    assert logins(found) == [refused, refused, accepted, ("bob", "Basic", None)]
    assert found.values("logins", "domain", "service", "reason")[0] == (
        "CORP",
        "files.example",
        "401",
    )


def test_digest_proxies_and_urls_name_their_users():
    digest = f'Digest username="dee", response="{SECRET}"'
    turns = [request(Authorization=digest), reply(status=401, WWW_Authenticate="Digest stale=true")]
    turns += [request(Authorization=digest), reply()]
    for status in (407, 401):
        turns += [request(Proxy_Authorization=basic(f"pat:{SECRET}")), reply(status=status)]
    turns += [request(f"ftp://u%40corp:{SECRET}@host/f"), reply(b"text")]
    turns += [request(Authorization=basic(it)) for it in (SECRET, f"{SECRET}:")]
    assert logins(said(tcp(turns))) == [
        ("dee", "Digest", True),
        ("pat", "Basic", False),
        ("pat", "Basic", True),
        ("u", "URL", None),
        *[(None, "Basic", None)] * 2,
    ]


def test_ntlm_takes_its_outcome_from_the_status():
    def ntlm(kind, layout, *values):
        return struct.pack(f"<8sI{layout}", b"NTLMSSP", kind, *values)

    server, user = b"\1\0\6\0" + "WEB".encode("utf-16-le"), "ann".encode("utf-16-le")
    challenge = ntlm(2, "8xI16xH2xI10s", 0x800001, 10, 48, server)
    answer = ntlm(3, "8xH2xI8xH2xI16xI6s30s", 30, 70, 6, 64, 1, user, SECRET.encode())
    turns = []
    for scheme, status in (("NTLM", 401), ("Negotiate", 200)):
        turns += [request(Authorization=encoded(scheme, ntlm(1, "I", 1)))]
        turns += [reply(status=401, WWW_Authenticate=encoded(scheme, challenge))]
        turns += [request(Authorization=encoded(scheme, answer)), reply(status=status)]
    found = said(tcp(turns))
    assert logins(found) == [("ann", "NTLMv2", False), ("ann", "NTLMv2", True)]
    assert set(found.values("logins", "protocol", "service")) == {("ntlm", "WEB")}


def test_a_secret_is_noted_and_neither_kept_nor_hashed():
    padding = "p" * 600
    form = {"Content_Type": "application/x-www-form-urlencoded"}
    exchanges = [
        (request(Cookie=f"id={SECRET}"), reply()),
        (request(X_Api_Key=SECRET), reply()),
        (request(Authorization=f"Bearer {SECRET}"), reply()),
        (request(Referer=f"http://a/?api_key={SECRET}"), reply()),
        (request(f"/a;jsessionid={SECRET}"), reply()),
        (request(), reply(Set_Cookie=f"id={SECRET}")),
        (request(), reply(status=302, Location=f"/#access_token={SECRET}")),
        (
            request("/", "POST", f"a={padding}&pwd={SECRET}".encode(), **form),
            reply(SECRET.encode()),
        ),
        (
            request("/u", "PUT", f'{{"a": "{padding}", "newPassword": "{SECRET}"}}'.encode()),
            reply(),
        ),
        (request("/", "POST", f"<a>{padding}<s:Password>{SECRET}</s:Password>".encode()), reply()),
        (upload((b'name="user[password]"', SECRET.encode())), reply()),
        (request(), reply(f'{{"access_token": "{SECRET}"}}'.encode())),
        (request(), reply(f"oauth_token={SECRET}&a=b".encode())),
    ]
    found = said(tcp([turn for both in exchanges for turn in both]))
    assert found.values("http", "secret_seen") == [(True,)] * len(exchanges)
    assert found.values("files", "sha256", "complete") == [(None, True)] * 7
    assert not logins(found)


def test_what_could_be_a_secret_is_not_hashed_and_a_script_is():
    form = request(
        "/", "POST", b"p=" + b"x" * 600, Content_Type="application/x-www-form-urlencoded"
    )
    turns = [form, reply(), request("/", "POST", SECRET.encode()), reply()]
    turns += [request("/api/token"), reply(SECRET.encode())]
    turns += [request("/a.ps1"), reply(b"$password = Read-Host\n$key=1")]
    turns += [request("/state"), reply(b'{"code": "ok", "token": null}')]
    found = said(tcp(turns))
    assert [bool(it["sha256"]) for it in found["files"]] == [False, False, False, True, True]
    assert set(found.values("http", "secret_seen")) == {(False,)}


def test_urls_lose_their_secrets_and_nothing_else():
    secret = [
        "/?user=a&Password=%s&b=1",
        "/?a[pass]=%s",
        "/go?to=http%%3A%%2F%%2Fa%%2F%%3Ftoken%%3D%s%%26b%%3D1",
        "/go?to=ftp%%3A%%2F%%2Fann%%3A%s%%40host",
        "http://ann:%s@host/",
        "ann:%s@host:443",
    ]
    plain = [
        "/?bypass=1&monkey=2",
        "http://host:80/a@b",
        "/?password=&a=1",
        "/etc/passwd",
        "C:\\a@b",
    ]
    urls = [it % "a1-B2" for it in secret]
    assert masked_urls(pa.array(urls + plain)).to_pylist() == [it % MASK for it in secret] + plain
    assert list(map(url_has_secret, urls + plain[:-1])) == [True] * 6 + [False] * 4
    keyed = masked_urls(pa.array([f"http://{SECRET}@host/", "/?pw=a;b#c&d=1"])).to_pylist()
    assert keyed == [f"http://{MASK}@host/", f"/?pw={MASK}&d=1"]
