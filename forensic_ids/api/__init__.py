"""The methods of `Case`, one module for each kind of work."""
