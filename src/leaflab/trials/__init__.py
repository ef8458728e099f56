"""Scores for the plots of a trial, from a model's answers. Imports no torch."""
