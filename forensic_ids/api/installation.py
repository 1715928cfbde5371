"""Checking this installation."""

from forensic_ids.installation import Diagnosis, doctor

__all__ = ["Diagnosis", "doctor"]
