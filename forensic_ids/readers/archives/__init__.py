"""Zip and tar archives, as the files that they hold."""
