"""The prediction server and its page."""
