"""Reports and exports: what leaves a case for people to read."""
