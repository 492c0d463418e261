"""The ordered parallel map."""

import threading

from ratings.media import parallel


def test_map_in_parallel_runs_jobs_concurrently_and_preserves_result_order(monkeypatch):
    monkeypatch.setattr(parallel, "count_cores", lambda: 3)
    barrier = threading.Barrier(3, timeout=60)

    def double_after_barrier(job):
        barrier.wait()
        return job * 2

    assert list(parallel.map_in_parallel(double_after_barrier, range(30))) == list(range(0, 60, 2))


def test_map_in_parallel_starts_bounded_number_of_jobs_ahead_of_consumer(monkeypatch):
    monkeypatch.setattr(parallel, "count_cores", lambda: 2)
    started_jobs = []
    results = parallel.map_in_parallel(started_jobs.append, range(2000))
    next(results)
    results.close()
    assert 1 <= len(started_jobs) <= 7
