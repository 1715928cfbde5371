"""Packet captures to flows: container -> headers -> fragments -> connections -> features."""
