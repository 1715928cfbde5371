"""SMB in the clear: shares, files and named pipes."""
