"""The records behind what a report says: reading them, and putting them into words."""
