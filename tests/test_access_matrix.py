"""Every URL of a board, against every kind of visitor, for every kind of board.

The URLs come from the URLconf, so a new one fails here until it is given a level.
"""

import io
import re

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver
from PIL import Image

from ratings import ledger
from ratings.boards.cards import get_public_id
from ratings.boards.invitations import create_invitations
from ratings.importing.items.importer import Upload, import_items
from ratings.infra import storage
from ratings.media import store
from ratings.models import Token, Voter

LOBBY, ITEMS, STANDINGS, BALLOT, TOKEN, ADMIN = "lobby", "items", "standings", "ballot", "token", "admin"
ARENA = "arena"  # see arena/test_access.py
ROUTE_ACCESS_LEVELS = {
    "b/{slug}/prompts/{prompt_id}/outputs/{handle}/report/": ARENA,
    "api/boards/{slug}/outputs": ARENA,
    "api/boards/{slug}/outputs/files": ARENA,
    "api/boards/{slug}/downloads/{what}.jsonl": ARENA,
    "b/{slug}/": LOBBY,
    "b/{slug}/embed/": LOBBY,
    "b/{slug}/enter/": LOBBY,
    "b/{slug}/present/": LOBBY,
    "b/{slug}/present/rows/": LOBBY,
    "b/{slug}/pictures/{size}/{name}": ITEMS,
    "b/{slug}/media/{name}": ITEMS,
    "b/{slug}/media/{name}/{number}.jpg": ITEMS,
    "b/{slug}/items/{item_id}/report/": ITEMS,
    "b/{slug}/results/mine/": ITEMS,
    "api/boards/{slug}/ballot": ITEMS,
    "b/{slug}/leaderboard/": STANDINGS,
    "b/{slug}/leaderboard/rows/": STANDINGS,
    "b/{slug}/results/": STANDINGS,
    "b/{slug}/results/questions/": STANDINGS,
    "b/{slug}/results/rows/": STANDINGS,
    "b/{slug}/results/compare/": STANDINGS,
    "b/{slug}/items/{item_id}/": STANDINGS,
    "b/{slug}/gallery/": STANDINGS,
    "b/{slug}/reject/": ADMIN,
    "b/{slug}/versus/": STANDINGS,
    "api/boards/{slug}/leaderboard": STANDINGS,
    "api/boards/{slug}/results": STANDINGS,
    "api/boards/{slug}/votes": BALLOT,
    "api/boards/{slug}/undo": BALLOT,
    "api/boards/{slug}/judged": BALLOT,
    "api/boards/{slug}": TOKEN,
    "api/boards/{slug}/items": TOKEN,
    "api/boards/{slug}/files": TOKEN,
    "api/boards/{slug}/matches": TOKEN,
    "api/boards/{slug}/matches/{match_id}/void": TOKEN,
    "api/boards/{slug}/matches/{match_id}/restore": TOKEN,
}
ORGANISERS = {"organiser", "superuser", "organiser's token"}
ACCOUNTS = {"member", "other organiser", "other's token"}
ADMITTED_VISITORS = {
    "public": {"stranger", "old link", "link", "invited", "revoked"} | ACCOUNTS | ORGANISERS,
    "link": {"link"} | ORGANISERS,
    "invite": {"invited"} | ORGANISERS,
    "login": ACCOUNTS | ORGANISERS,
}
TITLE, ITEM_NAME, RATING = "Confidential question", "Zebrafinch", "4321"


def iter_routes(patterns=None, prefix=""):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", str(entry.pattern))
        if isinstance(entry, URLResolver):
            yield from iter_routes(entry.url_patterns, route)
        else:
            yield route


def test_every_board_url_has_entry_in_route_access_levels_table():
    assert {route for route in iter_routes() if "{slug}" in route} == ROUTE_ACCESS_LEVELS.keys()


class BoardScenario:
    def __init__(self, users, **settings):
        self.users = {
            name: users.objects.create(username=name, is_staff="organiser" in name)
            for name in ("member", "organiser", "other organiser")
        }
        self.users["superuser"] = users.objects.create(username="root", is_staff=True, is_superuser=True)
        for owner in "organiser", "other organiser":
            Token.objects.create(user=self.users[owner], name="script", digest=Token.compute_digest(owner))
        options = {
            "title": TITLE,
            "allow_embed": True,
            "entries": "both",
            "start_rating": int(RATING),
            "k": 0,
        }
        self.board = ledger.create_board(slug="demo", organiser=self.users["organiser"], **options | settings)
        for index in range(3):
            picture = io.BytesIO()
            Image.new("RGB", (8, 8), (index * 90, 0, 0)).save(picture, "PNG")
            import_items(self.board, Upload(f"{ITEM_NAME}{index}.png", io.BytesIO(picture.getvalue())))
        self.item, other, _ = self.board.items.all()
        document = f"{self.item.picture[:32]}-1.pdf"
        store.write_files(dict.fromkeys(storage.get_file_paths(document), b"page"))
        ledger.update_item(self.item, media=document, media_bytes=4)
        self.match, _ = ledger.record_match(
            self.board, left_id=self.item.pk, right_id=other.pk, outcome="left"
        )
        self.guest, self.revoked = create_invitations(self.board, ["Guest", "Revoked"])
        Voter.objects.filter(pk=self.revoked.pk).update(revoked=True)
        self.old_secret = self.board.secret
        ledger.update_board(self.board, secret="the-new-secret")
        self.versus_query = {"a": get_public_id(self.board, self.item), "b": get_public_id(self.board, other)}

    def iter_visitors(self):
        """Yield (name, client, query) for each visitor: organisers first, to expose leaks via caches."""
        for name in "superuser", "organiser", "other organiser", "member":
            client = Client()
            client.force_login(self.users[name])
            yield name, client, {}
        yield "organiser's token", Client(headers={"Authorization": "Bearer organiser"}), {}
        yield "other's token", Client(headers={"Authorization": "Bearer other organiser"}), {}
        keys = {"link": self.board.secret, "invited": self.guest.invitation}
        for name, key in (keys | {"old link": self.old_secret, "revoked": self.revoked.invitation}).items():
            yield name, Client(), {"key": key}
        yield "stranger", Client(), {}

    def build_url(self, route):
        url_arguments = {
            "item_id": get_public_id(self.board, self.item),
            "match_id": self.match.pk,
            "prompt_id": 1,
            "handle": "0",
            "pk": self.board.pk,
            "voter_id": self.guest.pk,
        }
        url_arguments |= {
            "user_id": self.users["organiser"].pk,
            "competition_id": 1,
            "what": "matches",
            "kind": "csv",
        }
        name = self.item.media.removesuffix(".pdf") if "/media/" in route else self.item.picture
        return "/" + route.format(slug="demo", size=240, name=name, number=1, **url_arguments)

    def iter_read_responses(self):
        for name, client, query in self.iter_visitors():
            for route, level in ROUTE_ACCESS_LEVELS.items():
                if level in (LOBBY, ITEMS, STANDINGS):
                    yield name, route, level, client.get(self.build_url(route), query | self.versus_query)


def contains_secret(response, *secrets):
    """Return whether the body or headers contain any of `secrets`. A login redirect, which only echoes the
    requested URL, is ignored.
    """
    headers = [value for value in response.headers.values() if not value.startswith("/accounts/login/")]
    text = response.content.decode(errors="replace") + str(headers)
    return any(secret in text or secret in text.replace(",", "") for secret in secrets)


@pytest.mark.parametrize("access", ADMITTED_VISITORS)
@pytest.mark.parametrize("state", ["open", "hidden", "draft", "blind"])
def test_board_urls_are_readable_only_by_visitors_permitted_by_access_mode_and_board_state(
    django_user_model, access, state
):
    settings = {"hidden": {"hide_standings": True}, "draft": {"status": "draft"}, "blind": {"blind": True}}
    scenario = BoardScenario(django_user_model, access=access, **settings.get(state, {}))
    readable_levels = {"hidden": {LOBBY, ITEMS}, "draft": {LOBBY}}.get(state, {LOBBY, ITEMS, STANDINGS})

    for name, route, level, response in scenario.iter_read_responses():
        case = f"{name} at {route}"
        is_organiser, is_admitted = name in ORGANISERS, name in ADMITTED_VISITORS[access]
        is_allowed = is_organiser or (is_admitted and level in readable_levels)
        if route.endswith("/ballot"):  # read access does not grant voting, even to an organiser
            is_allowed = is_allowed and state != "draft" and (access != "invite" or name == "invited")
        assert (response.status_code == 200) == is_allowed, case
        assert response.status_code in (200, 302, 401, 403), case

        if not is_admitted:
            assert not contains_secret(
                response, TITLE, scenario.item.picture, scenario.item.media.removesuffix(".pdf")
            ), case
            assert not contains_secret(response, scenario.board.secret), case
        if not is_organiser and (not is_admitted or state in ("blind", "draft")):
            assert not contains_secret(response, ITEM_NAME), case
        if not is_organiser and (not is_admitted or state in ("hidden", "draft")):
            assert not re.search(
                rf"(?<![\w.]){RATING}\b", response.content.decode(errors="replace").replace(",", "")
            ), case
        is_publicly_cacheable = "private" not in response.get("Cache-Control", "")
        assert is_publicly_cacheable == ("{name}" in route and access == "public" and state != "draft"), case


def test_contains_secret_helper_detects_title_item_name_and_rating_on_public_board(django_user_model):
    BoardScenario(django_user_model)
    assert all(
        contains_secret(Client().get("/b/demo/leaderboard/"), secret) for secret in (TITLE, ITEM_NAME, RATING)
    )


@pytest.mark.parametrize("access", ADMITTED_VISITORS)
def test_api_writes_require_valid_ballot_or_organiser_token(django_user_model, access):
    scenario = BoardScenario(django_user_model, access=access)
    for name, client, _ in scenario.iter_visitors():
        for route, level in ROUTE_ACCESS_LEVELS.items():
            url = scenario.build_url(route)
            if level == BALLOT:
                token = f"{scenario.board.pk}.{scenario.guest.key}.1.1.2.9999999999999.00"
                forged_body = (
                    {"holding": [token]} if route.endswith("/judged") else {"ballot": token, "choice": "left"}
                )
                assert client.post(url, forged_body, "application/json").json()["code"] == "bad_ballot"
            elif level == TOKEN:
                if route.endswith("/files"):
                    upload = io.BytesIO(b"One more")
                    upload.name = "lines.txt"
                    response = client.post(url, {"file": upload})
                elif route.endswith("/matches"):
                    result = {
                        "key": "k",
                        "left": scenario.versus_query["a"],
                        "right": scenario.versus_query["b"],
                        "winner": "tie",
                    }
                    response = client.post(url, result, "application/json")
                else:
                    response = client.post(url) if "{match_id}" in route else client.get(url)
                expected = {"organiser's token": (200, 201), "other's token": (403,)}.get(name, (401,))
                assert response.status_code in expected, f"{name} at {route}"


def test_admin_pages_and_exports_require_organiser(django_user_model):
    scenario = BoardScenario(django_user_model)
    admin_urls = [
        scenario.build_url(route) for route in iter_routes() if route.startswith("admin/ratings/board/{pk}/")
    ]
    admin_urls += [
        f"/admin/ratings/item/{scenario.item.pk}/change/",
        f"/admin/ratings/match/{scenario.match.pk}/change/",
    ]
    assert f"/admin/ratings/board/{scenario.board.pk}/downloads/matches.csv" in admin_urls
    for name, client, query in scenario.iter_visitors():
        if name in ("organiser", "superuser"):
            assert (
                client.get(f"/admin/ratings/board/{scenario.board.pk}/downloads/matches.csv").status_code
                == 200
            )
            continue
        for url in admin_urls:
            for response in client.get(url, query), client.post(url):
                redirects_to_login = response.status_code == 302 and response["Location"].startswith(
                    "/admin/login/"
                )
                assert response.status_code == 404 if name == "other organiser" else redirects_to_login, (
                    f"{name} at {url}"
                )
        for model in "board", "item", "match":
            response = client.get(f"/admin/ratings/{model}/", {"board": scenario.board.pk}, follow=True)
            assert not contains_secret(response, TITLE, ITEM_NAME), f"{name} at the list of {model}"


@pytest.mark.parametrize("access", ["link", "invite", "login"])
def test_home_page_omits_non_public_board(django_user_model, client, access):
    BoardScenario(django_user_model, access=access)
    assert not contains_secret(client.get("/"), TITLE, ITEM_NAME, "demo/")


def test_secret_link_key_is_remembered_for_later_requests_even_when_first_page_returns_403(
    django_user_model, client
):
    scenario = BoardScenario(django_user_model, access="link", hide_standings=True)
    assert client.get("/b/demo/results/", {"key": scenario.board.secret}).status_code == 403
    assert client.get("/b/demo/").status_code == 200
