"""Which part each photo belongs to."""
