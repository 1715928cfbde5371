"""Times as they were written, turned into UTC only where nothing has to be guessed.

Reading gives clues: facts such as "the date 13/03/2023 was seen". The clues of the whole file and
the examiner's statements settle the `Convention` by which all its times are read.
"""

from forensic_ids.readers.logs.times.convention import SECOND, Convention
from forensic_ids.readers.logs.times.reading import Times, read_times
from forensic_ids.readers.logs.times.settling import check_statements, notes, resolution, settle

__all__ = [
    "SECOND",
    "Convention",
    "Times",
    "check_statements",
    "notes",
    "read_times",
    "resolution",
    "settle",
]
