"""Fills a site with every board type, queued jobs and ballots. Run in `facemash shell` of version 0.2.0."""

import io
import json
import os
import time
from pathlib import Path

import numpy as np
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client
from django.utils import timezone
from django_tasks_db.models import DBTaskResult
from facemash.install import first_admin, owner
from PIL import Image
from ratings.imports import uploaded
from ratings.standings import stored

from ratings import ledger
from ratings.boards import invitations
from ratings.infra import jobs
from ratings.ledger import erasure, steps, studies
from ratings.media import conversions, embedding, models
from ratings.models import Board, Token

fixture_directory = Path(os.environ["FIXTURE"])
input_directory = fixture_directory / "inputs"
(input_directory / "photos").mkdir(parents=True)
for colour in ("red", "green", "blue", "gold"):
    Image.new("RGB", (30, 20), colour).save(input_directory / "photos" / f"{colour}.png")
outputs = [
    {"model": model, "prompt": f"Question {index}?", "output": f"{model[0]}{index}", "category": category}
    for model in ("Quokka", "Axolotl", "Zebra")
    for index, category in enumerate(["code", "maths", "code"])
]
for name, text in {
    "ideas.txt": "A bench\nA café\nMore trees\nA pond\nA stage\n",
    "outputs.jsonl": "".join(json.dumps(output) + "\n" for output in outputs),
    "games.csv": "date,left,right,left_score,right_score\n2020-01-05,A,B,3,0\n2020-02-01,B,C,1,1\n"
    "2020-03-01,C,D,0,2\n2020-04-01,D,A,4,1\n2020-05-01,A,C,2,1\n",
}.items():
    (input_directory / name).write_text(text)

admin = User.objects.create(username="admin", is_staff=True, is_superuser=True)
Token.objects.create(user=admin, name="script", digest=Token.digest_of("admin-token"))
actor = ["admin", admin.pk]
ballots = {}


def create_board(slug, options, command, file):
    call_command("create_board", slug, *options.split(), stdout=io.StringIO())
    call_command(command, slug, str(input_directory / file), stdout=io.StringIO())
    return Board.objects.get(slug=slug)


def cast_votes(board, choices, **query):
    """Vote as a new browser. Return its cookie, and the next ballot if there is one."""
    client, api_path = Client(headers={"Host": "localhost"}), f"/api/boards/{board.slug}"
    offer = client.get(f"{api_path}/ballot", {"key": board.secret, **query}).json()
    for choice in choices.split():
        vote = {"ballot": offer["ballot"], "choice": choice, "response_ms": 4000}
        offer = client.post(f"{api_path}/votes", vote, "application/json").json()["next"]
    cookie = "; ".join(f"{name}={morsel.value}" for name, morsel in client.cookies.items())
    return {"cookie": cookie, "ballot": offer and offer["ballot"]}


def store_upload(board, name, content):
    return {"token": uploaded.keep(board, name, io.BytesIO(content)).token, "name": name}


plain = create_board("plain", "", "import_items", "photos")
ballots["plain"] = cast_votes(plain, "left skip right")
ledger.update_board(plain, title="Which is best?")

contest = create_board("contest", "--kind blind --access invite", "import_items", "ideas.txt")
ada, _grace = invitations.invite(contest, ["Ada", "Grace"])
ballots["contest"] = cast_votes(contest, "left right", key=ada.invitation)
invitations.rename(contest, ada.pk, "Ada L.")

arena = create_board("arena", "--kind arena", "import_outputs", "outputs.jsonl")
ballots["arena"] = cast_votes(arena, "left tie both_bad right")

study = create_board("study", "--participant PID --code DONE7 --quota 3", "import_items", "ideas.txt")
studies.update_study(study, parameters="group", closing="Thank you.")
cast_votes(study, "left right left", PID="finished", group="a")
ballots["study"] = cast_votes(study, "right right", PID="unfinished", group="b")
studies.add_check(study, better=study.items.get(name="A pond"), worse=study.items.get(name="A stage"))

culling = create_board("culling", "--kind sort --top 2", "import_items", "photos")
ballots["culling"] = cast_votes(culling, "left right left")

ladder = create_board("ladder", "--kind results --rule football", "import_matches", "games.csv")
ledger.void(ladder, ladder.matches.filter(left_score=4))

# A fake encoder, so that no model is downloaded.
models.find_spec = lambda name: True
models.Model.__init__ = lambda self: None
models.TextModel.prepare = lambda self, texts: {"texts": texts}
models.Model.embed = lambda self, batch: [
    np.array([len(text), ord(text[2]), 1], "<f2").tobytes() for text in batch["texts"]
]
learning = create_board("learning", "--learn", "import_items", "ideas.txt")
embedding.learn.run(learning.pk)
ballots["learning"] = cast_votes(learning, "left right left")
jobs.finish(None, None)

# One board for each bulk write. With this limit, each write is left to a job.
job_boards = {
    slug: create_board(slug, "--kind results", "import_matches", "games.csv")
    for slug in ("replay", "void", "failed", "zone", "retire", "delete", "import")
}
erase = create_board("erase", "", "import_items", "ideas.txt")
cast_votes(erase, "left right left")
cast_votes(erase, "right")
DBTaskResult.objects.all().delete()
steps.AT_ONCE = 1
ledger.update_board(job_boards["replay"], k=10)
for board in (job_boards["void"], job_boards["failed"]):
    ledger.void(board, board.matches.filter(left_score__gte=3))
DBTaskResult.objects.filter(queue_name=f"ledger:{job_boards['failed'].pk}").update(
    status="FAILED", finished_at=timezone.now()
)
ledger.update_board(job_boards["zone"], time_zone="Asia/Tokyo")
ledger.set_status(board := job_boards["retire"], board.items.filter(name__in="AB"), "retired")
ledger.delete_items(board := job_boards["delete"], board.items.filter(name="A"))
erasure.erase_voter(erase, erase.voters.earliest("pk").pk)
board = job_boards["import"]
arguments = store_upload(board, "new.csv", b"date,left,right,left_score,right_score\n2021-01-01,B,A,5,0\n")
arguments |= {"what": "matches", "options": {"door": "form", "dates": "day-first"}}
uploaded.preview.start(board.pk, revision=board.revision, **arguments)
uploaded.import_file.start(board.pk, actor=actor, **arguments)
Image.new("RGB", (30, 20), "black").save(picture := io.BytesIO(), "PNG")
arguments = store_upload(board, "black.png", picture.getvalue())
uploaded.replace_later.start(board.pk, item_id=board.items.get(name="A").pk, actor=actor, **arguments)
conversions.convert.start(plain.pk)
embedding.learn.start(learning.pk)
job_ids = {
    f"{row.args_kwargs['args'][0]} on {row.queue_name}": str(row.pk)
    for row in DBTaskResult.objects.order_by("enqueued_at")
}
stored.refresh.start(plain.pk, name="ratings.standings.results.fits", arguments={})

fixture_data = {
    "token": "admin-token",
    "created_at": time.time(),
    "boards": list(Board.objects.order_by("pk").values_list("slug", flat=True)),
    "ballots": ballots,
    "jobs": job_ids,
    "owner_link": owner.link(culling),
    "first_admin_link": first_admin.link(),
    "finished_participant": {"key": study.secret, "PID": "finished"},
}
(fixture_directory / "held.json").write_text(json.dumps(fixture_data, indent=1) + "\n")
