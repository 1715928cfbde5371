"""Checking a record, and the signed forms in which it is handed over."""

import warnings

warnings.filterwarnings("ignore", module="pyhanko")  # it imports algorithms that are deprecated
