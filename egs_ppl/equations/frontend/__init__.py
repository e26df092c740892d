"""From item features to channel activity."""
