"""Listing, closing, recording and exporting what a vault holds."""
