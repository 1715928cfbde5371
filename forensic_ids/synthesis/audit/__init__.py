"""How faithful synthetic rows are, and what they give away about the real ones."""
