"""First-run setup: the first admin, and the board and login link for `serve PATH`."""
