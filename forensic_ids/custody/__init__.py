"""The case folder, its exhibits and the step runner."""
