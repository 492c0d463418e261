"""Tests of arenas."""
