import pytest

from tests.results.groups.office import create_office_board

pytestmark = pytest.mark.django_db


def test_default_voter_group_comparison_skips_id_attributes(admin_client):
    board = create_office_board()
    for voter in board.voters.all():
        voter.attributes = {"SESSION_ID": f"s{voter.pk}", "team": voter.attributes["team"]}
        voter.save()
    context = admin_client.get("/b/office/results/compare/").context
    assert (context["first"].text, context["second"].text) == ("voter.team=Design", "voter.team=Sales")
    assert [breakdown.name for breakdown in context["breakdowns"]] == ["team"]
