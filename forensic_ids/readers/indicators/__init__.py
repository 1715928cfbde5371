"""Lists of indicators: text, tables, STIX and MISP."""
