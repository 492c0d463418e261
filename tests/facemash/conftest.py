"""Fixtures for real servers and sites."""

import shutil
from contextlib import ExitStack

import pytest

from tests import servers


def start_or_skip(server_context):
    """Yield the running server of `server_context`, or skip the test if its program is not installed."""
    with ExitStack() as stack:
        try:
            server = stack.enter_context(server_context)
        except servers.ProgramNotFoundError as error:
            pytest.skip(str(error))
        yield server


@pytest.fixture(scope="module")
def postgres():
    yield from start_or_skip(servers.run_postgres(durable=False))


@pytest.fixture
def redis():
    yield from start_or_skip(servers.run_redis())


@pytest.fixture(scope="module")
def s3():
    yield from start_or_skip(servers.run_seaweedfs())


@pytest.fixture(scope="session")
def migrated_data_directory():
    with servers.create_site() as site:
        site.run("verify")
        (site.data / "secret_key").unlink()
        yield site.data


@pytest.fixture
def make_site(migrated_data_directory):
    """Yield a factory for empty sites with distinct secret keys. Copying a database avoids migrating each."""
    with ExitStack() as stack:

        def create_site(**env):
            site = stack.enter_context(servers.create_site(env))
            shutil.copytree(migrated_data_directory, site.data)
            return site

        yield create_site


@pytest.fixture
def site(make_site):
    return make_site()
