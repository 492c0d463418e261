"""The link that creates the first admin."""

import pytest
from django.contrib.auth.models import User

from facemash.onboarding import first_admin

FORM = {"username": "ada", "password1": "a long odd phrase", "password2": "a long odd phrase"}
pytestmark = pytest.mark.django_db


def test_setup_link_creates_and_logs_in_first_admin_and_cannot_create_second_admin(client):
    link = first_admin.build_setup_link()
    assert client.get(link).status_code == 200
    assert not User.objects.exists()
    assert client.post(link, FORM).url == "/admin/"
    assert client.get("/admin/").status_code == 200

    client.logout()
    client.post(link, FORM | {"username": "eve"})
    assert list(User.objects.values_list("username", "is_superuser")) == [("ada", True)]
    assert client.get("/admin/").status_code == 302


def test_setup_rejects_weak_password(client):
    page = client.post(
        first_admin.build_setup_link(), FORM | {"password1": "password", "password2": "password"}
    )
    assert "too common" in page.text
    assert not User.objects.exists()


def test_setup_rejects_missing_invalid_or_expired_key(client, monkeypatch):
    for link in ("/setup/", "/setup/?key=é", first_admin.build_setup_link()[:-1]):
        assert client.post(link, FORM).status_code == 403
    monkeypatch.setattr(first_admin, "LINK_MAX_AGE_SECONDS", -1)
    assert client.post(first_admin.build_setup_link(), FORM).status_code == 403
    assert not User.objects.exists()
