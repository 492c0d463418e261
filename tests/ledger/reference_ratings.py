"""An independent, minimal implementation of the rating rules, to compare the ledger with."""

from decimal import ROUND_HALF_UP, Decimal


def compute_reference_ratings(*, start_ratings, matches, rule, k, skip_is_draw):
    """Return {item: [rating, wins, draws, losses]} for `matches`, which are dicts in log order."""
    standings = {item: [start, 0, 0, 0] for item, start in start_ratings.items()}
    for match in matches:
        if match["void"] or match.get("unjudged") or (match["skipped"] and not skip_is_draw):
            continue
        left, right = standings[match["left"]], standings[match["right"]]
        result = {"left": 1, "tie": 0.5, "right": 0}[match["outcome"]]
        results = [result, 1 - result]
        rating_gap, scale, weight = left[0] - right[0], 400, k
        if rule == "football":
            goal_difference = abs(match["goals"][0] - match["goals"][1]) if match["goals"] else 0
            weight = (match["weight"] or 30) * {0: 1, 1: 1, 2: 1.5}.get(
                goal_difference, (11 + goal_difference) / 8
            )
            rating_gap += 0 if match["neutral"] else 100
        if rule == "fifa":
            scale, weight = 600, match["weight"] or 10
            if result == 0.5 and match["shootout"]:
                results[match["shootout"] == "right"] = 0.75
        for side, side_gap, side_result in (left, rating_gap, results[0]), (right, -rating_gap, results[1]):
            change = weight * (side_result - 1 / (1 + 10 ** (-side_gap / scale)))
            if rule == "football":
                change = int(Decimal(change).quantize(1, ROUND_HALF_UP))
            if rule == "fifa" and match["knockout"]:
                change = max(change, 0)
            side[0] += change
        left[{1: 1, 0.5: 2, 0: 3}[result]] += 1
        right[{1: 3, 0.5: 2, 0: 1}[result]] += 1
    return standings
