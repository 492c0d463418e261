"""Filtered fits on a large board neither delay nor evict its main results."""

from datetime import timedelta

import pytest
from django.utils import timezone

from ratings import ledger
from ratings.infra import jobs
from ratings.infra.jobs import runner
from ratings.infra.jobs.job_status import get_unfinished_rows
from ratings.ledger.breakdowns import publish_breakdowns
from ratings.results import fit, published_breakdowns, result_cache
from ratings.results.selection import AttributeFilter, Selection

API = "/api/boards/office/results"
TEAMS = [{"where": f"team={name}"} for name in ("Sales", "Design", "Legal")]


@pytest.fixture
def large_board(office, monkeypatch):
    monkeypatch.setattr(result_cache, "MAX_INLINE_MATCHES", 10)
    monkeypatch.setattr(result_cache, "MAX_QUEUED_VISITOR_FITS", 2)
    ledger.update_board(office, status="closed")
    publish_breakdowns(office, ["voter.team", "item.track"])
    published_breakdowns.safe_breakdowns.get(office, question=1, wait=True)
    return office


def test_unfiltered_results_job_does_not_queue_behind_filtered_results_jobs(large_board, client):
    assert [client.get(API, query).status_code for query in (*TEAMS[:2], {})] == [202] * 3
    runner.run_next_job(jobs.QueueType.RESULTS.get_queue_name(large_board.pk))
    assert client.get(API).status_code == 200


def test_filtered_results_job_queue_is_bounded_for_visitors_but_not_organisers(
    large_board, client, admin_client, run_jobs
):
    assert [client.get(API, query).status_code for query in TEAMS * 2] == [202, 202, 429] * 2
    page = client.get("/b/office/results/", TEAMS[2])
    assert (page.status_code, page["Retry-After"]) == (429, "5")
    assert "too busy" in page.text
    assert get_unfinished_rows().count() == 2
    assert admin_client.get("/b/office/results/", TEAMS[2]).status_code == 202
    run_jobs()
    assert [client.get(API, query).status_code for query in TEAMS] == [200] * 3


def test_stale_group_results_return_429_when_queue_is_full(large_board, client, run_jobs):
    client.get(API, TEAMS[2])
    run_jobs()
    ledger.update_board(large_board, title="Renamed")
    published_breakdowns.safe_breakdowns.get(large_board, question=1, wait=True)
    assert [client.get(API, query).status_code for query in TEAMS] == [202, 202, 429]


def test_cleanup_of_old_filtered_results_keeps_unfiltered_results(large_board, client, run_jobs):
    fit.get_fit(large_board, wait=True)
    client.get(API, TEAMS[0])
    run_jobs()
    large_board.stored_results.update(as_of=timezone.now() - timedelta(days=1))
    client.get(API, TEAMS[1])
    run_jobs()
    assert [client.get(API, query).status_code for query in ({}, TEAMS[0])] == [200, 202]


def test_filtered_results_do_not_evict_cached_unfiltered_results_of_small_board(office):
    computed_at = fit.get_fit(office).computed_at
    for index in range(40):
        fit.get_fit(office, Selection(frozenset({AttributeFilter("voter", "team", str(index))})))
    assert fit.get_fit(office).computed_at == computed_at
