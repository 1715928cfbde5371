"""Generators of synthetic rows, and audits of their fidelity and privacy."""
