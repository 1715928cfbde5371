"""Which machine held each address, and the names and users that the evidence shows for it."""

from pathlib import Path

import netaddr
import pyarrow as pa

from forensic_ids.database import sql_list, write_rows
from forensic_ids.traffic.content_views import SIGHTINGS
from forensic_ids.traffic.store import Store

# What systems send with. A low limit is usual for multicast, and is otherwise a traceroute's.
_FRESH = """coalesce(hop_limit IN (32, 64, 128, 255)
    OR hop_limit <= 4 AND regexp_matches(dst_ip, '^(22[4-9]|23\\d|255)\\.|^ff'), true)"""
_MOST_ADDRESSES = 8  # of IPv4, that one interface is believed to have
_MOST_DNS_NAMES = 3  # an address with more is a server of many sites, or a sinkhole
_WHERE = "exhibit, evidence, record, time"
_WAYS = (
    *("DHCP", "ARP", "frames", "NetBIOS", "Kerberos", "NTLM", "mDNS", "LLMNR", "DNS answer"),
    *("SMTP", "FTP", "HTTP"),
)
_WAY_OF = """CASE protocol WHEN 'nbns' THEN 'NetBIOS' WHEN 'browser' THEN 'NetBIOS'
    WHEN 'mdns' THEN 'mDNS' WHEN 'kerberos' THEN 'Kerberos' ELSE upper(protocol) END"""
_UNSEEN = ", outcome not seen"

# A frame shows its sender's own MAC unless a router passed it on. That lowers the hop limit, and a
# gateway that does not lower it gives itself away by sending for public addresses, or for many.
# A router that answers ARP for another address does not hold it.
_HOLDING = f"""
CREATE TABLE carried AS
SELECT src_ip AS ip, mac, bool_or({_FRESH}) AS is_fresh,
    count(hop_limit) = 0 AS is_unsure
FROM frames GROUP BY ALL;

CREATE TABLE gateways AS
SELECT mac FROM carried JOIN host USING (ip)
WHERE is_fresh AND NOT is_group AND NOT starts_with(ip, '169.254.') AND NOT starts_with(ip, 'fe80:')
GROUP BY mac, contains(ip, ':')
HAVING count(*) > CASE WHEN contains(ip, ':') THEN 1e9
        WHEN bool_or(is_unsure OR NOT private) THEN 1 ELSE {_MOST_ADDRESSES} END
    OR count(DISTINCT hex_of_address(ip)[:12]) FILTER (contains(ip, ':') AND NOT private) > 2;

CREATE TABLE routers AS
FROM gateways UNION SELECT mac FROM carried WHERE NOT is_fresh GROUP BY mac HAVING count(*) > 1;

CREATE TABLE holding AS
SELECT address AS ip, mac, 'DHCP' AS how, {_WHERE} FROM dhcp
WHERE address IS NOT NULL AND mac IS NOT NULL
UNION ALL SELECT src_ip, mac, 'ARP', {_WHERE} FROM arp a
WHERE src_ip <> '0.0.0.0' AND mac IS NOT NULL AND NOT (operation = 'reply' AND EXISTS (
    FROM carried c SEMI JOIN routers USING (mac)
    WHERE c.ip = a.src_ip AND c.mac = a.mac AND NOT is_fresh))
UNION ALL SELECT src_ip, mac, 'frames', {_WHERE} FROM frames
WHERE {_FRESH} AND src_ip NOT IN ('0.0.0.0', '::')
    AND (starts_with(src_ip, 'fe80:') OR mac NOT IN (FROM gateways));

CREATE TABLE sole_holder AS
SELECT ip, min(mac) AS mac FROM holding WHERE mac NOT IN (FROM routers)
GROUP BY ip HAVING min(mac) = max(mac)"""

# A user is a host's if a login from it succeeded. Where no reply is on record, Kerberos and NTLM
# count too, unless that host had a login refused: it may have been guessing.
_CLAIMS = f"""
CREATE TABLE attempt AS
SELECT *, {_WAY_OF} AS way, protocol IN ('kerberos', 'ntlm') AS is_windows,
    ends_with(user, '$') AS is_machine
FROM logins SEMI JOIN inside ON ip = src_ip;

CREATE TABLE claimed AS
SELECT address AS ip, mac, 'name' AS what, host_name AS value, NULL::VARCHAR AS domain,
    'DHCP' AS how, {_WHERE}
FROM dhcp WHERE address IS NOT NULL AND mac IS NULL
UNION ALL SELECT ip, mac, 'name', host_name, NULL, 'DHCP', {_WHERE}
FROM dhcp JOIN (SELECT DISTINCT ip, mac FROM holding) USING (mac)
UNION ALL SELECT address, NULL, 'name', regexp_replace(name, '(?i)\\.local\\.?$', ''), NULL,
    {_WAY_OF}, {_WHERE} FROM own_names
UNION ALL SELECT src_ip, NULL, 'name', workstation, NULL, way, {_WHERE} FROM attempt
WHERE is_windows AND (success OR src_ip NOT IN (SELECT src_ip FROM attempt WHERE NOT success))
UNION ALL SELECT src_ip, NULL, 'name', user[:-2], NULL, way, {_WHERE} FROM attempt
WHERE is_machine AND success AND method = 'AS'
UNION ALL SELECT src_ip, NULL, 'user', user, domain, way, {_WHERE} FROM attempt
WHERE success AND NOT is_machine AND NOT (protocol = 'ftp' AND lower(user) IN ('anonymous', 'ftp'))
UNION ALL SELECT src_ip, NULL, 'user', user, domain, way || '{_UNSEEN}', {_WHERE} FROM attempt a
WHERE success IS NULL AND is_windows AND NOT is_machine AND NOT EXISTS (
    FROM attempt b WHERE b.src_ip = a.src_ip AND b.is_windows
        AND (NOT b.success OR b.success AND lower(b.user) = lower(a.user)))
UNION ALL SELECT ip, NULL, 'name', query, NULL, 'DNS answer', {_WHERE} FROM (
    SELECT unnest(answers) AS ip, query, {_WHERE} FROM dns
    WHERE protocol = 'dns' AND type IN ('A', 'AAAA')
) SEMI JOIN inside USING (ip) WHERE ip NOT LIKE '127.%' AND ip <> '::1'
QUALIFY count(DISTINCT query) OVER (PARTITION BY ip) <= {_MOST_DNS_NAMES}"""

# A claim is that of the machine that was last seen holding the address, or else was first.
_SIGHTINGS = f"""
CREATE TABLE sighted AS
WITH held AS (
    SELECT ip, coalesce(epoch_us(time), 0) AS t, min(mac) AS mac
    FROM holding SEMI JOIN inside USING (ip) GROUP BY ALL
), every AS (
    SELECT c.* REPLACE (coalesce(c.mac, held.mac, earliest.mac) AS mac)
    FROM (FROM claimed SEMI JOIN inside USING (ip) WHERE value <> '') c
    ASOF LEFT JOIN held ON c.ip = held.ip AND coalesce(epoch_us(time), 0) >= t
    LEFT JOIN (SELECT ip, arg_min(mac, t) AS mac FROM held GROUP BY ip) earliest
        ON earliest.ip = c.ip
    UNION ALL BY NAME
    SELECT *, 'mac' AS what, mac AS value FROM holding SEMI JOIN inside USING (ip)
), ways AS (
    SELECT ip, mac, what, lower(value) AS key, how, count(*) AS count,
        min(time) AS first, max(time) AS last,
        coalesce(list_position({sql_list(_WAYS)}, how), 99) AS doubt,
        unnest(arg_min(struct_pack(value, domain, evidence, record),
            (time, exhibit, record, value, domain)))
    FROM every GROUP BY ip, mac, what, key, how
)
SELECT *, min((doubt, first, key)) OVER (PARTITION BY ip, mac, what, key) AS standing,
    min(first) OVER (PARTITION BY ip, mac) AS since
FROM ways"""
_IN_ORDER = "since, mac, what, standing, doubt, how"
_LIST = f"list(value ORDER BY {_IN_ORDER}) FILTER (what = '{{0}}') AS {{0}}s"

_LISTED = f"""
CREATE VIEW listed AS
SELECT ip, {", ".join(map(_LIST.format, ("mac", "name", "user")))}
FROM (SELECT DISTINCT ON (ip, what, key) * FROM sighted ORDER BY ip, {_IN_ORDER}) GROUP BY ip"""

# A global IPv6 address is local if its machine has a private address too.
_ON_THE_LINK = """
CREATE VIEW on_the_link AS
SELECT ip FROM holding WHERE how <> 'frames' OR contains(ip, ':')
    AND mac IN (SELECT mac FROM holding JOIN host USING (ip) WHERE private)
    AND mac NOT IN (FROM routers)"""


def find_holders(store: Store) -> None:
    """Make `on_the_link(ip)`, and `sole_holder(ip, mac)` of the addresses that had one machine."""
    store.run(f"{_HOLDING}; {_ON_THE_LINK}")


def write_sightings(store: Store, path: Path) -> None:
    """For the hosts in `inside`. It leaves the view `listed(ip, macs, names, users)`."""
    store.run(f"{_CLAIMS}; {_SIGHTINGS}; {_LISTED}")
    found = store.rows("SELECT DISTINCT mac[:8] FROM sighted WHERE mac IS NOT NULL")
    blocks = [block for (block,) in found]
    makers = {"block": pa.array(blocks, "str"), "maker": pa.array(map(_maker, blocks), "str")}
    store.db.register("makers", pa.table(makers))
    rows = f"""
        SELECT *, row_number() OVER (ORDER BY ip, {_IN_ORDER}) AS place
        FROM sighted LEFT JOIN makers ON block = mac[:8]"""
    write_rows(store.db, path, SIGHTINGS, rows, "place")


def _maker(block: str) -> str | None:
    """To whom the IEEE gave these first three bytes. None for a random or locally set address."""
    try:
        owner: str = netaddr.OUI(block.replace(":", "-")).registration().org
    except (netaddr.NotRegisteredError, ValueError):
        return None
    is_shared = owner in ("IEEE Registration Authority", "Private")
    return None if int(block[:2], 16) & 2 or is_shared else owner
