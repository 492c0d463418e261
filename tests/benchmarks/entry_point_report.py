"""Tables for the entry points benchmark. `times` maps (database, entry point name, size) to a timing."""

from statistics import median

from tests.benchmarks.entry_point_sites import SIZES

MAX_GROWTH_RATIO = 3  # the target for a request's time on the large board, divided by that on the middle one
SLOWEST_ROW_COUNT = 10


def _get_milliseconds(times, database, entry_point, size):
    return times.get((database, entry_point.name, size), {}).get("ms")


def _compute_growth_ratio(times, database, entry_point):
    middle, large = (_get_milliseconds(times, database, entry_point, size) for size in ("middle", "large"))
    return middle and large and large / middle


def _format_number(number):
    return "" if number is None else f"{number:,.{int(number < 100)}f}"


def _format_ratio(ratio, entry_point):
    return (
        f"**{ratio:.1f}**"
        if ratio and ratio > MAX_GROWTH_RATIO and not entry_point.is_long_running
        else _format_number(ratio)
    )


def _format_table(heading, columns, rows):
    lines = [f"| {' | '.join(cells)} |" for cells in [[heading, *columns], *rows]]
    return "\n".join([lines[0], "|---|" + "--:|" * len(columns), *lines[1:]])


def format_full_table(times, database, entry_points):
    def build_row(entry_point):
        counts = (times.get((database, entry_point.name, size), {}).get("queries") for size in SIZES)
        return [
            entry_point.name,
            *(_format_number(_get_milliseconds(times, database, entry_point, size)) for size in SIZES),
            _format_ratio(_compute_growth_ratio(times, database, entry_point), entry_point),
            ", ".join(dict.fromkeys(str(count) for count in counts if count is not None)),
        ]

    return _format_table(
        f"{database}, ms", [*SIZES, "large / middle", "queries"], map(build_row, entry_points)
    )


def iter_summary_blocks(times, databases, entry_points):
    """Yield the summary paragraphs and tables for docs/performance.md."""
    requests = [entry_point for entry_point in entry_points if not entry_point.is_long_running]
    yield f"{len(entry_points)} entry points, of which {len(requests)} are single requests."
    for database in databases:
        if ratios := [
            ratio
            for entry_point in requests
            if (ratio := _compute_growth_ratio(times, database, entry_point))
        ]:
            over_target = sum(ratio > MAX_GROWTH_RATIO for ratio in ratios)
            yield (
                f"{database}: of {len(ratios)} requests, the median costs {median(ratios):.2f} times as much "
                f"on a large board as on a middle one, and {over_target} cost over {MAX_GROWTH_RATIO} times."
            )
        untimed = [
            entry_point.name
            for entry_point in entry_points
            if not all(_get_milliseconds(times, database, entry_point, size) for size in SIZES)
        ]
        if untimed:
            yield f"{database}: {len(untimed)} not timed at every size, such as {untimed[0]}."

    def format_growth(entry_point, database):
        ratio = _compute_growth_ratio(times, database, entry_point)
        large_ms = _get_milliseconds(times, database, entry_point, "large")
        return f"{_format_number(large_ms)} ({_format_ratio(ratio, entry_point)})" if ratio else ""

    over_target = [
        entry_point
        for entry_point in requests
        if any(
            (_compute_growth_ratio(times, database, entry_point) or 0) > MAX_GROWTH_RATIO
            for database in databases
        )
    ]
    if over_target:
        rows = (
            [entry_point.name, *(format_growth(entry_point, database) for database in databases)]
            for entry_point in over_target
        )
        yield _format_table("ms on the large board (÷ middle)", databases, rows)

    def format_seconds(entry_point, database):
        timings = (_get_milliseconds(times, database, entry_point, size) for size in ("middle", "large"))
        return " / ".join(f"{ms / 1000:.{1 + (ms < 1000)}f}" if ms else "–" for ms in timings)

    slowest = sorted(
        entry_points,
        key=lambda entry_point: (
            -max(_get_milliseconds(times, database, entry_point, "large") or 0 for database in databases)
        ),
    )
    rows = (
        [entry_point.name, *(format_seconds(entry_point, database) for database in databases)]
        for entry_point in slowest[:SLOWEST_ROW_COUNT]
    )
    yield _format_table("the slowest, seconds: middle / large", databases, rows)
