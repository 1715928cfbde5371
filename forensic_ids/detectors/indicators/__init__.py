"""Seeking listed indicators in the traffic."""
