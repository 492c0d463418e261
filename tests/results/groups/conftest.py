import pytest

from tests.results.groups.office import create_office_board


@pytest.fixture
def office(db):
    return create_office_board()
