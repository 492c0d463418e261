"""The admin's handling of votes that are quarantined as ballot stuffing."""

from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from ratings import ledger
from ratings.results import result_cache
from ratings.results.fit import get_fit
from tests.admin.helpers import get_last_audit_entry
from tests.benchmarks.simulated_crowd import simulate_crowd


def get_admin_url(board, url_name):
    return reverse(f"admin:ratings_board_{url_name}", args=[board.pk])


@pytest.fixture
def stuffed_board_and_item(db):
    """Eight people cast 15 votes each, and then a script casts 60 for the worst item."""
    with simulate_crowd(seed=1, spread=1, items=20) as crowd:
        crowd.cast_honest_votes(120, votes_per_voter=15)
        for _ in range(60):
            crowd.cast_stuffed_vote(crowd.ranked_item_ids[-1])
    return crowd.board, crowd.ranked_item_ids[-1]


def test_quarantined_vote_count_is_shown_in_results_and_admin_and_one_action_voids_the_votes(
    client, admin_client, stuffed_board_and_item
):
    board, item = stuffed_board_and_item
    for page in "results/", "present/":
        assert "60 votes are left out" in client.get(board.get_absolute_url() + page).text
    assert client.get(f"/api/boards/{board.slug}/results").json()["held_votes"] == 60
    assert "60 votes look like stuffing" in admin_client.get(get_admin_url(board, "overview")).text
    response = admin_client.get(get_admin_url(board, "voters"), {"group": f"for-{item}"})
    assert "60 voters match" in response.text
    assert all("Held as stuffing" in row["reasons"][0] for row in response.context["rows"])

    ranks, decision = get_fit(board).columns.id, {"group": f"for-{item}", "decision": "void"}
    admin_client.post(get_admin_url(board, "voters_held"), decision)
    assert get_last_audit_entry() == "admin: Voided 60 votes by 60 voters."
    board.refresh_from_db()
    assert (get_fit(board).columns.id, get_fit(board).quarantined_vote_count) == (ranks, 0)
    assert (
        "no longer held" in admin_client.post(get_admin_url(board, "voters_held"), decision, follow=True).text
    )
    assert board.matches.effective().count() == 120


def test_large_board_voters_page_lists_quarantined_vote_groups_using_one_cached_result(
    admin_client, stuffed_board_and_item, run_jobs, monkeypatch
):
    board, item = stuffed_board_and_item
    monkeypatch.setattr(result_cache, "MAX_INLINE_MATCHES", 0)

    def open_with_empty_cache():
        board.stored_results.all().delete()
        for _ in range(3):
            page = admin_client.get(get_admin_url(board, "voters"))
            run_jobs()
        return len(page.context["quarantine_groups"]), board.stored_results.count()

    assert open_with_empty_cache() == (1, 1)
    admin_client.post(get_admin_url(board, "voters_held"), {"group": f"for-{item}", "decision": "count"})
    assert open_with_empty_cache() == (0, 1)


def test_organiser_decision_to_count_quarantined_votes_adds_them_to_results(
    admin_client, stuffed_board_and_item
):
    board, item = stuffed_board_and_item
    admin_client.get(get_admin_url(board, "overview"))
    assert (
        "Choose whether"
        in admin_client.post(get_admin_url(board, "voters_held"), {"group": f"for-{item}"}, follow=True).text
    )
    admin_client.post(get_admin_url(board, "voters_held"), {"group": f"for-{item}", "decision": "count"})
    assert get_last_audit_entry() == "admin: Let the held votes of 60 voters count."
    board.refresh_from_db()
    assert (get_fit(board).vote_count, get_fit(board).quarantined_vote_count) == (180, 0)
    assert get_fit(board).get_rank(item) <= 3


def test_voter_list_filters_by_vote_count_and_time_and_voiding_covers_all_filtered_pages(
    admin_client, stuffed_board_and_item
):
    board, _ = stuffed_board_and_item
    ledger.update_board(board, time_zone="Asia/Tokyo")
    board.matches.filter(voter__key__in=["b1", "b2"]).update(played_at=timezone.now() - timedelta(hours=3))
    hour_ago = f"{timezone.now().astimezone(board.zone) - timedelta(hours=1):%Y-%m-%dT%H:%M}"

    def count_voters(**query):
        return admin_client.get(get_admin_url(board, "voters"), query).context["page"].paginator.count

    assert (count_voters(), count_voters(most=1), count_voters(fewest=2), count_voters(fewest=16)) == (
        68,
        60,
        8,
        0,
    )
    assert (
        count_voters(until=hour_ago),
        count_voters(since=hour_ago),
        count_voters(since=hour_ago, fewest=2),
    ) == (2, 66, 6)
    assert count_voters(since="soon") == count_voters(most=-1) == count_voters(until="9999-12-31T23:59") == 0
    preview = admin_client.get(get_admin_url(board, "voters_preview"), {"matching": 1, "most": 1, "page": 2})
    assert (preview.context["count"], len(preview.context["rows"])) == (60, 10)
    admin_client.post(get_admin_url(board, "voters_void"), {"voter": preview.context["ids"]})
    assert board.matches.effective().count() == 120
