"""Behaviour across flows. It needs no model, and never reads a label."""
