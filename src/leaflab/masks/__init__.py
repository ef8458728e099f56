"""Leaf masks, and whether they can be trusted."""
