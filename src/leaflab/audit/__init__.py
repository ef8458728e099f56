"""What the photos are, which show the same leaf, and what the data hides."""
