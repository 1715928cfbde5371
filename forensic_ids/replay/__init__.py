"""Computing a case's steps, plans and reports again, and comparing them with the record."""
