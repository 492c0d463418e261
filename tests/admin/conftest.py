"""Fixtures for an organiser, their client and their board."""

import pytest
from django.contrib.auth.models import User
from django.test import Client


@pytest.fixture
def organiser(db):
    return User.objects.create_user("organiser", password="correct horse", is_staff=True)


@pytest.fixture
def staff_client(organiser):
    """A client logged in as `organiser`."""
    client = Client()
    client.force_login(organiser)
    return client


@pytest.fixture
def owned_board(make_board, organiser):
    """A board of `organiser`'s, with items A, B and C."""
    return make_board("own", organiser=organiser)
