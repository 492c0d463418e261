"""Export of a board's data as CSV or JSON."""
