"""Briefs: a conversation and the known facts about it, cited and within a budget, for the next agent.

`prepare` is the way in.

1. `scope` loads the events that a brief covers.
2. `head` states what is known, and `lasting` quotes logged entries and memory. A brief on a subject has `evidence`
   in the place of the head. Each offers lines to the `Page` in `layout`.
3. `conversation` puts the events in turns, and `thinning` chooses what fits by the table in `weights`.
4. `turns` writes what was kept: as Markdown, shaped by `layout`, or as the turns of a new session.
"""
