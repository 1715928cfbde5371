"""All that leaves a case as a file, other than a report."""
