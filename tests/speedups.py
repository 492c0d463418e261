"""A pytest plug-in that speeds up the suite: it schedules slow tests first, and tunes garbage collection."""

import gc

import pytest

from facemash.http.static_files import StaticFilesMiddleware

# These start first, so that the run does not end with one worker still on a slow file.
SLOW_TEST_PATHS = (
    "tests/facemash/",
    "tests/browser/",
    "tests/api/test_schema.py",
    "tests/test_access_matrix.py",
)


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Return the core count plus one, as many tests wait for a server or a browser."""
    return (yield) + 1


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [not item.nodeid.startswith(path) for path in SLOW_TEST_PATHS])


def pytest_configure():
    gc.set_threshold(50_000)  # imports, migrations and templates allocate millions of objects


def pytest_collection_finish():
    gc.freeze()  # otherwise each full collection traverses every module and test


@pytest.fixture(scope="session", autouse=True)
def _cache_static_file_scan():
    """Scan static files once. Each test client reloads the middleware, which would repeat the scan."""
    files = StaticFilesMiddleware().files
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(StaticFilesMiddleware, "add_files_from_finders", lambda self: self.files.update(files))
        yield
