"""Checking a case, a bundle, a report or a checkpoint. Nothing here signs or writes in a case."""

import warnings

warnings.filterwarnings("ignore", module="pyhanko")  # it imports algorithms that are deprecated
