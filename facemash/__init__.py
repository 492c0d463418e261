"""The Django project: settings, URLs, the server and the command-line entry point."""
