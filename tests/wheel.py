"""Build the wheel, install it with no extras in a new environment, and run it from an empty directory."""

import json
import re
import subprocess
import sys
import urllib.request

from tests import servers


def main():
    with servers.create_temp_directory() as directory, servers.create_site() as site:
        bin_directory, empty_directory = directory / "venv/bin", directory / "empty"
        empty_directory.mkdir()
        subprocess.run([sys.executable, "-m", "build", "--outdir", directory, servers.ROOT], check=True)
        subprocess.run([sys.executable, "-m", "venv", bin_directory.parent], check=True)
        pip_options = [
            "--quiet",
            "--disable-pip-version-check",
            "--constraint",
            servers.ROOT / "constraints.txt",
        ]
        subprocess.run([bin_directory / "pip", "install", *pip_options, *directory.glob("*.whl")], check=True)
        site.env.pop("PYTHONPATH", None)
        site.program = [bin_directory / "facemash"]
        with site.create_server("--demo", cwd=empty_directory) as server:
            check_server(server)
        assert (
            len(json.loads(site.run("leaderboard", "demo", "--format", "json", cwd=empty_directory).stdout))
            >= 20
        )
        site.run("verify", cwd=empty_directory)
        assert not list(empty_directory.iterdir())
    print("The wheel works.")


def check_server(server):
    def fetch_path(path, body=None, **headers):
        with servers.open_url(urllib.request.Request(server.url + path, body, headers)) as response:
            return response.read()

    ballot = json.loads(fetch_path("/api/boards/demo/ballot"))
    assert len(fetch_path(ballot["left"]["picture"])) > 1000
    vote = json.dumps({"ballot": ballot["ballot"], "choice": "left"}).encode()
    assert json.loads(fetch_path("/api/boards/demo/votes", vote, **{"Content-Type": "application/json"}))[
        "counted"
    ]
    for path in ("/", "/b/demo/leaderboard/", "/b/demo/results/", "/admin/login/"):
        assets = re.findall(r'"(/static/[^"]+)"', fetch_path(path).decode())
        assert assets, path
        assert all(map(fetch_path, assets))
    spanish_page = fetch_path("/b/demo/leaderboard/", **{"Accept-Language": "es"})
    assert b'lang="es"' in spanish_page
    assert b"Skip to the content" not in spanish_page


if __name__ == "__main__":
    main()
