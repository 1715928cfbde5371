"""Synthetic rows: their generators, the constraints that they obey, and their audit."""
