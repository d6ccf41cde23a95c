"""Coding agents: running them under capture, reading their transcripts and handing them a brief."""
