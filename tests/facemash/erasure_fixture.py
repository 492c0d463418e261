"""Run inside a site to create a voter of each type with every kind of personal data, on a board named after
the type.

Every personal value starts with the board's slug and "-secret". Prints each voter's key and label as JSON.
"""

import json
from io import BytesIO

from django.contrib.auth.models import User
from django.test import Client

from ratings import ledger
from ratings.boards import invitations
from ratings.exporting.board_data import format_voter_label
from ratings.importing import uploads
from ratings.models import Item, Report, Voter
from tests.admin.helpers import get_admin_url, submit_form
from tests.features.studies.helpers import configure_study

organiser = User.objects.create_superuser("organiser")
admin_client = Client(SERVER_NAME="localhost")
admin_client.force_login(organiser)


def create_board(slug, access):
    board = ledger.create_board(slug=slug, access=access, entries="ideas", takes_notes=True)
    ledger.add_items(board, [Item(name=name) for name in "ABCD"])
    return board


def submit_personal_data(board, client, query):
    """Vote with a note, report an item and send an entry. Return the Voter."""
    prefix, path = f"{board.slug}-secret", board.get_absolute_url()
    client.get(path, query)
    ballot = client.get(f"/api/boards/{board.slug}/ballot", query).json()["ballot"]
    vote = {"ballot": ballot, "choice": "left", "note": f"{prefix}-note"}
    assert client.post(f"/api/boards/{board.slug}/votes", vote, "application/json").json()["counted"]
    client.post(f"{path}items/{board.items.first().pk}/report/", {"reason": f"{prefix}-report"})
    assert Report.objects.filter(item__board=board).exists()
    client.post(f"{path}enter/", {"name": "Entry", "entrant": f"{prefix}-entrant", "consent": "on"})
    ledger.update_item(board.items.get(name="Entry"), entrant=f"{prefix}-corrected")
    return board.matches.get().voter


def create_browser_voter():
    return submit_personal_data(create_board("browser", "public"), Client(SERVER_NAME="localhost"), {})


def create_account_voter():
    client, user = Client(SERVER_NAME="localhost"), User.objects.create_user("account-secret")
    client.force_login(user)
    voter = submit_personal_data(create_board("account", "login"), client, {})
    User.objects.filter(pk=user.pk).update(username="member")  # the account itself is not erased
    return voter


def create_invited_voter():
    board = create_board("invited", "invite")
    invitations.invite_with_attributes(board, {"invited-secret-former": {"team": "invited-secret-team"}})
    voter = submit_personal_data(
        board, Client(SERVER_NAME="localhost"), {"key": board.voters.get().invitation}
    )
    invitations.renew_invitation(board, voter.pk)
    invitations.rename_invitation(board, voter.pk, "invited-secret")
    ledger.update_item(board.items.get(name="A"), entered_by=Voter.objects.get(pk=voter.pk))
    invitations.delete_invitation(board, voter.pk)
    return voter


def create_participant():
    board = create_board("participant", "public")
    configure_study(board, parameters="lab")
    query = {"PID": "participant-secret", "lab": "participant-secret-lab"}
    return submit_personal_data(board, Client(SERVER_NAME="localhost"), query)


def create_named_voter():
    """Return a voter from a previewed and imported file. A second copy of the upload is never imported."""
    board = create_board("named", "public")
    content = b"winner,loser,voter\nA,B,named-secret\nB,C,remaining-voter\n"
    _board_id, token, name = uploads.store_upload(board, "votes.csv", BytesIO(content))
    uploads.store_upload(board, "votes.csv", BytesIO(content))
    arguments = {"what": "matches", "token": token, "name": name, "options": {}}
    assert "named-secret" in str(uploads.preview.run(board.pk, revision=0, **arguments))
    uploads.import_file.run(board.pk, actor=["admin", organiser.pk], **arguments)
    return board.voters.get(name="named-secret")


def main():
    voters = {}
    for create_voter in (
        create_browser_voter,
        create_account_voter,
        create_invited_voter,
        create_participant,
        create_named_voter,
    ):
        voter = Voter.objects.get(pk=create_voter().pk)
        board = voter.board
        admin_client.get(get_admin_url("voters", board))
        form = {"csrfmiddlewaretoken": board.slug}
        assert (
            "Voided 1 vote"
            in submit_form(admin_client, get_admin_url("voters_void", board), form, voter=voter.pk).text
        )
        voters[board.slug] = {"key": voter.key, "label": format_voter_label(voter.pk, voter.key, voter.name)}
    print(json.dumps(voters))
