"""The steps that a ledger records, and the plans that chain them."""
