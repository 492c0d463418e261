"""Pure rating and statistics functions, with no Django imports."""
