"""The demo board and its posters."""
