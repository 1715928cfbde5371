"""The steps, and the plans that chain them. The only layer that joins record and science."""
