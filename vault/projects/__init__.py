"""Which vault a folder belongs to."""
