"""Tests of learning from item content."""
