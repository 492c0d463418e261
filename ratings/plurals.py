"""English pluralization for summaries and audit log entries."""


def format_count(count: int, singular: str, plural: str = "") -> str:
    """Return e.g. "1 match" or "1,200 matches". Pass `plural` for an irregular noun."""
    plural = plural or singular + ("es" if singular.endswith("ch") else "s")
    return f"{count:,} {singular if count == 1 else plural}"
