"""Bringing files that other tools wrote into a vault. Each file in `formats` reads one kind."""
