"""Print the user-visible state of a site as one line of JSON.

It runs in `facemash shell` of any version, so it uses commands, HTTP and tables whose names are stable.
FIXTURE names the directory with the input files and the users' credentials.
"""

import hashlib
import io
import json
import os
import re
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

from django.apps import apps
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client

from ratings.infra import jobs

fixture_directory = Path(os.environ["FIXTURE"])
fixture_data = json.loads((fixture_directory / "held.json").read_text())


def create_client(**headers):
    return Client(headers={"Host": "localhost", **headers})


def run_command(*arguments):
    call_command(*arguments, stdout=(stdout := io.StringIO()), stderr=io.StringIO())
    return stdout.getvalue()


def export_rows(name, slug, columns):
    rows = json.loads(run_command(name, slug, "--format", "json"))
    return [" | ".join(format_value(row[column]) for column in columns.split()) for row in rows]


def format_value(value):
    return f"{value:.6f}" if isinstance(value, float) else str(value)


def get_board_state(slug):
    settings = admin_client.get(f"/api/boards/{slug}").json()
    setting_names = (
        "title rule k start_rating pairing access status entries blind quota time_zone closes_at url"
    )
    items = admin_client.get(f"/api/boards/{slug}/items").json()["items"]
    return {
        "settings": {name: settings[name] for name in setting_names.split()},
        "items": sorted(f"{item['id']} {item['name']} {item['status']}" for item in items),
        "leaderboard": export_rows("leaderboard", slug, "id name rating wins draws losses"),
        "matches": export_rows(
            "export_matches", slug, "id left_id right_id winner time left_after right_after"
        ),
    }


def hash_picture(path):
    return hashlib.sha256(admin_client.get(path).content).hexdigest()[:16]


def request_ballot(slug, key="", cookie="", password=""):
    client = create_client(Cookie=cookie) if cookie else create_client()
    if password:
        client.post("/accounts/login/", {"username": "judge", "password": password})
    response = client.get(f"/api/boards/{slug}/ballot", {"key": key})
    return [response.status_code, (response.json().get("progress") or {}).get("done")]


def observe_site_0_1():
    organiser_client = create_client(Authorization=f"Bearer {fixture_data['organiser_token']}")
    observations = {
        "boards": {slug: get_board_state(slug) for slug in fixture_data["boards"]},
        "pictures": {path: hash_picture(path) for path in fixture_data["pictures"]},
        "ballots": {
            voter: request_ballot(**credentials) for voter, credentials in fixture_data["voters"].items()
        },
        "organiser reaches": [
            slug
            for slug in fixture_data["boards"]
            if organiser_client.get(f"/api/boards/{slug}").status_code == 200
        ],
    }
    for name, slug, file in fixture_data["imports"]:
        run_command(name, slug, str(fixture_directory / "inputs" / file))
    observations["result sent again"] = admin_client.post(
        "/api/boards/league/matches", fixture_data["result"], "application/json"
    ).status_code
    observations["changed by importing again"] = [
        slug for slug in fixture_data["boards"] if get_board_state(slug) != observations["boards"][slug]
    ]
    run_command("import_matches", "survey", str(fixture_directory / "inputs/longer/votes.csv"))
    observations["added by a longer file"] = len(get_board_state("survey")["matches"]) - len(
        observations["boards"]["survey"]["matches"]
    )
    new_ballot = (client := create_client()).get("/api/boards/photos/ballot").json()
    vote = {"ballot": new_ballot["ballot"], "choice": "left"}
    observations["a new vote counts"] = client.post(
        "/api/boards/photos/votes", vote, "application/json"
    ).json()["counted"]
    observations["pages"] = {
        f"{slug}/{page}": admin_client.get(f"/b/{slug}/{page}/").status_code
        for slug in fixture_data["boards"]
        for page in ("leaderboard", "results")
    }
    return observations


def export_all_columns(command, slug):
    return json.loads(
        run_command(command, slug, "--format", "json"), parse_float=lambda text: round(float(text), 6)
    )


def get_history(slug):
    """Return each line of the board's History page, without its time."""
    board_id = apps.get_model("ratings.Board").objects.get(slug=slug).pk
    (client := create_client()).force_login(User.objects.get(username="admin"))
    page = client.get(f"/admin/ratings/board/{board_id}/history/").text
    return [" | ".join(line) for line in re.findall(r"<li><span>(.*?)</span> <span[^>]*>(.*?), \d", page)]


def run_queued_jobs():
    """Requeue the failed bulk writes and run every job, as the worker does."""
    if hasattr(jobs, "finish"):  # 0.2.0
        import_module("ratings.ledger.recovery").restart_abandoned()
        jobs.finish(None, None)
    else:
        import_module("ratings.ledger.recovery").restart_failed_writes()
        jobs.run_unfinished_jobs(None, None)


def get_job_outcome(job_id):
    row = apps.get_model("django_tasks_database.DBTaskResult").objects.get(pk=job_id)
    return [row.status, (row.return_value or {}).get("refusal", {}).get("status")]


def cast_ballot(slug, ballot, cookie):
    vote = {"ballot": ballot, "choice": "left", "response_ms": 4000}
    receipt = create_client(Cookie=cookie).post(f"/api/boards/{slug}/votes", vote, "application/json").json()
    return {
        "counted": receipt["counted"],
        "code": (receipt.get("completion") or {}).get("code"),
        "leaderboard": export_rows("leaderboard", slug, "id name rating wins draws losses"),
    }


def observe_site_0_2():
    slugs = fixture_data["boards"]
    observations = {"history": {slug: get_history(slug) for slug in slugs}}
    run_queued_jobs()
    pictured_items = apps.get_model("ratings.Item").objects.exclude(picture="")
    embeddings = apps.get_model("ratings.Embedding").objects.order_by("pk")
    study_end = create_client().get("/api/boards/study/ballot", fixture_data["finished_participant"]).json()
    observations |= {
        "jobs": {name: get_job_outcome(job_id) for name, job_id in fixture_data["jobs"].items()},
        "boards": {slug: get_board_state(slug) for slug in slugs},
        "exports": {
            f"{command} {slug}": export_all_columns(command, slug)
            for command, slug in (
                ("export_battles", "arena"),
                ("export_preferences", "arena"),
                ("export_voters", "study"),
                ("export_items", "culling"),
            )
        },
        "pictures": {
            f"{slug} {name}": hash_picture(f"/b/{slug}/pictures/240/{picture}")
            for slug, name, picture in pictured_items.values_list("board__slug", "name", "picture")
        },
        "embeddings": [f"{row.pk} {row.model} {row.content} {bytes(row.vector).hex()}" for row in embeddings],
        "finished participant": [study_end["code"], study_end["completion"]["code"]],
        "pages": {
            path: admin_client.get(path).status_code
            for slug in [*fixture_data["ballots"], "ladder"]
            for path in (f"/b/{slug}/leaderboard/", f"/b/{slug}/results/")
        },
    }
    # Ballots and links expire after a day, so set the clock to just after they were signed.
    now = fixture_data["created_at"] + 60
    with patch("time.time", return_value=now), patch("time.time_ns", return_value=int(now * 10**9)):
        observations["ballots"] = {
            slug: cast_ballot(slug, **credentials) for slug, credentials in fixture_data["ballots"].items()
        }
        User.objects.update(is_superuser=False)  # the first admin's link works only while there is none
        observations["links"] = {
            name: create_client().get(fixture_data[name], follow=True).status_code
            for name in ("owner_link", "first_admin_link")
        }
    return observations


admin_client = create_client(Authorization=f"Bearer {fixture_data['token']}")
site_observations = {"v0_1": observe_site_0_1, "v0_2": observe_site_0_2}[fixture_directory.name]()
run_command("verify")
print(json.dumps(site_observations))
