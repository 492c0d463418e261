"""A recruited participant has one voter key on every page of a board."""

import re
from html import unescape

import pytest
from django.test import Client

from ratings import ledger
from ratings.boards.cards import ENTRANT_NAME, get_entrant_name
from ratings.ledger.erasure import erase_voter
from ratings.models import Item, Report, VoterKey, VoterType
from tests.features.studies.helpers import configure_study

ENTRY_FORM_DATA = {"name": "My idea", "consent": "on"}


def find_link(page, text):
    return unescape(re.search(f'href="([^"]*)"[^>]*>{text}<', page.text)[1])


def send_report(client, voting_page):
    url = unescape(re.search('data-report href="([^"]*)"', voting_page.text)[1])
    form_page = client.get(url, follow=True)
    return client.post(form_page.wsgi_request.path, {"reason": "Offensive"}, follow=True)


@pytest.mark.parametrize("voter_type", VoterType)
def test_voter_key_concatenates_type_prefix_and_identifier(voter_type):
    key = VoterKey.build(voter_type, 12)
    assert (key, key.type, key.identifier) == (f"{voter_type.value}12", voter_type, "12")


@pytest.mark.parametrize("path", ["/b/demo/", "/b/demo/embed/"])
def test_item_report_stores_participant_key_and_links_back_to_participant_url(make_board, client, path):
    board = configure_study(make_board(allow_embed=True))
    client.get("/b/demo/", {"PID": "previous"})
    voting_page = (Client() if "embed" in path else client).get(path, {"PID": "a&b"})
    confirmation = send_report(client, voting_page)
    assert Report.objects.get().reporter == board.voters.get(name="a&b").key
    page = client.get(find_link(confirmation, "Back to the board"), follow=True)
    assert (page.status_code, page.redirect_chain) == (200, [("/b/demo/?PID=a%26b", 302)])


def test_submitted_entry_belongs_to_participant_and_does_not_show_participant_id(make_board, client):
    board = configure_study(make_board(entries="ideas"))
    client.get("/b/demo/", {"PID": "secret-id"})
    client.post("/b/demo/enter/", ENTRY_FORM_DATA)
    ledger.set_item_status(board, board.items.filter(name="My idea"), Item.Status.ACTIVE)
    assert "My idea" in client.get("/b/demo/enter/").text
    entry = board.items.annotate(public_name=ENTRANT_NAME).get(name="My idea")
    assert (entry.entered_by.name, entry.public_name, get_entrant_name(entry)) == ("secret-id", "", "")


def test_new_participant_who_has_not_consented_does_not_inherit_previous_participant_cookie(board, client):
    configure_study(board)
    client.get("/b/demo/", {"PID": "previous"})
    configure_study(board, consent="I am 18.")
    client.get("/b/demo/", {"PID": "next"})
    client.post(f"/b/demo/items/{board.items.first().pk}/report/")
    assert VoterKey(Report.objects.get().reporter).type is VoterType.BROWSER
    assert client.get("/b/demo/?resume=", follow=True).status_code == 403


def test_erased_participant_cookie_does_not_recreate_voter_key(make_board, client):
    board = configure_study(make_board(entries="ideas"))
    client.get("/b/demo/", {"PID": "leaver"})
    erase_voter(board, board.voters.get().pk)
    client.post("/b/demo/enter/", ENTRY_FORM_DATA)
    assert board.voters.get().type is VoterType.BROWSER
