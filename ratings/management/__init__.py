"""Base classes for the management commands."""
