"""The common flow table, the feature catalogue and the readers."""
