"""Item attributes from imported tables."""

from django.urls import reverse

from tests.commands import run_command
from tests.importing.test_match_import import DATED_HEADER, import_match_lines
from tests.tables.test_layouts import import_item_csv

TABLE = "Name,Country,Pupil,Rating,=Odd\nTide,Peru,Secret,4,x\nKite,Fiji,Secret,2,"


def test_voters_see_only_attributes_marked_as_shown(make_board, client, admin_client):
    import_item_csv(board := make_board(items=0), TABLE)
    item = board.items.get(name="Tide")

    def get_attribute_visibility():
        paths = ("/b/demo/", f"/b/demo/items/{item.pk}/", "/api/boards/demo/ballot")
        return [("Peru" in text, "Secret" in text) for text in (client.get(path).text for path in paths)]

    assert get_attribute_visibility() == [(False, False)] * 3
    assert "Secret" in admin_client.get(reverse("admin:ratings_item_change", args=[item.pk])).text
    url = reverse("admin:ratings_board_attributes", args=[board.pk])
    assert "Pupil" in admin_client.get(url).text
    admin_client.post(url, {"shown": ["Country"]})
    assert get_attribute_visibility() == [(True, False)] * 3


def test_item_attributes_and_date_only_match_times_are_preserved_by_export_and_import(make_board, tmp_path):
    import_item_csv(board := make_board(items=0, time_zone="Asia/Tokyo"), TABLE)
    import_match_lines(board, DATED_HEADER, "Tide,Kite,2024-01-31")
    copy = make_board("copy", items=0)
    for export_type in ("items", "matches"):
        (path := tmp_path / f"{export_type}.csv").write_text(run_command(f"export_{export_type}", "demo")[0])
        run_command(f"import_{export_type}", "copy", path)
    tide = copy.items.get(name="Tide")
    assert tide.attributes == {"Country": "Peru", "Pupil": "Secret", "Rating": "4", "=Odd": "x"}
    assert (tide.rating, f"{copy.matches.get(date_only=True).played_at:%F %R}") == (1515, "2024-01-31 00:00")
