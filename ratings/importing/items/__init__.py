"""Import of items from tables, lists, directories and archives."""
