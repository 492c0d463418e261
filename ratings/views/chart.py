"""Compute the coordinates of an item's rating history chart, as percentages of the chart's size."""

from collections.abc import Sequence
from math import ceil, floor, log10
from typing import Any

from ratings.results.match_history import ItemMatch

MAX_POINTS = 300


def compute_tick_step(min_step: float) -> int:
    """Return the first of 1, 2, 5, 10, 20, 50… that is at least `min_step`."""
    power_of_ten: int = 10 ** floor(log10(max(min_step, 1)))
    return next(power_of_ten * factor for factor in (1, 2, 5, 10) if power_of_ten * factor >= min_step)


def build_rating_chart(matches: Sequence[ItemMatch]) -> dict[str, Any]:
    """Return the chart's template context, with `matches` evenly spaced.

    Coordinates are strings, because localisation would give numbers a decimal comma.
    """
    ratings = [matches[0].rating_before, *(match.rating_after for match in matches)]
    lowest_rating, highest_rating = min(ratings), max(ratings)
    tick_step = compute_tick_step((highest_rating - lowest_rating) / 4)
    lowest_tick = floor(lowest_rating / tick_step)
    highest_tick = max(ceil(highest_rating / tick_step), lowest_tick + 1)

    def format_y(rating: float) -> str:
        return f"{100 * (highest_tick - rating / tick_step) / (highest_tick - lowest_tick):.2f}"

    last_index = len(ratings) - 1
    sampled_indexes = {
        *range(0, last_index, ceil(last_index / MAX_POINTS)),
        last_index,
        ratings.index(lowest_rating),
        ratings.index(highest_rating),
    }
    return {
        "line": " ".join(
            f"{100 * index / last_index:.2f},{format_y(ratings[index])}" for index in sorted(sampled_indexes)
        ),
        "ticks": [
            {"rating": tick * tick_step, "y": format_y(tick * tick_step)}
            for tick in range(lowest_tick, highest_tick + 1)
        ],
        "end_y": format_y(ratings[-1]),
        "start": ratings[0],
        "end": ratings[-1],
        "lowest": lowest_rating,
        "highest": highest_rating,
        "count": last_index,
        "first_at": matches[0].played_at,
        "last_at": matches[-1].played_at,
    }
