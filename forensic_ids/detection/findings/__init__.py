"""Findings: flows grouped into events, with the facts that support each."""
