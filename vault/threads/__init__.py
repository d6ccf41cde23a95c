"""Threads: the sessions that hand-offs and forks join into one piece of work.

A thread is derived from the vault's links each time, and is never stored. `joins` tells which sessions make one,
`thread` describes it, `finder` finds the recent ones, and `choice` picks the one that a caller means, with `marks`.
"""
