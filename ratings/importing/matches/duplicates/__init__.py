"""Detection of imported rows that duplicate a board's matches."""
