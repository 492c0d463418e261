"""Configuration from environment variables, the data directory and logging."""
