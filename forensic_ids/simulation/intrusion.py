"""One intrusion, from a download on one workstation to the data that leaves."""

from forensic_ids.flows.protocols import ACK, RST
from forensic_ids.simulation.attacks import Attempt, attempt, call_home, probe, scanner, sweep
from forensic_ids.simulation.messages import files, http, rpc
from forensic_ids.simulation.network import Connection, Network
from forensic_ids.simulation.office import FILE_SERVER, INTRANET, STRANGERS, machine_name
from forensic_ids.simulation.services import look_up, reach, smb_login
from forensic_ids.simulation.wire import End

MINUTES = 50
ADMINISTRATOR = "admin01"
STAGES = {
    "executable_download": "A program comes down as an image",
    "beacon": "Calls to a controller begin",
    "host_sweep": "The office is swept for shares",
    "brute_force": "A password is guessed",
    "remote_execution": "A program is installed as a service",
    "data_out": "A document is sent out",
}

_LURE = "www.invoice-viewer.example", STRANGERS[31]
_CONTROLLER = "sync.status-relay.example", STRANGERS[67]
_DROP = "files.parcel-store.example", STRANGERS[140]
_SCANNERS = STRANGERS[200:]
_SCRIPT = {"User_Agent": "Mozilla/5.0 (Windows NT; Windows NT 10.0; en-US) WindowsPowerShell/5.1"}
_PROGRAM, _PROGRAM_NAME = files.program(184_320), "simulated.exe"
_NAME_KEPT_SECONDS = 300


def intrude(network: Network, victim: str) -> dict[str, list[Attempt]]:
    """The connections of each stage in order of time, under the kind of finding that fits it."""
    minute = network.seconds / MINUTES
    stages = {
        "executable_download": [_download(network, 8 * minute, victim)],
        "beacon": _beacon(network, 9 * minute, victim),
        "host_sweep": sweep(network, 15 * minute, victim, 445, 253),
        "brute_force": guess_share_password(network, 19 * minute, victim, 60, succeeds=True),
        "remote_execution": [_install_service(network, 26 * minute, victim)],
        "data_out": [_send_documents(network, 34 * minute, victim)],
    }
    for ports in (8, 60, 150):
        scan_from_outside(network, ports)
    return stages


def _download(network: Network, time: float, victim: str) -> Attempt:
    name, server = _LURE
    visit = reach(network, time, victim, name, server, 80)
    visit.exchange(http.request(name, "/invoice/"), http.reply(files.page(2400)))
    visit.close()
    download = Connection(network, visit.time + network.about(20, 0.2), victim, server, 80)
    asked = http.request(name, "/images/banner.webp", _SCRIPT)
    download.exchange(asked, http.reply(_PROGRAM, "image/webp"))
    download.close()
    return attempt(download)


def _beacon(network: Network, time: float, victim: str) -> list[Attempt]:
    name, server = _CONTROLLER
    calls, known_until = [], 0.0
    while time < network.seconds:
        if time > known_until:
            time = look_up(network, time, victim, name, server)
            known_until = time + _NAME_KEPT_SECONDS
        calls.append(call_home(network, time, victim, server, name))
        time += 30 * network.random.uniform(0.85, 1.15)
    return calls


def guess_share_password(
    network: Network, time: float, host: str, count: int, succeeds: bool = False
) -> list[Attempt]:
    attempts = []
    for left in reversed(range(count)):
        connection = Connection(network, time, host, FILE_SERVER, 445)
        connection.talk(smb_login(connection, ADMINISTRATOR, succeeds and not left).turns)
        connection.close()
        attempts.append(attempt(connection))
        time += network.about(2, 0.3)
    return attempts


def _install_service(network: Network, time: float, victim: str) -> Attempt:
    connection = Connection(network, time, victim, FILE_SERVER, 445)
    server = machine_name(FILE_SERVER)
    script = smb_login(connection, ADMINISTRATOR).connect(rf"\\{server}\ADMIN$")
    script.store(_PROGRAM_NAME, _PROGRAM)
    calls = rpc.service_creation(server, "SimulatedService", rf"%SystemRoot%\{_PROGRAM_NAME}")
    connection.talk(script.call(server, "svcctl", calls).turns)
    connection.close()
    return attempt(connection)


def _send_documents(network: Network, time: float, victim: str) -> Attempt:
    path, document = "accounts.pdf", files.document(2_400_000)
    reading = Connection(network, time, victim, FILE_SERVER, 445)
    script = smb_login(reading, ADMINISTRATOR).connect(rf"\\{machine_name(FILE_SERVER)}\finance")
    reading.talk(script.fetch(path, document).turns)
    reading.close()
    name, server = _DROP
    upload = reach(network, reading.time + network.about(90, 0.2), victim, name, server, 80)
    form = http.attached("accounts.zip", files.archive(path, document))
    asked = http.request(name, "/upload", {**_SCRIPT, "Content_Type": http.MULTIPART}, form)
    upload.exchange(asked, http.reply(b"stored\n", "text/plain"))
    upload.close()
    return attempt(upload)


def scan_from_outside(network: Network, count: int) -> list[Attempt]:
    """The Internet's background, which reaches the web server and finds nothing open."""
    random, attempts = network.random, []
    source = scanner(network, random.choice(_SCANNERS))
    time = network.seconds * random.random() * 0.9
    for port in random.sample(range(1000, 10_000), count):
        reply = RST | ACK if random.random() < 0.3 else 0
        attempts.append(probe(network, time, source, End(INTRANET, port, window=0), reply))
        time += network.about(0.3, 0.5)
    return attempts
