"""The name and type of every artifact. Ledgers hold these names, so none may change."""
