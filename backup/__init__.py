"""Encrypted backups: keys, snapshots, verification, restore and retention."""
