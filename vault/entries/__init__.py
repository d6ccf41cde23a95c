"""Decisions, problems, tasks, notes and rules: logging and listing them."""
