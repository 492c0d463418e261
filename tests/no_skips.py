"""A pytest plug-in that fails the run if a test was skipped."""

import pytest


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if reporter and reporter.stats.get("skipped") and not hasattr(session.config, "workerinput"):
        reporter.write_line("\nA test was skipped, which fails this run.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
