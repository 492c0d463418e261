"""The README's chart of what learning saves."""

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 640, 300, 48, 520, 56, 250
MAX_VOTES_PER_ITEM = 3.25


def _to_x(votes):
    return round(LEFT + (RIGHT - LEFT) * votes / MAX_VOTES_PER_ITEM, 1)


def _to_y(quality):
    return round(BOTTOM - (BOTTOM - TOP) * quality, 1)


def _draw_curve(points, colour, label):
    path = " ".join(f"{_to_x(votes)},{_to_y(quality)}" for votes, quality in [(0, 0), *points])
    return [
        f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2.5"/>',
        *(
            f'<circle cx="{_to_x(votes)}" cy="{_to_y(quality)}" r="3" fill="{colour}"/>'
            for votes, quality in points
        ),
        f'<text x="{RIGHT + 10}" y="{_to_y(points[-1][1]) + 4}" fill="{colour}">{label}</text>',
    ]


def render_svg(baseline_curve, learning_curve):
    """Return the chart. Each curve is a list of (votes per item, Spearman's rho)."""
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" '
        'font-family="system-ui, sans-serif" font-size="13" fill="#555">',
        f'<rect width="{WIDTH}" height="{HEIGHT}" rx="8" fill="#fff"/>',
        '<text x="16" y="28" font-size="15" font-weight="600" fill="#222">'
        "Agreement with people's ratings of 398 web pages (Spearman's rho)</text>",
        f'<text x="{_to_x(MAX_VOTES_PER_ITEM / 2)}" y="{HEIGHT - 12}" text-anchor="middle">'
        "simulated votes a page</text>",
    ]
    for quality in (0, 0.2, 0.4, 0.6, 0.8, 1):
        parts.append(f'<path d="M{LEFT} {_to_y(quality)}H{RIGHT}" stroke="#e4e4e4"/>')
        parts.append(f'<text x="{LEFT - 8}" y="{_to_y(quality) + 4}" text-anchor="end">{quality}</text>')
    parts += [f'<text x="{_to_x(n)}" y="{BOTTOM + 18}" text-anchor="middle">{n}</text>' for n in range(4)]
    return "\n".join(
        [
            *parts,
            *_draw_curve(baseline_curve, "#6b7280", "votes alone"),
            *_draw_curve(learning_curve, "#4f46e5", "learning"),
            "</svg>\n",
        ]
    )
