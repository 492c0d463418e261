"""Studies: participant IDs, consent, practice, attention checks and completion codes."""
