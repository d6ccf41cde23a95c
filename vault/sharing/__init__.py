"""Threads that people give to each other.

`outgoing` makes a share of a thread, `share_file` writes and reads it, and `branch` carries it through git.
`pushed` notes what went, and `received` keeps a teammate's in the vault.
"""
