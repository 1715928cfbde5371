"""The validation study: how the method fares on a reference, and where it fails."""
