"""The labelling page: which photos to look at first, and the decisions made about them."""
