"""What a finding is, how an event becomes one, and how findings are numbered."""
