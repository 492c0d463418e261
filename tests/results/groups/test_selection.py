from datetime import date

import pytest

from ratings import ledger
from ratings.infra import pickling
from ratings.ledger.replay.rows import RATING_INPUT_COLUMNS
from ratings.models import Voter
from ratings.results.fit import export_fit_rows, get_fit
from ratings.results.selection import DEFAULT_SELECTION, AttributeFilter, Selection
from tests.match_log import record_matches


def select_teams(*names):
    return DEFAULT_SELECTION.add_filters(*(AttributeFilter("voter", "team", name) for name in names))


def get_fit_rows(board, selection=DEFAULT_SELECTION):
    return [row | {"id": 0, "number": 0} for row in export_fit_rows(board, selection)]


@pytest.mark.parametrize(
    ("selection", "voters"),
    [
        (select_teams("Design"), range(6, 12)),
        (select_teams("Sales", "Legal"), [*range(6), *range(12, 17)]),
        (select_teams("Sales").add_filters(AttributeFilter("voter", "2024", "true")), [1, 3, 5]),
        (DEFAULT_SELECTION.add_filters(AttributeFilter("voter", "2024", "1")), range(0, 17, 2)),
        # 23:30 UTC on 1 March is already the 2nd in Berlin.
        (Selection(first_day=date(2024, 3, 3), last_day=date(2024, 3, 5)), [1, 2, 3]),
    ],
)
def test_filtered_results_equal_results_of_board_containing_only_the_selected_votes(
    office, make_board, selection, voters
):
    reference_board = make_board("fresh", items=6)
    ids = dict(
        zip(
            *(b.items.order_by("pk").values_list("pk", flat=True) for b in (office, reference_board)),
            strict=True,
        )
    )
    for number in voters:
        voter = Voter.objects.create(board=reference_board, key=f"n{number}")
        rows = (
            office.matches.filter(voter__key=voter.key)
            .order_by("played_at")
            .values_list(*RATING_INPUT_COLUMNS)
        )
        copies = [
            ledger.MatchResult(played_at, ids[left_id], ids[b], *rest, voter_id=voter.pk)
            for played_at, left_id, b, *rest in rows
        ]
        record_matches(reference_board, copies)
    reference_board.refresh_from_db()
    assert get_fit_rows(office, selection) == [pytest.approx(row) for row in get_fit_rows(reference_board)]


def test_item_attribute_filter_limits_result_rows_but_uses_all_votes(office):
    games = DEFAULT_SELECTION.add_filters(AttributeFilter("item", "track", "Games"))
    rows, unfiltered_rows = (
        get_fit_rows(office, games),
        [row for row in get_fit_rows(office) if row["name"] in "BDF"],
    )
    assert [row["rank"] for row in rows] == [1, 2, 3]
    assert sum(row["chance_best"] for row in rows) == pytest.approx(1)
    for column in ("name", "fit", "se", "rating", "wins"):
        assert [row[column] for row in rows] == [row[column] for row in unfiltered_rows]
    assert get_fit(office, games).vote_count == 17 * 24


def test_result_selection_round_trips_through_json_and_pickle(office):
    selection = Selection(select_teams("Sales", "Legal").where, date(2024, 3, 3), length_control=True)
    assert Selection.from_json(selection.to_json()) == selection
    assert DEFAULT_SELECTION.to_json() == {}
    assert (
        pickling.deserialize_value(pickling.serialize_value(get_fit(office, selection))).selection
        == selection
    )
