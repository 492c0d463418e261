"""Tests of recruiter entry links and return links."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from ratings.errors import ApplicationError
from ratings.features.studies.configuration import update_study
from ratings.models import Study
from tests.admin.helpers import get_admin_url
from tests.features.studies.helpers import configure_study

SONA_URL = "https://example.org/webstudy_credit.aspx?experiment_id=1&survey_code="


def test_study_links_contain_participant_id_placeholder_of_each_recruiting_service(board, admin_client):
    configure_study(board, participant="id", parameters="SESSION_ID, arm")
    links = admin_client.get(get_admin_url("study", board)).context["links"]
    assert {service: link.partition("?")[2] for service, link in links.items()} == {
        "Prolific": "id={{%PROLIFIC_PID%}}&SESSION_ID={{%SESSION_ID%}}",
        "SONA": "id=%SURVEY_CODE%",
        "Qualtrics": "id=${e://Field/ResponseID}",
    }


@pytest.mark.parametrize("suffix", ["XXXX", "", "1234", "{id}&cc=XXXXXXX", "{id}&who=[id]"])
def test_study_redirect_url_is_rejected_when_it_contains_dummy_value_instead_of_placeholder(board, suffix):
    configure_study(board, redirect=SONA_URL + "{id}")
    with pytest.raises(ApplicationError, match="the same for every participant"):
        update_study(board, redirect=SONA_URL + suffix)


def test_migration_replaces_dummy_survey_code_in_redirect_url_with_participant_id_placeholder(board):
    configure_study(board)
    Study.objects.update(redirect=SONA_URL + "XXXX")
    migration = import_module("ratings.migrations.0023_prompt_breakdowns_and_return_links")
    migration.replace_dummy_survey_codes(apps, SimpleNamespace(connection=connection))
    assert Study.objects.get().redirect == SONA_URL + "{id}"
