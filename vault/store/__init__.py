"""The Markdown files that are the only truth."""
