"""Building, training and storing networks."""
