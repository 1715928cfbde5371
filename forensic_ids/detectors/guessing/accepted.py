"""The logins that were accepted during or after guessing, and what their sessions then moved."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from forensic_ids.detectors.citing import cite, quotes
from forensic_ids.detectors.sql import PLACED
from forensic_ids.findings.events import details
from forensic_ids.findings.records import MOST_DETAILED, Detail
from forensic_ids.traffic.store import SECOND, Store
from forensic_ids.wording import counted, in_quotes

# A Kerberos ticket for a service takes no password, and machines do not mistype theirs.
BY_PASSWORD = f"""{PLACED}
    AND NOT (protocol = 'kerberos' AND coalesce(method, 'AS') <> 'AS')
    AND (protocol NOT IN ('kerberos', 'ntlm', 'smb') OR "user" <> '' AND NOT suffix("user", '$'))"""

_OPEN_TO_ALL = ("anonymous", "ftp", "guest")
_DEEDS = """
SELECT id, is_loose, src, dst, sport, dport, t, said, path,
    CASE WHEN command = 'RETR' THEN 'downloaded'
    WHEN command IN ('STOR', 'STOU', 'APPE') THEN 'uploaded'
    WHEN command IN ('DELE', 'RMD') THEN 'deleted' WHEN command = 'MKD' THEN 'created'
    WHEN command = 'RNTO' THEN 'renamed something to' END AS deed
FROM ftp_seen WHERE reply BETWEEN 200 AND 299
UNION ALL SELECT id, is_loose, src, dst, sport, dport, t, said, path,
    CASE action WHEN 'read' THEN 'read from'
    WHEN 'write' THEN 'wrote to' WHEN 'delete' THEN 'deleted' WHEN 'rename' THEN 'renamed' END
FROM smb_seen WHERE status = 'SUCCESS' AND share_type IS DISTINCT FROM 'pipe'"""


@dataclass
class Accepted:
    logins: int = 0
    accounts: list[str] = field(default_factory=list)
    got_in: bool = False  # by more than an account that is open to all
    remarks: list[str] = field(default_factory=list)
    files: list[Detail] = field(default_factory=list)

    @property
    def clause(self) -> str:
        """The end of a headline."""
        if not self.logins:
            return ""
        whom = f" as {quotes(self.accounts)}" if self.accounts else ""
        verb = "was" if self.logins == 1 else "were"
        return f"; {counted(self.logins, 'login')}{whom} {verb} accepted"

    @property
    def details(self) -> list[Detail]:
        return [*details(("Accounts accepted", "users", self.accounts)), *self.files]


def accepted_logins(store: Store, pause: float) -> dict[int, Accepted]:
    """For the events in `found`. It leaves the logins in the table `let_in`.

    An account that the client used with success before the first attempt is its ordinary one.
    """
    store.run(f"""
        CREATE OR REPLACE TABLE let_in AS
        WITH tried AS (
            SELECT event, src, dst, dport, min(min(t)) OVER (PARTITION BY event) AS first,
                max(max(t)) OVER (PARTITION BY event) AS last
            FROM found GROUP BY event, src, dst, dport
        ), welcome AS (
            SELECT said, id, t, src, dst, sport, dport, "user",
                min(t) OVER (PARTITION BY src, dst, lower("user")) AS known_since
            FROM logins_seen WHERE success AND {BY_PASSWORD}
        )
        SELECT event, w.* FROM welcome w ASOF JOIN tried p
            ON w.src = p.src AND w.dst = p.dst AND w.dport = p.dport AND w.t >= p.first
        WHERE w.t <= last + {round(pause * SECOND)} AND known_since >= first""")
    events: dict[int, Accepted] = defaultdict(Accepted)
    for number, user, count, first, first_time, last, last_time in store.rows("""
        SELECT event, nullif("user", '') AS account, count(*), min_by(said, (t, said)), min(t),
            max_by(said, (t, said)), max(t)
        FROM let_in GROUP BY event, account ORDER BY event, min(t), account"""):
        event = events[number]
        event.logins += count
        event.accounts += [user] if user else []
        event.got_in |= (user or "").lower() not in _OPEN_TO_ALL
        if len(event.remarks) < MOST_DETAILED:
            who = f"The account {in_quotes(user)}" if user else "A login with no name"
            when = f"in {cite(store, first, first_time)}"
            if count > 1:
                when = f"{count:,} times: first {when}, and last in {cite(store, last, last_time)}"
            event.remarks.append(f"{who} was accepted {when}.")
    for number, remark, files in _moved(store) if events else ():
        events[number].got_in = True
        events[number].remarks.append(remark)
        events[number].files += files
    return events


def _moved(store: Store) -> Iterator[tuple[int, str, list[Detail]]]:
    for number, deed, paths, first, t in store.rows(f"""
        SELECT event, deed, list(DISTINCT path ORDER BY path), min_by(d.said, (d.t, d.said)),
            min(d.t)
        FROM (FROM ({_DEEDS}) WHERE deed IS NOT NULL AND path <> '') d ASOF JOIN let_in l
            ON d.src = l.src AND d.dst = l.dst AND d.sport = l.sport AND d.dport = l.dport
                AND d.t >= l.t
        WHERE d.id = l.id OR d.is_loose
        GROUP BY event, deed ORDER BY event, min(d.t), deed"""):
        remark = (
            f"Once logged in, the client {deed} {counted(len(paths), 'path')}: {quotes(paths)}. "
            f"The first record of it is {cite(store, first, t)}."
        )
        yield number, remark, details((f"The client {deed}", "texts", paths))
