"""What a case holds, as typed values: its analysis, settings, labels, reviews and status."""
