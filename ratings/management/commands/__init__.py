"""Management commands that operate on boards."""
