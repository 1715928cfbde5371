"""Vector figures, drawn from the report model alone."""
