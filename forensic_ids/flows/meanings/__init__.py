"""What each feature means. `flows.catalogue` is the way in."""
