"""Data that leaves by mail, whether or not the messages can be read."""

from forensic_ids.detectors.clients import OUTWARD
from forensic_ids.detectors.detector import MAILBOX_PORTS
from forensic_ids.detectors.signs import Sign
from forensic_ids.detectors.transfers.way_out import (
    AFTER_LOOKUP,
    ALTERNATIVE,
    LEAST_MESSAGE,
    MAIL_PORTS,
    OF_CONNECTIONS,
    OWN_NAME,
    PAYLOAD,
    SECRETS,
    UNENCRYPTED,
    WayOut,
    told,
)
from forensic_ids.flows.protocols import TCP

_MANY_SERVERS = 5
_BEFORE_SWEEPS = 35  # which would take mail to many servers for a sweep

# A mail server, which is sent mail, delivers it to many servers by its nature.
_MAILERS = f"""
    mailers AS (
        SELECT src, count(DISTINCT dst) AS mail_servers
        FROM placed WHERE dport IN {MAIL_PORTS} AND NOT reply GROUP BY src
    ), readers AS (
        SELECT DISTINCT src, true AS reads_mail FROM placed
        WHERE dport IN {MAILBOX_PORTS} AND failed IS NOT true
    ), relays AS (
        SELECT DISTINCT dst AS src FROM placed
        WHERE dport IN {MAIL_PORTS} AND NOT (reply OR probe) AND failed IS NOT true
    )"""
_OF_MAILER = (
    "LEFT JOIN mailers USING (src) LEFT JOIN readers USING (src) ANTI JOIN relays USING (src)"
)
_MAIL_SIGNS = (
    Sign(2, "a little-known mail server", "standing = 'obscure'", weak=True),
    Sign(
        1,
        "a mail server with no name, or one on shared hosting",
        "standing IN ('unnamed', 'shared hosting')",
        weak=True,
    ),
    Sign(
        5,
        f"contact with {_MANY_SERVERS} or more mail servers, by a host that is not seen to receive "
        "mail as a server",
        f"mail_servers >= {_MANY_SERVERS}",
    ),
    AFTER_LOOKUP,
)
_MAIL_IS_INNOCENT = (
    "A user's own mail, sent through a small provider.",
    "A scanner, a monitor or a mail server that sends messages by itself.",
)
_TOPIC = "nullif(concat_ws(', ', subject, array_to_string(attachments, ', ')), '')"
MAIL = WayOut(
    "mail message",
    "sent {count}{size} to {target}",
    ("mail",),
    f"""WITH message AS (FROM in_context(mail_seen) WHERE {OUTWARD}), {_MAILERS}
    SELECT *, {told(sent="size", account="recipients[1]", label=_TOPIC, is_confirmed="accepted")}
    FROM with_client(message) {_OF_MAILER}""",
    (
        Sign(2, "a message to an outside server", "true", weak=True),
        *_MAIL_SIGNS,
        Sign(1, "no mail program named in the message", "user_agent IS NULL", weak=True),
        Sign(1, "the sender as the only recipient", "[sender] = recipients"),
        Sign(
            1, "an attachment, from no named program", "len(attachments) > 0 AND user_agent IS NULL"
        ),
        *(OWN_NAME, SECRETS),
    ),
    _MAIL_IS_INNOCENT,
    UNENCRYPTED,
    attempt="tried to send {count}{size} to {target}",
    labels="Subjects and attachments",
    turn=_BEFORE_SWEEPS,
)
UNREAD_MAIL = WayOut(
    "connection",
    "sent {amount} to {target} in {count} on a port for mail",
    (f"placed WHERE dport IN {MAIL_PORTS}",),
    f"""WITH {_MAILERS}, calls AS (
        SELECT * REPLACE (basis::VARCHAR AS basis) FROM unexplained JOIN mailers USING (src)
        ANTI JOIN (SELECT src, dst FROM mail_seen) USING (src, dst)
        WHERE dport IN {MAIL_PORTS} AND protocol = {TCP} AND NOT (reply OR bare OR probe)
            AND ({PAYLOAD} >= {LEAST_MESSAGE} OR mail_servers >= {_MANY_SERVERS})
    ), submitted AS (SELECT * EXCLUDE (mail_servers) FROM in_context(calls) WHERE {OUTWARD})
    SELECT *, {OF_CONNECTIONS} FROM with_client(submitted) {_OF_MAILER}""",
    (
        Sign(2, "data sent to a mail port of an outside server", "true", weak=True),
        *_MAIL_SIGNS,
        Sign(2, "a host that is not seen to fetch mail by IMAP or POP", "reads_mail IS NULL"),
    ),
    _MAIL_IS_INNOCENT,
    ALTERNATIVE,
    on_records=False,
    turn=_BEFORE_SWEEPS,
)
