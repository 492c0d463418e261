"""The admin's import preview."""

from playwright.sync_api import expect

from tests.commands import get_ratings


def test_match_import_previews_and_runs_after_date_format_is_selected(
    page, board, admin_client, live_server, axe
):
    session = admin_client.cookies["sessionid"].value
    page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
    page.goto(f"/admin/ratings/board/{board.pk}/import/matches/")
    table = b"date;home;away;score\n01/02/2024;A;New;2-1\n03/02/2024;A;B;\n"
    page.get_by_label("File", exact=True).set_input_files(
        {"name": "games.csv", "mimeType": "text/csv", "buffer": table}
    )
    expect(page.locator("#preview")).to_contain_text("could have its day or its month first")

    page.get_by_label("Dates", exact=True).select_option("day-first")
    expect(page.get_by_role("cell", name="01 Feb 2024")).to_be_visible()
    expect(page.locator("#preview")).to_contain_text("Left out 1 row: not played yet.")
    axe(page)
    assert not board.matches.exists()

    page.get_by_role("button", name="Import matches").click()
    expect(page.get_by_text("Imported games.csv. Added 1 match.").first).to_be_visible()
    assert get_ratings("demo")["New"] == 1485
