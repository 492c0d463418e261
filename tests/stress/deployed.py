"""Two browser workflow tests, on PostgreSQL and S3 behind nginx with TLS."""

import os
import subprocess
import sys

from tests import servers


def run_scenario(short):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "tests.no_skips",
        "tests/stress/deployed_workflows.py",
    ]
    with servers.run_postgres(durable=False) as postgres:
        env = os.environ | {"TEST_DATABASE_URL": postgres.url}
        result = subprocess.run(command, env=env, cwd=servers.ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-6000:] + result.stderr[-2000:]
    yield f"the photo contest and the secret link over HTTPS: {result.stdout.splitlines()[-1]}"
