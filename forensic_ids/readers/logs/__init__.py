"""Flow logs and research tables, read into the common flow table."""
