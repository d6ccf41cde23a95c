"""Finding events: `finding` by what was typed, and `retrieval` by what a question is about."""
