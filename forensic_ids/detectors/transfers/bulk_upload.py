"""Bulk uploads: a client that sends much, and gets little back."""

from typing import Annotated

from forensic_ids.detectors.detector import Detector, Scene
from forensic_ids.detectors.episodes import episodes
from forensic_ids.detectors.thresholds import Levels, Seconds, Shares, about
from forensic_ids.findings.events import Event, at_least, limits
from forensic_ids.findings.records import Strength, Technique
from forensic_ids.flows.protocols import TCP
from forensic_ids.flows.summary import basis_in_brackets
from forensic_ids.wording import size

_MEGABYTE = 1e6


class BulkUpload(Detector, frozen=True):
    name, sought = "Bulk upload", "uploads"
    stage = "data out"
    needs = ("byte counts",)

    megabytes: Levels = (5, 50, 500)
    sent_share: Annotated[Shares, about("of the bytes both ways")] = (0.8, 0.9, 0.9)
    pause_seconds: Seconds = 3_600

    def find(self, scene: Scene) -> list[Event]:
        store, everyday = scene.store, scene.everyday
        least = self.megabytes[0] * _MEGABYTE
        episodes(
            store,
            "found",
            f"""SELECT id, t, src, dst, basis, fwd_bytes, bwd_bytes,
                    outcome IS NOT DISTINCT FROM 'partial' AND dport >= 1024 AS unsure
                FROM unexplained
                WHERE NOT (reply OR bare OR one_sided) AND (failed IS NOT true OR protocol = {TCP})
                    AND fwd_bytes
                        >= {self.sent_share[0]} * (fwd_bytes::DOUBLE + coalesce(bwd_bytes, 0))
            """,
            "src, dst, basis",
            self.pause_seconds,
            f"sum(fwd_bytes) >= {least}",
        )

        def upload(
            number: int,
            basis: str,
            inward: bool,
            known: bool,
            sent: int,
            back: int | None,
            unsure: bool,
        ) -> Event:
            factor = everyday.factor if inward else 1
            measurements = [at_least("Data sent", sent / _MEGABYTE, "MB", self.megabytes, factor)]
            if back is not None:
                name = "Share of the bytes both ways that the source sent"
                measurements.append(at_least(name, sent / (sent + back), "share", self.sent_share))
            when_known: Strength = "medium" if sent >= self.megabytes[2] * _MEGABYTE else "low"
            amount = size(sent) + basis_in_brackets(basis)
            returned = "" if back is None else f", and received {size(back)} in return"
            return Event(
                number,
                lambda who: f"{who.source} sent {amount} to {who.service}{returned}.",
                measurements,
                [
                    "A backup, cloud storage, or files that a user sent for work.",
                    "A camera, a video call or a tunnel.",
                ],
                "bytes",
                Technique("T1048", "Exfiltration Over Alternative Protocol"),
                limits(
                    (inward, "low", "The destination is an inside host."),
                    (known, when_known, "The destination has a well-known name."),
                    (back is None, "low", "The records do not show what came back."),
                    (
                        unsure,
                        "low",
                        "The start of the connection was not seen, so the sender may be the "
                        "server.",
                    ),
                ),
                [
                    "Only connections in which the source sent most of the data are counted.",
                    "Flow records do not show what was sent.",
                ],
            )

        return [
            upload(*row)
            for row in store.rows(f"""
                SELECT event, basis, bool_or(standing = 'inside'),
                    bool_and(standing = 'well known'), sum(fwd_bytes) AS sent, sum(bwd_bytes),
                    coalesce(sum(fwd_bytes) FILTER (unsure), 0) > sent / 2
                FROM in_context(found) GROUP BY event, basis
                HAVING sent >= {least} ORDER BY event""")
        ]
