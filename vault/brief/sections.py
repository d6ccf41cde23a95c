"""The headings of a brief."""

GOAL, RULES, STATE, DECISIONS, FACTS = "Goal", "Rules from the user", "Current state", "Decisions", "Key facts"
FAILED, OVERTURNED, FILES = "Failed attempts", "No longer current", "Files and code"
THREADS, EARLIER, LAST_TURNS = "Open threads", "Earlier turns", "Last turns"
MEMORY, SAID, RUN = "Project memory", "From conversations", "Commands and edits"
DOCUMENTS, RELATED = "From documents", "Related sessions"
PERSONAL, CONFLICTS = "Personal preferences", "Unsettled conflicts"

IN_ORDER = (
    *(MEMORY, PERSONAL, CONFLICTS, GOAL, RULES, STATE, DECISIONS, FACTS, FAILED, OVERTURNED, FILES, THREADS),
    *(SAID, RUN, DOCUMENTS, RELATED, EARLIER, LAST_TURNS),
)
