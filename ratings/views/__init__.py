"""Django views for the public pages. They delegate to the voting and results packages."""
