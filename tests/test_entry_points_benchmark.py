"""Every URL, command and job is in the entry points benchmark. A new one fails here until it is added."""

import inspect
import re
from collections import defaultdict
from uuid import uuid4

from django.urls import URLResolver, get_resolver, resolve

from facemash.cli import COMMANDS
from tests import servers
from tests.benchmarks import entry_point_report
from tests.benchmarks.entry_point_fixture import build_url_prefixes
from tests.benchmarks.entry_point_timing import iter_entry_points
from tests.benchmarks.entry_point_types import EntryPoint

EXEMPT = {
    # Django's own, which read no board.
    *("admin/login/", "admin/logout/", "admin/password_change/", "admin/password_change/done/"),
    *("admin/autocomplete/", "admin/jsi18n/", "admin/auth/user/<path:object_id>/"),
    *("admin/^(?P<app_label>auth|ratings)/$", "admin/(?P<url>.*)$", "createsuperuser", "changepassword"),
    "api/",  # is always a 404
    "setup/",  # is served only until the site has an admin, and so before it has a large board
    "admin/ratings/board/<int:pk>/voters/held/",  # needs a stuffed board, and then voids voters as others do
}
FORM_VIEW_PATTERN = r"POST|\bget_form_kwargs\(request|@require_form_methods"
ENTRY_POINTS = list(iter_entry_points())


def iter_views(patterns, prefix=""):
    for entry in patterns:
        if isinstance(entry, URLResolver):
            yield from iter_views(entry.url_patterns, prefix + str(entry.pattern))
        else:
            yield prefix + str(entry.pattern), inspect.unwrap(entry.callback)


def get_benchmarked_requests():
    """Return the (method, path) of each benchmarked request."""
    placeholders = defaultdict(lambda: 1, build_url_prefixes("demo", 1), job=uuid4())
    lines = (
        entry_point.template.format_map(placeholders).partition("?")[0].split()
        for entry_point in ENTRY_POINTS
    )
    return {tuple(line) for line in lines if line and line[0] != "facemash" and line[1] != "/healthz"}


def test_every_url_is_benchmarked():
    routes = {route for route, _view in iter_views(get_resolver().url_patterns)}
    assert (
        routes - {resolve(path).route for _method, path in get_benchmarked_requests()}
        == EXEMPT - COMMANDS.keys()
    )


def test_every_form_view_is_benchmarked_with_a_post():
    form_routes = {
        route
        for route, view in iter_views(get_resolver().url_patterns)
        if view.__module__.startswith(("ratings", "facemash"))
        and re.search(FORM_VIEW_PATTERN, inspect.getsource(view))
    }
    assert (
        form_routes - {resolve(path).route for method, path in get_benchmarked_requests() if method == "POST"}
        == form_routes & EXEMPT
    )


def test_every_api_operation_is_benchmarked(client):
    benchmarked = {(method, resolve(path).route) for method, path in get_benchmarked_requests()}
    for path, methods in client.get("/api/openapi.json").json()["paths"].items():
        route = resolve(re.sub(r"\{\w+\}", "1", path)).route
        assert {(method.upper(), route) for method in methods} <= benchmarked


def test_every_command_is_benchmarked():
    benchmarked = {
        entry_point.template.split()[1]
        for entry_point in ENTRY_POINTS
        if entry_point.template.startswith("facemash")
    }
    assert COMMANDS.keys() - benchmarked == EXEMPT & COMMANDS.keys()


def test_every_job_is_benchmarked():
    sources = (path for package in ("ratings", "facemash") for path in (servers.ROOT / package).rglob("*.py"))
    jobs = {name for path in sources for name in re.findall(r'@jobs\.job\("(\w+)"', path.read_text())}
    assert jobs == {entry_point.expected_job for entry_point in ENTRY_POINTS} - {""}


def test_benchmark_entry_point_names_are_unique():
    assert len({entry_point.name for entry_point in ENTRY_POINTS}) == len(ENTRY_POINTS)


def test_benchmark_summary_reports_median_cost_ratio_missed_targets_and_slowest_entry_points():
    figures = {"flat": (10, 10), "steady": (10, 20), "steep": (10, 40), "export": (500, 9000)}
    times = {
        ("SQLite", name, size): {"ms": ms}
        for name, timings in figures.items()
        for size, ms in zip(("small", "middle", "large"), (1, *timings), strict=True)
    }
    entry_points = [
        EntryPoint(name, "plain", is_long_running=name == "export") for name in [*figures, "broken"]
    ]
    count, median, untimed, misses, slowest = entry_point_report.iter_summary_blocks(
        times, ["SQLite"], entry_points
    )
    assert count == "5 entry points, of which 4 are single requests."
    assert "of 3 requests, the median costs 2.00 times" in median
    assert "and 1 cost over 3" in median
    assert untimed == "SQLite: 1 not timed at every size, such as broken."
    assert misses.splitlines()[2:] == ["| steep | 40.0 (**4.0**) |"]
    assert slowest.splitlines()[2] == "| export | 0.50 / 9.0 |"
