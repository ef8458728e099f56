"""The model file's format and the predictor. Imports no torch."""
