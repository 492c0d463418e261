"""Database upgrades, locks, table copies and outage detection."""
