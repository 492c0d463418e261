"""Management commands that operate the site."""
