"""Turning what was said into quotes, each with a section and a score.

`ranking` does it: `landmarks` and `replies` tell the part that each message plays, `user_scores` and `agent_scores`
rate its sentences, and `context` ties each to those that it cannot be quoted without.

A score of 1 is a sentence worth a glance. The user's words start at about 2, and rules at 4.
"""
