"""Backup and restore. A backup is a zip of a manifest, the secret key, media and an SQLite database."""
