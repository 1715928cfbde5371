"""Network forensics with a record that a third party can check and recompute."""
