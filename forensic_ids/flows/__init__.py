"""The schemas of flows and other records, and the catalogue of features."""
