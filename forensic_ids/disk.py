"""Making a write outlast a power cut, on each system."""

import os
import sys


def flush(handle: int) -> None:
    if sys.platform == "darwin":  # there, fsync leaves the data in the drive's own cache
        import fcntl

        try:
            fcntl.fcntl(handle, fcntl.F_FULLFSYNC)
            return
        except OSError:  # network file systems do not have it
            pass
    os.fsync(handle)
