"""A laboratory's CA and a timestamp authority, made with OpenSSL."""

import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from tests.tools import need

CA = ("basicConstraints=critical,CA:TRUE", "keyUsage=keyCertSign")
PERSON = ("basicConstraints=CA:FALSE", "keyUsage=digitalSignature,nonRepudiation")
TSA = (*PERSON, "extendedKeyUsage=critical,timeStamping")

_TSA_SETTINGS = """[tsa]
default_tsa = own
[own]
serial = serial
signer_cert = tsa.pem
signer_key = tsa.key
signer_digest = sha256
default_policy = 1.2.3.4.1
digests = sha256
ess_cert_id_alg = sha256
"""


def openssl(folder, *arguments, given=None):
    need("openssl")
    command = ["openssl", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, input=given, check=True, capture_output=True).stdout


def certify(folder, name, extensions, issuer=None, curve="P-256"):
    options = [part for each in extensions for part in ("-addext", each)]
    options += ["-CA", f"{issuer}.pem", "-CAkey", f"{issuer}.key"] if issuer else []
    new_key = ["-newkey", "ec", "-pkeyopt", f"ec_paramgen_curve:{curve}", "-nodes"]
    names = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
    openssl(folder, "req", "-x509", "-config", "/dev/null", *new_key, *names, *options)
    return folder / f"{name}.pem"


def pkcs12(folder, name, issuer=None, passphrase=""):
    own = ["-in", f"{name}.pem", "-inkey", f"{name}.key", "-passout", f"pass:{passphrase}"]
    chain = ["-certfile", f"{issuer}.pem"] if issuer else []
    openssl(folder, "pkcs12", "-export", *own, *chain, "-out", f"{name}.p12")
    return folder / f"{name}.p12"


class TimestampAuthority:
    def __init__(self, folder):
        self.folder = folder
        self.root = certify(folder, "root", CA)
        certify(folder, "tsa", TSA, "root")
        (folder / "tsa.cnf").write_text(_TSA_SETTINGS)

    def reply(self, request):
        (self.folder / "query").write_bytes(request)
        return openssl(self.folder, "ts", "-reply", "-config", "tsa.cnf", "-queryfile", "query")

    @contextmanager
    def serving(self):
        authority = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                reply = authority.reply(self.rfile.read(int(self.headers["Content-Length"])))
                self.send_response(200 if self.path == "/" else 503)
                self.end_headers()
                self.wfile.write(reply)

            def log_message(self, *_):
                pass

        with HTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            try:
                yield f"http://127.0.0.1:{server.server_port}/"
            finally:
                server.shutdown()
