"""Failure and load scenarios. Each starts its own servers on loopback, and ends by itself."""
