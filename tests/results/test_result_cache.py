import pickle
from datetime import timedelta

import pytest
from django.utils import timezone

from ratings import ledger
from ratings.errors import ApplicationError
from ratings.infra import jobs, pickling
from ratings.ledger import batching
from ratings.models import Board, StoredResult
from ratings.results import fit, result_cache, voter_report
from ratings.results.fit import get_fit
from ratings.results.result_cache import ResultsPendingError
from ratings.voting import cast_vote, next_ballot
from tests.results.vote_factories import record_games


@pytest.fixture
def large_board(board, monkeypatch):
    """A board that counts as large, with three votes."""
    monkeypatch.setattr(result_cache, "MAX_INLINE_MATCHES", 0)
    record_games(board, ["A>B", "A>C", "B>C"])
    return board


def submit_vote(board, voter="bvoter"):
    cast_vote.cast_ballot(
        board, next_ballot.get_next_ballot(board, voter).ballot["ballot"], "left", address="127.0.0.1"
    )


def get_fit_state(board, **options):
    """Return the fit's vote count, whether it is current, and whether a job is refreshing it."""
    result = get_fit(board, **options)
    return result.vote_count, result.current, result.job is not None


def test_small_board_results_are_computed_inline_and_not_stored(board):
    for votes in (1, 2):
        submit_vote(board)
        assert get_fit_state(board) == (votes, True, False)
    assert not StoredResult.objects.exists()
    assert not jobs.list_unfinished_jobs(board.pk, jobs.QueueType.RESULTS)


def test_large_board_results_are_computed_by_one_job_and_recomputed_only_after_cache_expiry(
    large_board, run_jobs
):
    for _ in range(2):
        with pytest.raises(ResultsPendingError):
            get_fit(large_board)
    assert len(jobs.list_unfinished_jobs(large_board.pk, jobs.QueueType.RESULTS)) == 1
    run_jobs()
    assert get_fit_state(large_board) == (3, True, False)
    StoredResult.objects.update(fresh_until=timezone.now() + timedelta(hours=1))
    submit_vote(large_board)
    assert get_fit_state(large_board) == (3, False, False)
    StoredResult.objects.update(fresh_until=timezone.now())
    assert get_fit_state(large_board) == (3, False, True)
    run_jobs()
    assert get_fit_state(large_board) == (4, True, False)


def test_get_fit_does_not_return_stale_result_when_wait_or_since_is_given(large_board):
    assert get_fit_state(large_board, wait=True) == (3, True, False)
    submit_vote(large_board)
    with pytest.raises(ResultsPendingError):
        get_fit(large_board, since=timezone.now())
    assert get_fit_state(large_board, wait=True) == (4, True, False)


def test_stale_results_are_not_labelled_final_after_board_closes(large_board, client, run_jobs):
    get_fit(large_board, wait=True)
    submit_vote(large_board)
    ledger.update_board(large_board, status="closed")
    for page in ("results", "present"):
        assert "final results" not in client.get(f"/b/demo/{page}/").text.lower()
    run_jobs()
    assert "final results" in client.get("/b/demo/results/").text


def test_stored_results_are_recomputed_before_serving_when_item_is_retired(large_board, client, run_jobs):
    get_fit(large_board, wait=True)
    ledger.set_item_status(large_board, large_board.items.filter(name="A"), "retired")
    page, api = client.get("/b/demo/results/"), client.get("/api/boards/demo/results")
    assert "data-job" in page.text
    assert (api.status_code, api.json()["code"], api["Retry-After"]) == (202, "pending", "2")
    run_jobs()
    assert [row["name"] for row in client.get("/api/boards/demo/results").json()["items"]] == ["B", "C"]


def test_result_stored_by_other_code_version_is_ignored(large_board, monkeypatch):
    get_fit(large_board, wait=True)
    monkeypatch.setattr(result_cache, "CODE_DIGEST", "newer")
    with pytest.raises(ResultsPendingError):
        get_fit(large_board)


def test_deserialize_value_rejects_pickled_functions_and_model_classes():
    for value in (print, ledger.delete_board, Board):
        with pytest.raises(pickle.UnpicklingError):
            pickling.deserialize_value(pickle.dumps(value))


def test_failed_results_job_reports_error_and_is_not_retried_immediately(large_board, monkeypatch, run_jobs):
    monkeypatch.setattr(fit.fits, "compute", lambda board: 1 / 0)
    with pytest.raises(ResultsPendingError):
        get_fit(large_board)
    with pytest.raises(ZeroDivisionError):
        run_jobs()
    with pytest.raises(ApplicationError, match="could not be finished"):
        get_fit(large_board)
    assert not jobs.list_unfinished_jobs(large_board.pk, jobs.QueueType.RESULTS)


def test_results_page_returns_200_or_404_when_board_is_deleted_during_computation(
    large_board, client, monkeypatch, run_jobs
):
    def fit_then_delete_board(board):
        result = compute(board)
        ledger.delete_board(board)
        run_jobs()
        return result

    compute = fit.fits.compute
    monkeypatch.setattr(fit.fits, "compute", fit_then_delete_board)
    monkeypatch.setattr(result_cache, "MAX_INLINE_MATCHES", 100)
    assert client.get("/b/demo/results/").status_code in (200, 404)


@pytest.mark.parametrize(
    ("path", "expected_text"),
    [
        ("", 'id="votes">4<'),
        ("delete/", "4 matches"),
        ("voters/", "No voter needs a look"),
        ("voters/preview/?voter={voter}", "The top would"),
        ("downloads/fit.csv", "chance_best"),
    ],
)
def test_admin_pages_of_large_board_show_job_progress_until_results_are_computed(
    large_board, admin_client, run_jobs, path, expected_text
):
    submit_vote(large_board)
    url = (
        f"/admin/ratings/board/{large_board.pk}/{path.format(voter=large_board.voters.get(key='bvoter').pk)}"
    )
    assert "data-job" in admin_client.get(url, follow=True).text
    for _ in range(2):  # the preview needs the voter checks first
        run_jobs()
        body = admin_client.get(url, follow=True).getvalue().decode()
    assert expected_text in body
    assert "data-job" not in body


def test_pages_show_recalculation_notice_during_rating_replay(board, admin_client, monkeypatch, run_jobs):
    def find_notices():
        return [expected_text in admin_client.get(url).text for url, expected_text in pages.items()]

    record_games(board, ["A>B", "A>C", "B>C"])
    pages = {
        "/b/demo/leaderboard/": "being worked out again",
        f"/b/demo/items/{board.items.first().pk}/": "being worked out again",
        f"/admin/ratings/board/{board.pk}/history/": "data-job",
        f"/admin/ratings/board/{board.pk}/downloads/matches.csv": "Your download starts by itself",
    }
    monkeypatch.setattr(batching, "MAX_INLINE_ROWS", 1)
    ledger.update_board(board, k=20)
    assert find_notices() == [True] * 4
    run_jobs()
    assert find_notices() == [False] * 4


def test_request_gets_previous_results_while_another_request_recomputes_them(board, monkeypatch):
    def fit_with_concurrent_request(board):
        concurrent_states.append(get_fit_state(board))
        return compute(board)

    concurrent_states, compute = [], fit.fits.compute
    submit_vote(board)
    get_fit(board)
    submit_vote(board)
    monkeypatch.setattr(fit.fits, "compute", fit_with_concurrent_request)
    assert (get_fit_state(board), concurrent_states) == ((2, True, False), [(1, False, False)])


def test_result_cache_key_is_independent_of_keyword_argument_order(large_board, run_jobs):
    with pytest.raises(ResultsPendingError):
        voter_report.tops_without.get(large_board, voter_ids=[], size=3)
    run_jobs()
    assert voter_report.tops_without.get(large_board, size=3, voter_ids=[]).current
    assert voter_report.tops_without.get(large_board, voter_ids=[], size=3).current
