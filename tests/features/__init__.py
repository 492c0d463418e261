"""Tests of the feature packages."""
