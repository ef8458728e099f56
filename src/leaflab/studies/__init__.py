"""Comparing many trainings in one table."""
