"""Figures, plots, gates and the report."""
