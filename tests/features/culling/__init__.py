"""Tests of photo culling."""
