"""The serve, worker, backup and restore commands."""
