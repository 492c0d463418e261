"""Import of items, matches and invitees from files."""
