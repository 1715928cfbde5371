"""The generators of synthetic rows. `synthesis.synthesize` chooses among them."""
