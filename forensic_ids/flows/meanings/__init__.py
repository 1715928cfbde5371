"""What each feature means. Look a feature up through `flows.catalogue`."""
