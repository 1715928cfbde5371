"""Checking a case, and handing it over."""
