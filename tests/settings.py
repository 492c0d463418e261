"""The production settings, with a temporary data directory for each test process.

Inherited FACEMASH_* variables are removed, so that no test can reach a real site. TEST_DATABASE_URL runs the
tests on PostgreSQL; `make test-postgres` sets it.
TEST_WITHOUT_FEATURES registers no feature; `make test-core` sets it.
"""

import atexit
import os
import shutil
import tempfile

for _name in [name for name in os.environ if name.startswith("FACEMASH_")]:
    del os.environ[_name]
os.environ["FACEMASH_DATA"] = tempfile.mkdtemp(prefix="facemash-test-")
os.environ["FACEMASH_DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")
atexit.register(shutil.rmtree, os.environ["FACEMASH_DATA"], ignore_errors=True)

from facemash.settings import *  # noqa: E402, F403

del os.environ["FACEMASH_DATABASE_URL"]
if os.environ.get("TEST_WITHOUT_FEATURES"):
    FEATURES = []
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
