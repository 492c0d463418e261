"""The API calls in docs/integration.md."""

import json
import re

from django.test import Client

from ratings.models import Token
from tests.servers import ROOT


def get_documented_body(path):
    """Return the JSON body that the page posts to `path`."""
    page = (ROOT / "docs/integration.md").read_text()
    return json.loads(re.search(rf"""(?m)^api "?{path}"? '(.+)'$""", page)[1])


def call_api(path, body=None):
    """POST `body`, or GET if it is None, from a new client that has no cookies."""
    client, url = Client(headers={"Authorization": "Bearer secret"}), f"/api/boards{path}"
    return client.get(url) if body is None else client.post(url, body, content_type="application/json")


def test_api_calls_in_integration_guide_add_items_record_votes_and_return_ranking(django_user_model):
    user = django_user_model.objects.create(username="organiser", is_staff=True)
    Token.objects.create(user=user, name="application", digest=Token.compute_digest("secret"))
    assert call_api("", get_documented_body("")).status_code == 201
    assert Client().get("/api/boards/recipes/leaderboard").status_code == 403

    paella_id, ramen_id = call_api("/recipes/items", get_documented_body("/recipes/items")).json()["ids"]
    resync = call_api("/recipes/items", {"items": [{"source_id": "r-17", "name": "Renamed"}]}).json()
    assert (resync["added"], resync["ids"]) == (0, [paella_id])
    items = call_api("/recipes/items").json()["items"]
    assert [(item["id"], item["source_id"], item["name"]) for item in items] == [
        (paella_id, "r-17", "Paella"),
        (ramen_id, "r-42", "Ramen"),
    ]

    ballot = call_api("/recipes/ballot").json()
    vote = {"ballot": ballot["ballot"], "choice": "left" if ballot["left"]["id"] == ramen_id else "right"}
    assert [call_api("/recipes/votes", vote).json()["counted"] for _ in range(2)] == [True, False]
    assert call_api(f"/recipes/ballot?resume={ballot['ballot']}").json()["code"] == "finished"
    assert call_api("/recipes/ballot").status_code == 200  # a new voter

    match = get_documented_body("/recipes/matches") | {"left": ramen_id, "right": paella_id}
    bodies = [match, match, match | {"winner": "right"}]
    assert [call_api("/recipes/matches", body).status_code for body in bodies] == [201, 200, 409]

    for path in "/recipes/leaderboard", "/recipes/results":
        rows = call_api(path).json()["items"]
        assert [(row["id"], row["wins"]) for row in rows] == [(ramen_id, 2), (paella_id, 0)]
