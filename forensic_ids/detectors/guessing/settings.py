"""The settings that the searches for password guessing share."""

from typing import Annotated

from forensic_ids.detectors.detector import Detector
from forensic_ids.detectors.thresholds import Levels, Ports, Positive, Seconds, Shares, about
from forensic_ids.findings.records import Technique

GUESSING = Technique("T1110", "Brute Force")
STALE = "A client that keeps retrying a password that has been changed."
SERVER_LOG = "The server's own log may show whether anyone logged in."
AUTHORISED = "An authorised test of passwords."


class GuessingSettings(Detector, frozen=True):
    refusals: Annotated[Levels, about("refused logins, or requests to a login form")] = (5, 10, 50)
    accounts: Annotated[Levels, about("or so many accounts refused")] = (4, 5, 20)
    connections: Levels = (6, 10, 50)
    alike_share: Annotated[Shares, about("within 25% of the median size")] = (0.6, 0.7, 0.8)
    largest_bytes: Annotated[Positive, about("a larger connection is not an attempt")] = 20_000
    gap_seconds: Annotated[Positive, about("a longer median gap stays low")] = 30
    pause_seconds: Seconds = 3_600
    login_ports: Ports = (21, 22, 23, 512, 513, 2222, 2323, 3389, 5900, 5901)
    application_ports: Annotated[
        Ports, about("here it takes `everyday.factor` times the connections, and stays below high")
    ] = (
        *(25, 110, 139, 143, 389, 445, 465, 587, 636, 993, 995),
        *(1433, 1521, 3306, 5432, 5985, 5986, 6379, 27017),
    )
