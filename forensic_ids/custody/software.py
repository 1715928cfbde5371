"""The software that makes an entry: fids's own source, Python, the libraries and the machine."""

import functools
import hashlib
import importlib
import os
import platform
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from forensic_ids.custody.names import is_litter
from forensic_ids.resources import OWN_FOLDERS

DISTRIBUTION = "forensic-ids"
SOURCE, REQUIREMENTS = "source", "requirements"


@dataclass(frozen=True)
class Software:
    """`requirements` pins every library as `name==version`; `versions` holds only their digest."""

    versions: dict[str, str]
    requirements: tuple[str, ...] = ()


def own_versions() -> dict[str, str]:
    """What every entry records."""
    return {
        "fids": installed(DISTRIBUTION) or "unknown",
        SOURCE: source_digest(),
        "python": platform.python_version(),
        "platform": f"{sys.platform}-{platform.machine()}",
    }


def library_versions(libraries: Iterable[str]) -> dict[str, str]:
    return {name: version for name in sorted(libraries) if (version := installed(name))}


def present_software(libraries: Sequence[str] = ()) -> Software:
    """What an entry records if replay is to compute it again. `libraries` are listed by name."""
    pins = pinned_requirements()
    versions = own_versions() | library_versions(libraries)
    versions |= {REQUIREMENTS: digest_of(pins), "system": _system()}
    if "numpy" in libraries:
        versions["processor"] = _processor()
    return Software(versions, pins)


def digest_of(requirements: Iterable[str]) -> str:
    return hashlib.sha256("".join(f"{pin}\n" for pin in requirements).encode()).hexdigest()


@functools.cache
def source_digest() -> str:
    """The SHA-256 of a hash list of fids's own files. A checkout and its wheel give the same."""
    hashes = {}
    for place, folder in OWN_FOLDERS.items():
        for parent, folders, names in os.walk(folder):
            folders[:] = [name for name in folders if not name.startswith((".", "__pycache__"))]
            for path in (Path(parent, name) for name in names if not name.startswith(".")):
                if not is_litter(path):
                    content = path.read_bytes().replace(b"\r\n", b"\n")  # as git has it on Windows
                    name = Path(place, path.relative_to(folder)).as_posix()
                    hashes[name] = hashlib.sha256(content).hexdigest()
    return digest_of(f"{sha256}  {name}" for name, sha256 in sorted(hashes.items()))


@functools.cache
def installed(distribution: str) -> str | None:
    from importlib import metadata

    # xgboost and xgboost-cpu install over each other, so neither's metadata says which one loads.
    if distribution in ("xgboost", "xgboost-cpu"):
        found = find_spec("xgboost")
        origin = found and found.origin
        return Path(origin).with_name("VERSION").read_text().strip() if origin else None
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


@functools.cache
def pinned_requirements() -> tuple[str, ...]:
    """Every library that fids needs, directly or not, and those of the sdv extra if it is here."""
    from importlib import metadata

    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    pins: dict[str, str] = {}
    pending = [(DISTRIBUTION, extra) for extra in ("", "sdv" if installed("sdv") else "")]
    seen = set(pending)
    while pending:
        name, extra = pending.pop()
        try:
            needs = metadata.requires(name) or []
        except metadata.PackageNotFoundError:
            continue
        for need in (Requirement(text) for text in needs if extra or "extra ==" not in text):
            library = str(canonicalize_name(need.name))
            applies = not need.marker or need.marker.evaluate({"extra": extra})
            if applies and (version := installed(library)):
                pins[library] = version
                wanted = {(library, each) for each in ("", *need.extras)} - seen
                pending += wanted
                seen |= wanted
    return tuple(f"{name}=={version}" for name, version in sorted(pins.items()))


@functools.cache
def _system() -> str:
    """The system's own libraries do part of the arithmetic."""
    if sys.platform == "linux":
        return " ".join(platform.libc_ver()).strip() or "linux"
    return platform.platform(terse=True)


@functools.cache
def _processor() -> str:
    """Numeric libraries choose their code by these instruction sets, which can move a last bit."""
    found = importlib.import_module("numpy").show_config("dicts").get("SIMD Extensions", {})
    return " ".join(found.get("found", ())) or "baseline"
