import pytest

from ratings import ledger
from ratings.models import Voter
from ratings.results import voter_report
from ratings.voting import cast_vote, next_ballot
from tests.results.vote_factories import record_games, record_simulated_votes, simulate_voters_with_cheaters


def test_voter_report_computes_vote_count_median_response_time_agreement_and_left_share(board):
    judge = Voter.objects.create(board=board, key="nJudge")
    record_games(board, ["A>B", "B>C", "A>C"] * 3)
    for game, milliseconds in ("A>B", 100), ("C<B", 300), ("C>A", 9000), ("B>C", None):
        record_games(board, [game], voter_id=judge.pk, response_ms=milliseconds)
    record_games(board, ["A=C"], voter_id=judge.pk, response_ms=500, skipped=True)
    report = voter_report.get_voter_report(board)
    assert len(report.orders["votes"]) == 1
    assert report.get_by_voter_id(judge.pk)[:7] == (judge.pk, 5, 0, 400, 0.75, 0.2, 0.75)
    assert report.get_by_voter_id(judge.pk + 1) is None


def test_voter_report_is_empty_without_votes(board):
    assert not voter_report.get_voter_report(board).orders["flags"]


def test_voter_flags_have_descriptions_and_persist_after_votes_are_voided(make_board):
    board = make_board(items=16)
    random_voter, one_sided_voter, pusher, *_ = record_simulated_votes(
        board, simulate_voters_with_cheaters().log
    )
    names = dict(board.items.values_list("id", "name"))
    for expected_suspects in [random_voter.pk, one_sided_voter.pk, pusher.pk], []:
        report = voter_report.get_voter_report(board)
        assert list(report.suspects) == expected_suspects
        assert (
            report.get_by_voter_id(random_voter.pk)
            .describe_flags(names)[0]
            .startswith("May click at random: agrees with the others")
        )
        assert report.get_by_voter_id(one_sided_voter.pk).describe_flags(names) == [
            "Keeps to one side: 100% of their choices were the left item."
        ]
        assert report.get_by_voter_id(pusher.pk).describe_flags(names)[0].startswith("May be pushing “P”")
        assert {report.get_by_index(index).id for index in report.orders["flags"][:3]} == {
            random_voter.pk,
            one_sided_voter.pk,
            pusher.pk,
        }
        ledger.void_voters(board, report.suspects)


def test_voter_exclusion_preview_returns_rank_changes_without_voiding_votes(board):
    fan = Voter.objects.create(board=board, key="nFan")
    record_games(board, ["A>B", "B>C", "A>C"] * 2)
    record_games(board, ["C>A", "C>B"] * 9, voter_id=fan.pk)
    a, _, c = board.items.order_by("id").values_list("id", flat=True)
    assert voter_report.preview_voter_exclusion(board, [fan.pk], size=1).value == [(a, 2, 1), (c, 1, 3)]
    assert board.matches.effective().count() == 24


@pytest.mark.parametrize("is_small", [False, True])
def test_personal_ranking_includes_overall_ranks_only_when_compare_with_crowd_is_true(
    board, monkeypatch, is_small
):
    monkeypatch.setattr(voter_report, "is_small_board", lambda board: is_small)
    record_games(board, ["A>B", "B>C", "A>C"] * 5)
    assert voter_report.build_personal_ranking(board, "bme", compare_with_crowd=True) == ([], 0, 0, 0)
    for _ in range(3):
        ballot = next_ballot.get_next_ballot(board, "bme").ballot
        left_is_liked = "BAC".index(ballot["left"]["name"]) < "BAC".index(ballot["right"]["name"])
        cast_vote.cast_ballot(
            board, ballot["ballot"], "left" if left_is_liked else "right", address="127.0.0.1"
        )
    a, b, c = board.items.order_by("id").values_list("id", flat=True)
    assert voter_report.build_personal_ranking(board, "bme", compare_with_crowd=True) == (
        [(b, 1, 2, 2, 2), (a, 2, 1, 1, 2), (c, 3, 3, 0, 2)],
        3,
        2,
        3,
    )
    private = voter_report.build_personal_ranking(board, "bme", compare_with_crowd=False)
    assert not private.compared_count
    assert {item.crowd_rank for item in private.items} == {None}
