"""The SQLite cache that answers look-ups. Deleting it changes no answer."""
