"""The software versions that an entry records."""

import functools
import platform
import sys
from collections.abc import Iterable


@functools.cache
def installed(distribution: str) -> str | None:
    from importlib import metadata

    # XGBoost's build without GPU code is the same library under another name.
    for name in (distribution, f"{distribution}-cpu"):
        try:
            return metadata.version(name)
        except metadata.PackageNotFoundError:
            continue
    return None


def present_versions(libraries: Iterable[str] = ()) -> dict[str, str]:
    versions = {
        "fids": installed("forensic-ids"),
        "python": platform.python_version(),
        "platform": f"{sys.platform}-{platform.machine()}",
        **{name: installed(name) for name in sorted(libraries)},
    }
    return {name: version for name, version in versions.items() if version}
