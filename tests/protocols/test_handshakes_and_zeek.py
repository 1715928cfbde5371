"""TLS, QUIC and SSH in real captures, against Zeek's logs and FoxIO's fingerprints."""

from tests.protocols.talks import said, zeek_log

VERSIONS = {"TLSv10": "TLS 1.0", "TLSv12": "TLS 1.2", "TLSv13": "TLS 1.3", None: None}


def logged(shared, kind):
    """Each log of that kind, with the rows that fids reads from its capture."""
    logs = sorted(shared.glob(f"protocols/*/{kind}.log"))
    assert logs
    for log in logs:
        yield zeek_log(log), said(next(log.parent.glob("*.pcap*")))


def test_handshakes_are_those_that_zeek_logs(shared):
    for rows, found in logged(shared, "ssl"):
        names = ("src_port", "server_name", "version", "cipher", "alpn", "alert", "certificate")
        assert found.values("tls", *names) == [
            (
                *(int(it["id.orig_p"]), it["server_name"], VERSIONS[it["version"]], it["cipher"]),
                *(it["next_protocol"], it["last_alert"], (it["cert_chain_fps"] or "")[:64] or None),
            )
            for it in rows
        ]


def test_quics_names_are_those_that_zeek_logs(shared):
    for rows, found in logged(shared, "quic"):
        # Zeek logs a connection again after a Retry, and fids has one row for the handshake.
        expected = {(it["server_name"], it["client_protocol"]) for it in rows}
        assert [(it["server_name"], it["alpn_offered"][0]) for it in found["tls"]] == [*expected]


def test_banners_are_those_that_zeek_logs(shared):
    for rows, found in logged(shared, "ssh"):
        names = ("client", "server", "version")
        assert found.values("ssh", *names) == [tuple(it[name] for name in names) for it in rows]


def test_ja4_is_what_its_authors_give(shared):
    expected = {
        "tls12.pcap": "t13d1715h2_5b57614c22b0_3d5424432f57",
        "tls-alpn-h2.pcap": "t12d4605h2_85626a9a5f7f_aaf95bb78ec9",
        "quic-with-several-tls-frames.pcapng": "q13d0310h3_55b375c5d22e_cd85d2d88918",
    }
    for name, ja4 in expected.items():
        assert said(shared / "protocols/ja4" / name).values("tls", "ja4") == [(ja4,)]
