"""A quota can be finished even on a board with fewer pairs."""

from ratings import ledger
from ratings.admin.activity import get_recent_activity
from tests.admin.helpers import get_admin_url, submit_form


def vote_on_all_pairs(client, key):
    """Return (done, quota) before each vote and after the last."""
    ballot = client.get("/api/boards/demo/ballot", {"key": key}).json()
    progress_updates = [ballot["progress"]]
    while ballot:
        vote = {"ballot": ballot["ballot"], "choice": "left"}
        receipt = client.post("/api/boards/demo/votes", vote, content_type="application/json").json()
        ballot = receipt["next"]
        progress_updates.append(receipt["progress"])
    return [(progress["done"], progress["quota"]) for progress in progress_updates]


def test_voter_is_finished_after_all_pairs_when_quota_exceeds_pair_count(
    staff_client, client, make_board, organiser
):
    board = make_board(access="invite", items=4, organiser=organiser)
    assert (
        "The board has 6 pairs so far."
        in submit_form(staff_client, get_admin_url("change", board), quota=40).text
    )
    submit_form(staff_client, get_admin_url("invitations", board), people="Ann\nBen")
    ann = board.voters.get(name="Ann")
    ledger.update_item(board.items.get(name="A"), entered_by=ann)
    assert vote_on_all_pairs(client, ann.invitation) == [(0, 3), (1, 3), (2, 3), (3, 3)]
    board.refresh_from_db()
    assert get_recent_activity(board).finished == 1
    page = staff_client.get(get_admin_url("invitations", board)).text
    assert "3 of 3 votes" in page
    assert "0 of 6 votes" in page
    assert page.count(">Finished<") == 1
