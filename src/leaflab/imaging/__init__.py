"""A file to pixels, and pixels to network input. Imports no torch."""
