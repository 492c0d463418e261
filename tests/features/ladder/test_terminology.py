"""A ladder's admin pages use the terms “player” and “game”, and never mention voters."""

import re

from django.utils.html import strip_tags

from tests.admin.helpers import get_admin_url, record_win


def test_ladder_admin_pages_do_not_contain_the_words_item_vote_match_or_winners(
    staff_client, make_board, organiser
):
    board = make_board(takes_votes=False, rule="fifa", organiser=organiser)
    game = record_win(board, "A", "B")
    view_names = ("overview", "add_items", "result", "moderation", "competitions", "downloads", "attributes")
    paths = [get_admin_url(name, board) for name in (*view_names, "history", "delete")]
    paths += [get_admin_url("import", board, export_name) for export_name in ("items", "matches")]
    for model, pk in ("item", game.left_id), ("match", game.pk):
        paths += [f"/admin/ratings/{model}/?board={board.pk}", f"/admin/ratings/{model}/{pk}/change/"]
    for path in paths:
        page_text = strip_tags(staff_client.get(path).text.split("<main")[1])
        assert not re.findall(r"(?i).*\b(?:items?|vot\w+|match|matches|winners)\b.*", page_text), path


def test_ladder_overview_links_to_leaderboard_csv_and_not_to_bradley_terry_csv(
    staff_client, make_board, organiser
):
    board = make_board(takes_votes=False, organiser=organiser)
    page = staff_client.get(get_admin_url("overview", board)).text
    assert [
        get_admin_url("download", board, export_name, "csv") in page for export_name in ("leaderboard", "fit")
    ] == [
        True,
        False,
    ]
