"""From an exhibit to its tables. `readers.exhibit` is the way in."""
