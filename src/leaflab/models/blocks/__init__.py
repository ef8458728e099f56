"""Building blocks of the published networks, one idea a file."""
