"""The names of record types and reply codes. A number without one is written as in RFC 3597."""


class _Names(dict[int, str]):
    """`runs` has names in order of number, from each first number. A dot is a number with none."""

    def __init__(self, prefix: str, runs: dict[int, str]) -> None:
        numbered = (it for first, run in runs.items() for it in enumerate(run.split(), first))
        super().__init__(it for it in numbered if it[1] != ".")
        self._prefix = prefix

    def __missing__(self, number: int) -> str:
        return f"{self._prefix}{number}"


TYPES = _Names(
    "TYPE",
    {
        1: """A NS MD MF CNAME SOA MB MG MR NULL WKS PTR HINFO MINFO MX TXT RP AFSDB X25 ISDN RT
        NSAP NSAP-PTR SIG KEY PX GPOS AAAA LOC NXT EID NIMLOC SRV ATMA NAPTR KX CERT A6 DNAME SINK
        OPT APL DS SSHFP IPSECKEY RRSIG NSEC DNSKEY DHCID NSEC3 NSEC3PARAM TLSA SMIMEA . HIP NINFO
        RKEY TALINK CDS CDNSKEY OPENPGPKEY CSYNC ZONEMD SVCB HTTPS""",
        99: "SPF",
        104: "NID L32 L64 LP EUI48 EUI64",
        249: "TKEY TSIG IXFR AXFR MAILB MAILA ANY URI CAA",
        32768: "TA DLV",
    },
)
CODES = _Names(
    "RCODE",
    {
        0: "NOERROR FORMERR SERVFAIL NXDOMAIN NOTIMP REFUSED",
        6: "YXDOMAIN YXRRSET NXRRSET NOTAUTH NOTZONE",
        16: "BADVERS",
        23: "BADCOOKIE",
    },
)
