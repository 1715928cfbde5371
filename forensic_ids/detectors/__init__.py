"""The detectors. `detectors.catalogue` lists them."""
