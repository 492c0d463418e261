"""Fixtures written by each released version: a data directory, a PostgreSQL dump and a backup.

`python -m tests.upgrade.fixture VERSION SOURCE` rebuilds those of VERSION with its source in the directory
SOURCE. VERSION is 0_1 (commit 03b8aee) or 0_2 (commit bbc1ede).
"""

import gzip
import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from tests import servers

SCRIPT_DIRECTORY = Path(__file__).parent


def get_fixture_directory(version):
    return SCRIPT_DIRECTORY / f"v{version}"


def run_script(site, script, version):
    site.env |= {"FIXTURE": str(get_fixture_directory(version)), "HF_HUB_OFFLINE": "1"}
    return site.run_python(f"import runpy; runpy.run_path({str(SCRIPT_DIRECTORY / script)!r})")


def get_site_observations(site, version):
    """Return the user-visible state of `site`, as observe.py reports it."""
    return json.loads(run_script(site, "observe.py", version))


def build_fixture(version, source_directory):
    def create_old_site(data_directory, **env):
        site = servers.Site(
            data_directory, {"PYTHONPATH": str(source_directory), "PYTHONDONTWRITEBYTECODE": "1", **env}
        )
        site.program = [sys.executable, source_directory / "manage.py"]
        return site

    fixture_directory = get_fixture_directory(version)
    shutil.rmtree(fixture_directory, ignore_errors=True)
    with servers.create_temp_directory() as temp_directory, servers.run_postgres(durable=False) as postgres:
        site = create_old_site(temp_directory / "small")
        run_script(site, f"populate_{version}.py", version)
        site.run("backup", fixture_directory / "backup.zip")
        with zipfile.ZipFile(fixture_directory / "data.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for path in sorted(filter(Path.is_file, site.data.rglob("*"))):
                archive.write(path, path.relative_to(site.data))
        create_old_site(temp_directory / "large", FACEMASH_DATABASE_URL=postgres.url).run(
            "restore", fixture_directory / "backup.zip"
        )
        dump_command = [
            servers.find_program("pg_dump", "Debian's postgresql"),
            "--inserts",
            "--no-owner",
            postgres.url,
        ]
        sql = re.sub(
            rb"(?m)^\\.*\n", b"", subprocess.check_output(dump_command)
        )  # lines that only psql reads
        (fixture_directory / "postgres.sql.gz").write_bytes(gzip.compress(sql, mtime=0))
        observed_sites = {"found.json": site}
        if version != "0_1":  # a backup omits the uploads that await a job, so those jobs end differently
            observed_sites["found_after_restore.json"] = restored_site = create_old_site(
                temp_directory / "restored"
            )
            restored_site.run("restore", fixture_directory / "backup.zip")
        for file_name, observed_site in observed_sites.items():
            observations = get_site_observations(observed_site, version)
            (fixture_directory / file_name).write_text(
                json.dumps(observations, indent=1, ensure_ascii=False) + "\n"
            )


if __name__ == "__main__":
    build_fixture(sys.argv[1], Path(sys.argv[2]).resolve())
