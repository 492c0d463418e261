"""Rate-limits ballot requests, so that a client cannot redraw until it gets a pair of its choice."""

from django.conf import settings

from ratings.infra import rate_limit

# At the default rate: 1,000 new browsers a minute, or 660 that open the page, which asks for two pairs ahead.
NEW_BROWSER_COST, PREFETCH_COST = 20, 5


def consume_ballot_tokens(address: str, *, is_new_browser: bool, is_prefetch: bool) -> None:
    """Consume rate limit tokens from the IP `address` for one ballot request.

    A request with `is_new_browser` or `is_prefetch` costs more tokens, because such a request draws a new
    pair. Votes use a separate bucket, so a script cannot block voters who share its address.
    """
    rate = settings.ADDRESS_RATE
    cost = PREFETCH_COST if is_prefetch else NEW_BROWSER_COST if is_new_browser else 1
    rate_limit.consume_tokens(
        "ballots", rate_limit.get_network_key(address), rate=rate, cost=min(cost, max(rate // 1000, 1))
    )
