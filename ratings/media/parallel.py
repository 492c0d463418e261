"""An ordered parallel `map` with bounded read-ahead.

It uses threads, because Pillow releases the GIL and a threaded web worker must not fork.
"""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

# More threads would only block on the pixel budget in pictures.py.
_MAX_THREADS = 32


def count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_in_parallel[Job, Result](function: Callable[[Job], Result], jobs: Iterable[Job]) -> Generator[Result]:
    """Yield `function(job)` for each job, in order.

    Closing the generator cancels the queued jobs and waits for the running ones.
    """
    thread_count = min(count_cores(), _MAX_THREADS)
    pending_futures: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(thread_count, thread_name_prefix="pictures")
    try:
        for job in jobs:
            pending_futures.append(pool.submit(function, job))
            if len(pending_futures) > 3 * thread_count:
                yield pending_futures.popleft().result()
        while pending_futures:
            yield pending_futures.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
