"""What a model can answer, a file for each. Torch and scikit-learn are imported only on use."""
