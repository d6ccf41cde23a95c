"""The background service. It only watches and schedules: its children do the work, so it stays small.

Commands use `instance`, `units` and `jobs` too, so those import none of the service's libraries.
"""
