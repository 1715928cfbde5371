"""Signed entries, examiners' keys and the SQLite store."""
