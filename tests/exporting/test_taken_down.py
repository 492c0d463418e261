"""A removed item stays removed on a board restored from exports."""

import pytest

from ratings import ledger
from tests.admin.helpers import record_win
from tests.commands import run_command


@pytest.mark.parametrize("downloads", [["items", "matches"], ["matches", "items"], ["matches"]])
def test_removed_item_is_hidden_on_board_restored_from_exports(client, make_board, tmp_path, downloads):
    board, copy = make_board(items=["Kept", "Libel"]), make_board("copy", items=0)
    record_win(board, "Libel", "Kept")
    ledger.set_item_status(board, board.items.filter(name="Libel"), "removed")
    for export_type in downloads:
        (tmp_path / f"{export_type}.csv").write_text(
            run_command(f"export_{export_type}", "demo")[0], newline=""
        )
        run_command(f"import_{export_type}", "copy", str(tmp_path / f"{export_type}.csv"))
    kept, libel = copy.items.order_by("name")
    assert (kept.rating, libel.status) == (1485, "removed")
    for page in ("leaderboard/", f"items/{kept.pk}/", f"items/{libel.pk}/"):
        assert "Libel" not in client.get(f"/b/copy/{page}").text
