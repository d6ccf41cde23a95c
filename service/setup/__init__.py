"""`cv setup` and `cv uninstall`."""
