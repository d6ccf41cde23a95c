"""Briefs: cited extracts of the vault that fit a budget, for the next agent."""
