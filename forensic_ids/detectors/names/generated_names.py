"""Generated names: many machine-made domains that one host looked up."""

from typing import Annotated

from forensic_ids.detectors.citing import first_of
from forensic_ids.detectors.detector import Detector, Scene
from forensic_ids.detectors.names.lookups import ALREADY_REPORTED, ASKED, PASSED_ON, has_lookups
from forensic_ids.detectors.thresholds import Levels, about
from forensic_ids.findings.events import Event, at_least, limits, noted
from forensic_ids.findings.records import MOST_LISTED, Technique
from forensic_ids.traffic.store import Store
from forensic_ids.wording import counted, in_quotes

_NEIGHBOURS = 7  # on each side, in the order in which the host first asked for its domains
_ONE_SIGN = 0.5  # the weight of a name that only its spelling, or only its failure, gives away
_MANY_SERVERS = 20
_LEAST_LABELS = 3

# A suffix that the host appends to bare names is its own network's, even if it is a public one too.
_DOMAINS = f"""
CREATE OR REPLACE TABLE asked_domain AS
WITH names AS (
    SELECT src, query, min(t) AS t, bool_or(rcode = 'NXDOMAIN') AS denied,
        bool_or(rcode = 'NOERROR') AS known, bool_or(type IN ('MX', 'TXT', 'NS', 'SOA')) AS of_mail
    FROM {ASKED} GROUP BY src, query
), search_suffix AS (
    SELECT DISTINCT src, regexp_extract(query, '\\.(.*)', 1) AS suffix FROM names
    WHERE regexp_matches(query, '^(wpad|isatap)\\.')
), placed_names AS (
    SELECT *, public_domain(query) AS domain, regexp_extract(domain, '\\.(.*)', 1) AS suffix
    FROM names ANTI JOIN {PASSED_ON} USING (src, query)
)
SELECT src, domain, split_part(domain, '.', 1) AS label, min(t) AS t,
    coalesce(bool_or(denied), false) AND NOT coalesce(bool_or(known), false) AS failed,
    coalesce(bool_or(known), false) AS known, coalesce(bool_or(of_mail), false) AS of_mail,
    bool_or(query IN (domain, 'www.' || domain)) AS is_bare
FROM placed_names ANTI JOIN (FROM search_suffix WHERE suffix NOT IN ('com', 'net', 'org'))
    USING (src, suffix) ANTI JOIN {ALREADY_REPORTED} USING (src, domain)
WHERE domain IS NOT NULL GROUP BY src, domain
QUALIFY count(*) OVER (PARTITION BY src) >= {{least}}"""

# Any browser meets a few odd names, and a few that fail. So a name counts only where its like are
# a large part of the host's domains, at that time or over all. Where well-known names fail too, the
# resolver is blocking or cut off, and a failure says nothing.
_SUSPECTS = f"""
CREATE OR REPLACE TABLE generated AS
WITH reputed AS (
    SELECT *, repute(domain) AS standing, NOT of_mail AND regexp_full_match(label, '[a-z0-9-]+')
        AND (standing = 'obscure' OR standing = 'shared hosting' AND is_dynamic(domain) IS NOT NULL)
        AS is_open
    FROM asked_domain
), scored AS (
    SELECT *, coalesce(oddness(if(is_open, label, ''))::INTEGER, 0) AS bits,
        is_open AND failed AND 10 * count(*) FILTER (failed AND standing = 'well known') OVER whole
            <= count(*) FILTER (failed) OVER whole AS is_missing
    FROM reputed WINDOW whole AS (PARTITION BY src)
), signs AS (
    SELECT *, bits >= {{odd}} AS is_odd, is_odd AND is_missing AS odd_missing,
        bits >= 2 * {{odd}} AND is_bare AND length(label) >= 6 AS odd_bare,
        bits >= {{very_odd}} AND length(label) >= 7 -- shorter ones are often initials
            AND 3 * length(regexp_replace(label, '[^aeiou]', '', 'g')) < length(label) AS very_odd,
        is_missing AND is_bare AS bare_missing
    FROM scored
)
SELECT src, domain, label, t, failed, known, is_odd, count(*) OVER whole AS domains FROM signs
WINDOW whole AS (PARTITION BY src), near AS (PARTITION BY src ORDER BY t, domain
    ROWS BETWEEN {_NEIGHBOURS} PRECEDING AND {_NEIGHBOURS} FOLLOWING)
QUALIFY odd_missing AND (avg(odd_missing::INTEGER) OVER near >= 0.3
        OR avg(odd_missing::INTEGER) OVER whole >= 0.03)
    OR very_odd AND (avg(very_odd::INTEGER) OVER near >= 0.4
        OR avg(very_odd::INTEGER) OVER whole >= 0.12)
    OR odd_bare AND (avg(odd_bare::INTEGER) OVER near >= 0.6
        OR avg(odd_bare::INTEGER) OVER whole >= 0.5)
    OR bare_missing AND (avg(bare_missing::INTEGER) OVER near >= 0.6
        OR avg(bare_missing::INTEGER) OVER whole >= 0.2)"""

_HOSTS = f"""
SELECT src, max(domains), count(*), count(*) FILTER (is_odd), count(*) FILTER (failed),
    count(*) FILTER (known), count(*) FILTER (is_odd AND failed),
    min_by(domain, (NOT is_odd, t, domain)), min_by(domain, (NOT known, t, domain), {MOST_LISTED})
FROM generated GROUP BY src HAVING count(DISTINCT label) >= {_LEAST_LABELS} ORDER BY src"""


class GeneratedNames(Detector, frozen=True):
    name, sought = "Generated names", "generated names"
    stage = "control"
    turn = 5

    domains: Annotated[Levels, about("machine-made, from one host")] = (5, 8, 50)

    def find(self, scene: Scene) -> list[Event]:
        from forensic_ids.database import add_text_function
        from forensic_ids.detectors.names import spelling
        from forensic_ids.traffic.well_known import dynamic_name

        store, least = scene.store, self.domains[0]
        if not has_lookups(store, least):
            return []
        store.run(_DOMAINS.format(least=least))
        if not store.rows(f"""
            SELECT src FROM asked_domain WHERE repute(domain) <> 'well known'
            GROUP BY src HAVING count(*) >= {least} LIMIT 1"""):
            return []
        add_text_function(store.db, "oddness", lambda label: str(spelling.oddness(label)))
        add_text_function(store.db, "is_dynamic", dynamic_name)
        store.run(_SUSPECTS.format(odd=spelling.ODD, very_odd=spelling.VERY_ODD))
        if not (hosts := store.rows(_HOSTS)):
            return []
        store.run(f"""
            CREATE OR REPLACE TABLE found AS
            SELECT src AS event, id, said, l.t FROM (
                SELECT *, public_domain(query) AS domain
                FROM {ASKED} SEMI JOIN generated USING (src)
            ) l SEMI JOIN generated USING (src, domain)""")
        serving = _serving(store)
        return [self._event(row[0] in serving, *row) for row in hosts]

    def _event(
        self,
        serves: bool,
        number: int,
        total: int,
        count: int,
        odd: int,
        failed: int,
        known: int,
        odd_failed: int,
        example: str,
        domains: list[str],
    ) -> Event:
        measurements = [
            at_least("Domains that look machine-made or did not exist", count, "", self.domains),
            noted("Of those, spelled like random characters", odd),
            noted("Of those, answered as not existing", failed),
            noted("All domains that the host looked up", total),
        ]
        such_as = f"such as {in_quotes(example)}"
        if odd == count:
            what = f"{counted(count, 'domain')} that look machine-made, {such_as}"
            what += f", and was told that {failed:,} of them did not exist" * bool(failed)
        elif failed == count:
            what = f"{counted(count, 'domain')}, {such_as}, and was told that none of them existed"
        else:
            what = f"{counted(count, 'domain')} that look machine-made or did not exist, {such_as}"
        existing = (
            f"The answers show that {known:,} of the domains existed. After the example, the list "
            "begins with those that did."
        )
        weight = odd_failed + (count - odd_failed) * _ONE_SIGN
        return Event(
            number,
            lambda who: f"{who.source} looked up {what}.",
            measurements,
            [
                "A resolver, proxy or mail filter that looks up names for others.",
                "A security product or an analyst that checks a list of domains.",
                "Advertisers that change their domains to get past blockers.",
            ],
            "count",
            Technique("T1568.002", "Dynamic Resolution: Domain Generation Algorithms"),
            limits(
                (
                    serves,
                    "low",
                    "The host seems to act as a DNS resolver or a mail server for others.",
                ),
                (
                    weight < self.domains[1] * 0.75,
                    "low",
                    "The domains are few, and most show only one sign: they are oddly spelled, or "
                    "they did not exist.",
                ),
                (not failed, "medium", "No answer said that any of the domains did not exist."),
            ),
            [existing] * bool(known and failed),
            details=first_of(count, "Domains", "names", [example, *domains]),
            relayed=True,
        )


def _serving(store: Store) -> set[int]:
    """The hosts that answer look-ups, take in mail, or ask the world's name servers themselves."""
    return {
        host
        for (host,) in store.rows(f"""
            SELECT dst FROM dns_seen WHERE protocol = 'dns' AND rcode IS NOT NULL AND dst <> src
            UNION SELECT src FROM dns_seen WHERE protocol = 'dns'
                GROUP BY src HAVING count(DISTINCT dst) >= {_MANY_SERVERS}
            UNION SELECT dst FROM placed WHERE dport = 25 AND NOT (failed OR bare)""")
    }
