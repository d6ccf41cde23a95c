"""The bash, zsh and fish hooks, their hotkey prompt and the spool that they write."""
