"""Two browser workflow tests against a real server on the test database, for the `deployed` scenario."""

from functools import partial

import pytest
from django.conf import global_settings
from django.db import connection

from tests import servers
from tests.browser import test_workflows
from tests.browser.conftest import browser, new_page  # noqa: F401 - fixtures


@pytest.fixture(scope="module")
def s3():
    with servers.run_seaweedfs() as server:
        yield server


@pytest.mark.parametrize(
    "workflow",
    [
        test_workflows.test_invited_members_submit_photos_vote_only_on_others_photos_and_see_winner,
        test_workflows.test_logo_contest_rejects_replaced_secret_link_and_shows_top_voted_logo_as_winner,
    ],
)
def test_browser_workflow_passes_over_https_with_s3_storage(workflow, new_page, browser, s3, settings):  # noqa: F811
    port, database = servers.find_free_port(), connection.settings_dict
    env = {
        "FACEMASH_URL": (url := f"https://127.0.0.1:{port}"),
        "FACEMASH_PROXY": "127.0.0.1",
        "FACEMASH_DATABASE_URL": "postgres://{USER}@{HOST}:{PORT}/{NAME}".format(**database),
    }
    settings.PASSWORD_HASHERS = global_settings.PASSWORD_HASHERS  # the server must verify the password
    initial_object_count = s3.client.list_objects_v2(Bucket="pictures")["KeyCount"]
    with (
        servers.create_site(env | s3.env) as site,
        site.create_server() as node,
        servers.run_nginx(node.port, port=port, tls=True),
    ):
        workflow(partial(new_page, base_url=url, ignore_https_errors=True))
        cookies = [cookie for context in browser.contexts for cookie in context.cookies()]
        assert {cookie["secure"] for cookie in cookies} == {True}
        assert s3.client.list_objects_v2(Bucket="pictures")["KeyCount"] > initial_object_count
        assert not (site.data / "media").exists()
        site.run("verify")
        assert "Traceback" not in node.log, node.log
