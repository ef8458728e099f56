"""Training leaves on field backgrounds."""
