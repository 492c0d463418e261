"""The stress test runner: `python -m tests.stress [--short] [--job JOB] [SCENARIO ...]`."""

import argparse
import signal
import sys
import time
import traceback
from functools import partial

from tests.stress import (
    audience,
    crashes,
    deployed,
    disk,
    heavy,
    interruptions,
    kills,
    nodes,
    oversize,
    slow,
    viewers,
)
from tests.stress.large_board import JOBS

JOB_SCENARIOS = {
    "heavy-sqlite": partial(heavy.run_scenario, "sqlite"),
    "heavy-postgres": partial(heavy.run_scenario, "postgres"),
    "kills-sqlite": partial(kills.run_scenario, "sqlite"),
    "kills-postgres": partial(kills.run_scenario, "postgres"),
}
SCENARIOS = {
    "crash-sqlite": crashes.run_on_sqlite,
    "crash-postgres": crashes.run_on_postgres,
    "nodes": nodes.run_scenario,
    "deployed": deployed.run_scenario,
    "full-disk": disk.run_scenario,
    "interruptions": interruptions.run_scenario,
    "oversize": oversize.run_scenario,
    "slow-uploads": slow.run_scenario,
    "slow-viewers": viewers.run_scenario,
    "audience": audience.run_scenario,
    **JOB_SCENARIOS,
}
SCENARIO_TIMEOUT_SECONDS = 30 * 60


def raise_timeout(*_):
    raise RuntimeError(f"not finished after {SCENARIO_TIMEOUT_SECONDS} s")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.stress")
    parser.add_argument("names", nargs="*", metavar="SCENARIO", help=f"any of: {', '.join(SCENARIOS)}")
    parser.add_argument("--short", action="store_true", help="fewer rounds; wider limits on time")
    parser.add_argument("--job", action="append", choices=JOBS, help="only this, in heavy-* and kills-*")
    options = parser.parse_args()
    if unknown_names := set(options.names) - SCENARIOS.keys():
        parser.error(f"no such scenario: {', '.join(unknown_names)}")
    signal.signal(signal.SIGALRM, raise_timeout)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    sys.stdout.reconfigure(line_buffering=True)
    names, failure_count = options.names or list(SCENARIOS), 0
    for name in names:
        print(name)
        start_time = time.monotonic()
        signal.alarm(SCENARIO_TIMEOUT_SECONDS)
        try:
            scenario_options = {"jobs": options.job} if options.job and name in JOB_SCENARIOS else {}
            for report_line in SCENARIOS[name](options.short, **scenario_options):
                print(f"  {report_line}")
        except Exception:
            traceback.print_exc()
            failure_count += 1
            print("  FAILED")
        print(f"  ({time.monotonic() - start_time:.0f} s)")
    print(f"stress: {len(names) - failure_count} passed, {failure_count} failed")
    sys.exit(bool(failure_count))


if __name__ == "__main__":
    main()
