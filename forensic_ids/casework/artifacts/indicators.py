"""The artifacts of indicator lists. A list owns its own; those of a search are its exhibits'."""

from forensic_ids.custody.artifacts import Opaque, one_each, single
from forensic_ids.flows.indicators import ListReading, ListResult

LIST = "list"  # the file as it was given

INDICATORS = one_each("indicators", "indicators.parquet", Opaque)
LIST_READING = one_each("list-reading", "reading.json", ListReading)
SOUGHT = single("sought.json", list[ListResult])
