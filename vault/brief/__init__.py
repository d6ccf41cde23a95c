"""Briefs: cited extracts of the vault that fit a budget, for the next agent.

`prepare` is the way in. From there, events become a page in four steps:

1. Choose events. `scope` finds the sessions that a brief covers, with the help of `chosen_chat`.
2. Read them. `prose` cuts text into sentences, `cues` tells what each does, and `dialogue` puts them in turns.
   `referents` finds what a short reply points at; `overturning`, with `changes`, what was taken back.
3. Offer quotes, each with a section and a score. `scoring` offers what was said, `work` what was done, `logged` and
   `remembered` what was kept on purpose, and `slash_commands` what a command stood for.
4. Fill the `page`: `standing` shares it out for where the work stands, and `evidence` for a query.
   `sections` and `targets` give its headings and their order.

`inference` uses step 2 alone, for `cv decisions` and `cv problems`.
"""
