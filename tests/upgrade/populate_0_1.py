"""Fills a site with every kind of board. Run inside `facemash shell` of version 0.1.0."""

import io
import json
import os
import random
from importlib import import_module
from pathlib import Path

from django.contrib.auth.hashers import PBKDF2PasswordHasher
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client
from PIL import Image

from ratings import ledger
from ratings.models import Board, Item, Match, Report, Token, Voter

directory, rng = Path(os.environ["FIXTURE"]), random.Random(1)
inputs = directory / "inputs"
(inputs / "photos").mkdir(parents=True)
(inputs / "longer").mkdir()
for name, mode, colour, size in (
    ("red.jpg", "RGB", "red", (900, 30)),
    ("green.png", "RGB", "green", (40, 60)),
    ("glass.png", "RGBA", (0, 0, 255, 90), (50, 50)),
    ("gold.webp", "RGB", "gold", (60, 40)),
    ("grey.gif", "L", 128, (60, 40)),
):
    Image.new(mode, size, colour).save(inputs / "photos" / name)
votes = [f"Street {a},Street {b},J{n % 3}\n" for n in range(18) for a, b in [rng.sample(range(5), 2)]]
for name, text in {
    "ideas.txt": "A bench\nA café\nMore trees\nA pond\nA Pond!\nA stage\n",
    "teams.csv": "id,name,rating,link\nn,North,1600,https://example.org/n\ns,São Sul,1400,\ne,East,,\n",
    "results.csv": "date,home_team,away_team,home_score,away_score,tournament,neutral\n"
    "2020-01-05,North,São Sul,3,0,Friendly,FALSE\n2020-02-01,East,North,1,1,FIFA World Cup,TRUE\n"
    "2020-02-01,São Sul,West,0,2,Harbour Cup,FALSE\n2020-07-09,West,North,4,1,Friendly,FALSE\n"
    "2021-03-03,East,West,2,1,Harbour Cup,TRUE\n",
    "shootouts.csv": "date,home_team,away_team,winner,first_shooter\n2020-02-01,East,North,North,\n",
    "games.csv": "White,Black,Result,time\nA,B,1-0,2022-05-01 19:30\nB,C,1/2-1/2,2022-05-01 20:00\n"
    "B,C,1/2-1/2,2022-05-01 20:00\nC,A,0-1,2022-06-01T10:00:00+02:00\n",
    "votes.csv": "winner,loser,judge\n" + "".join(votes[:15]),
    "longer/votes.csv": "winner,loser,judge\n" + "".join(votes),
}.items():
    (inputs / name).write_text(text)

admin = User.objects.create(username="admin", is_staff=True, is_superuser=True)
organiser = User.objects.create(username="organiser", is_staff=True)
judge = User.objects.create(username="judge", password=PBKDF2PasswordHasher().encode("judge", "salt" * 6, 1))
for user in (admin, organiser):
    Token.objects.create(user=user, name="script", digest=Token.digest_of(f"{user}-token"))

football = [
    ("import_items", "teams.csv"),
    ("import_matches", "results.csv"),
    ("import_matches", "shootouts.csv"),
]
pictures, ideas = [("import_items", "photos")], [("import_items", "ideas.txt")]
boards, imports = {}, []
for slug, files, settings in (
    ("photos", pictures, {"allow_embed": True, "quota": 10}),
    ("logos", pictures, {"access": "link", "pairing": "top", "top": 2, "quota": 9, "organiser": organiser}),
    ("contest", pictures, {"access": "invite", "entries": "both", "hide_standings": True, "quota": 5}),
    (
        "essays",
        ideas,
        {"access": "login", "blind": True, "quota": 8, "pairing": "adaptive", "skip_is_draw": False},
    ),
    ("ideas", ideas, {"entries": "ideas", "k": 16, "start_rating": 1000, "allow_repeats": True}),
    ("league", football, {"rule": "football", "time_zone": "Australia/Sydney", "organiser": organiser}),
    ("nations", football, {"rule": "fifa", "time_zone": "America/Sao_Paulo"}),
    ("chess", [("import_matches", "games.csv")], {"takes_votes": False, "time_zone": "Europe/Lisbon"}),
    ("survey", [("import_matches", "votes.csv")], {}),
    ("closed", ideas, {}),
    ("draft", [], {"status": "draft"}),
):
    boards[slug] = ledger.create_board(slug=slug, **settings)
    for name, file in files:
        call_command(name, slug, str(inputs / file), stdout=io.StringIO())
        imports.append([name, slug, file])


def vote(slug, choices, key="", user=None, undo=False):
    """Returns the browser's cookie."""
    client, api = Client(headers={"Host": "localhost"}), f"/api/boards/{slug}"
    if user:
        client.force_login(user)
    offer = client.get(f"{api}/ballot", {"key": key}).json()
    for choice in choices.split():
        sent = {"ballot": offer["ballot"], "choice": choice}
        offer = client.post(f"{api}/votes", sent, "application/json").json()["next"]
    if undo:
        assert client.post(f"{api}/undo", sent, "application/json").status_code == 200
    return "; ".join(f"{name}={cookie.value}" for name, cookie in client.cookies.items())


first, second, revoked = import_module("ratings.voting.invitations").invite(boards["contest"], "ABC")
vote("contest", "left right left", first.invitation)
vote("contest", "right", revoked.invitation)
vote("essays", "left skip right left", user=judge)
vote("photos", "left right", undo=True)
vote("closed", "left right left")
for _ in range(3):
    vote("ideas", "left right skip left left right")
voters = {
    "a browser": {"slug": "photos", "cookie": vote("photos", "left skip right left")},
    "a browser with the link": {
        "slug": "logos",
        "cookie": vote("logos", "left left", boards["logos"].secret),
    },
    "the link": {"slug": "logos", "key": boards["logos"].secret},
    "no link": {"slug": "logos"},
    "a used invitation": {"slug": "contest", "key": first.invitation},
    "an unused invitation": {"slug": "contest", "key": second.invitation},
    "a revoked invitation": {"slug": "contest", "key": revoked.invitation},
    "an account": {"slug": "essays", "password": "judge"},
    "too late": {"slug": "closed"},
}
Voter.objects.filter(pk=revoked.pk).update(revoked=True)
ledger.update_board(boards["closed"], status="closed")
ledger.add_items(boards["contest"], [Item(name="Mine", status="pending", entered_by=second, entrant="B")])
board = boards["ideas"]
ledger.merge_items(keep=board.items.get(name="A pond"), duplicate=board.items.get(name="A Pond!"))
ledger.set_status(board, board.items.filter(name="A bench"), "retired")
ledger.set_status(board, board.items.filter(name="A stage"), "removed")
ledger.void_voters(board, [board.voters.first().pk])
Report.objects.create(item=board.items.get(name="A café"), reason="Off the subject", reporter="b1")
board = boards["league"]
ledger.set_weight(board.competitions.get(name="Friendly"), 30)
ledger.void(board, Match.objects.filter(pk=board.matches.latest("played_at").pk))
ledger.correct(board.matches.get(left_score=4), left_score=0, right_score=1)
left, right = board.items.order_by("pk").values_list("pk", flat=True)[:2]
result = {"key": "week-1", "left": left, "right": right, "left_score": 2, "right_score": 0}
script = Client(headers={"Host": "localhost", "Authorization": "Bearer admin-token"})
assert script.post("/api/boards/league/matches", result, "application/json").status_code == 201

held = {
    "token": "admin-token",
    "organiser_token": "organiser-token",
    "boards": list(Board.objects.order_by("pk").values_list("slug", flat=True)),
    "pictures": [
        f"/b/{item.board.slug}/pictures/{size}/{item.picture}"
        for item in Item.objects.exclude(picture="")
        for size in (240, 2560)
    ],
    "voters": voters,
    "imports": imports,
    "result": result,
}
(directory / "held.json").write_text(json.dumps(held, indent=1) + "\n")
