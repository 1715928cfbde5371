"""Small logs, and archives of them."""

import hashlib
import hmac
import io
import struct
import subprocess
import tarfile
import zipfile

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from tests.tools import need


def hourly_logs(count):
    header = "ts,id.orig_h,id.orig_p,id.resp_h,id.resp_p,proto,conn_state\n"
    row = "{},10.0.0.1,{},10.0.0.2,443,tcp,SF\n"
    return {
        f"{hour:03}.csv": "".join(
            [
                header,
                *(row.format(1767225600 + 3600 * hour + n, 40000 + 2 * hour + n) for n in (0, 1)),
            ]
        ).encode()
        for hour in range(count)
    }


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def tarred(members):
    """A member's content is its bytes, or else its type."""
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            if content in (tarfile.SYMTYPE, tarfile.FIFOTYPE):
                info.type, info.linkname = content, "000.csv"
            else:
                info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return file.getvalue()


def with_aes(name, content, password):
    """One stored member, as WinZip's specification of AE-2 with AES-256 has it."""
    salt = bytes(range(16))
    keys = hashlib.pbkdf2_hmac("sha1", password.encode(), salt, 1000, 66)
    counters = b"".join(n.to_bytes(16, "little") for n in range(1, len(content) // 16 + 2))
    stream = Cipher(algorithms.AES(keys[:32]), modes.ECB()).encryptor().update(counters)
    hidden = bytes(a ^ b for a, b in zip(content, stream, strict=False))
    data = salt + keys[64:] + hidden + hmac.digest(keys[32:64], hidden, "sha1")[:10]
    names = name.encode() + struct.pack("<HHH2sBH", 0x9901, 7, 2, b"AE", 3, 0)
    facts = struct.pack("<5H3I2H", 51, 1, 99, 0, 33, 0, len(data), len(content), len(name), 11)
    entry = b"PK\3\4" + facts + names + data
    directory = b"PK\1\2\x33\0" + facts + bytes(14) + names
    end = struct.pack("<4s4H2IH", b"PK\5\6", 0, 0, 1, 1, len(directory), len(entry), 0)
    return entry + directory + end


def encrypted(path, members, password):
    """With ZipCrypto, by Info-ZIP. It adds to a zip that is there already."""
    (folder := path.with_suffix(".files")).mkdir(exist_ok=True)
    for name, content in members.items():
        (folder / name).write_bytes(content)
    need("zip")
    subprocess.run(["zip", "-q", "-P", password, path, *members], cwd=folder, check=True)
    return path
