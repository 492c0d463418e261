"""Invitations, co-organisers, accounts and tokens."""

import csv
import re

import pytest
from django.contrib.auth.models import User

from ratings import ledger
from ratings.errors import ApplicationError
from ratings.models import Token
from ratings.voting import cast_vote
from tests.admin.helpers import get_admin_url, get_last_audit_entry, get_verified_ratings, submit_form


@pytest.fixture
def invitees(staff_client, owned_board):
    ledger.update_board(owned_board, access="invite")
    staff_client.post(
        get_admin_url("invitations", owned_board),
        {"people": "=1+1\r\n\r\nZoë\tz@example.org\r\n", "numbered": 2},
    )
    return list(owned_board.voters.order_by("pk"))


def fetch_ballot(client, voter):
    return client.get("/api/boards/own/ballot", {"key": voter.invitation}).json().get("ballot")


def cast_left_vote(board, token):
    return cast_vote.cast_ballot(board, token, "left", address="127.0.0.1")


def test_invitations_csv_has_valid_links_and_escapes_formulas(staff_client, client, owned_board, invitees):
    cast_left_vote(owned_board, fetch_ballot(client, invitees[1]))
    text = staff_client.get(get_admin_url("invitations_csv", owned_board)).getvalue().decode("utf-8-sig")
    rows = list(csv.DictReader(text.splitlines()))
    assert [row["name"] for row in rows] == ["'=1+1", "Zoë z@example.org", "Participant 3", "Participant 4"]
    assert [row["votes"] for row in rows] == ["0", "1", "0", "0"]
    assert client.get(rows[0]["link"]).status_code == 200


def test_invitation_form_skips_names_that_are_already_invited(staff_client, owned_board, invitees):
    page = staff_client.post(
        get_admin_url("invitations", owned_board), {"people": "=1+1\nNew", "numbered": 3}, follow=True
    ).text
    assert "Made 4 invitations" in page
    assert "Skipped 1 name" in page
    assert (
        "Paste some names"
        in staff_client.post(get_admin_url("invitations", owned_board), {"people": " "}).text
    )


def test_vote_is_rejected_while_invitation_is_revoked_and_accepted_after_restore(
    staff_client, client, owned_board, invitees
):
    prefetched_ballot = fetch_ballot(client, invitees[0])
    staff_client.post(get_admin_url("invitation", owned_board, invitees[0].pk), {"revoke": ""})
    with pytest.raises(ApplicationError, match="by invitation"):
        cast_left_vote(owned_board, prefetched_ballot)
    staff_client.post(get_admin_url("invitation", owned_board, invitees[0].pk))
    assert cast_left_vote(owned_board, prefetched_ballot).counted


def test_renewed_invitation_keeps_votes_and_invalidates_old_link_and_ballots(
    staff_client, client, owned_board, invitees
):
    invitee = invitees[0]
    cast_left_vote(owned_board, fetch_ballot(client, invitee))
    prefetched_ballot = fetch_ballot(client, invitee)
    staff_client.post(get_admin_url("invitation", owned_board, invitee.pk), {"renew": ""})
    assert fetch_ballot(client, invitee) is None
    with pytest.raises(ApplicationError, match="by invitation"):
        cast_left_vote(owned_board, prefetched_ballot)
    invitee.refresh_from_db()
    cast_left_vote(owned_board, fetch_ballot(client, invitee))
    assert invitee.matches.count() == 2
    assert len(staff_client.get(get_admin_url("invitations", owned_board)).context["people"]) == 4


def test_organiser_can_leave_board_only_after_adding_another_organiser(staff_client, organiser, owned_board):
    User.objects.create_user("voter")
    colleague = User.objects.create_user("colleague", is_staff=True)
    assert (
        "another organiser first"
        in staff_client.post(get_admin_url("remove_organiser", owned_board, organiser.pk), follow=True).text
    )
    assert (
        "No organiser is called"
        in submit_form(staff_client, get_admin_url("organisers", owned_board), account="voter").text
    )
    submit_form(staff_client, get_admin_url("organisers", owned_board), account="colleague")
    assert staff_client.post(get_admin_url("remove_organiser", owned_board, organiser.pk)).url == "/admin/"
    assert list(owned_board.organisers.all()) == [colleague]


@pytest.mark.parametrize(
    ("role", "flags"), [("voter", (False, False)), ("organiser", (True, False)), ("superuser", (True, True))]
)
def test_superuser_can_add_account_with_each_role(admin_client, client, role, flags):
    passwords = dict.fromkeys(["password1", "password2"], "a long passphrase")
    submit_form(admin_client, "/admin/auth/user/add/", username="new", role=role, **passwords)
    assert User.objects.values_list("is_staff", "is_superuser").get(username="new") == flags
    assert client.login(username="new", password="a long passphrase")


def test_organiser_gets_403_on_user_administration_pages(staff_client, organiser):
    for page in (
        "",
        "add/",
        f"{organiser.pk}/change/",
        f"{organiser.pk}/password/",
        f"{organiser.pk}/delete/",
    ):
        assert staff_client.get(f"/admin/auth/user/{page}").status_code == 403


def test_superuser_cannot_delete_or_deactivate_own_account(admin_client, admin_user):
    admin_client.post(f"/admin/auth/user/{admin_user.pk}/delete/", {"post": "yes"})
    submit_form(admin_client, f"/admin/auth/user/{admin_user.pk}/change/", is_active=None, is_superuser=None)
    assert admin_client.get("/admin/auth/user/").status_code == 200


def test_deleting_voter_account_keeps_its_votes_and_deleting_account_with_audit_entries_is_refused(
    admin_client, staff_client, client, organiser, owned_board
):
    ledger.update_board(owned_board, access="login")
    voter = User.objects.create_user("voter")
    client.force_login(voter)
    cast_left_vote(owned_board, client.get("/api/boards/own/ballot").json()["ballot"])
    staff_client.post(get_admin_url("state", owned_board), {"state": "closed"})
    before = get_verified_ratings(owned_board)
    for account in (voter, organiser):
        page = admin_client.post(f"/admin/auth/user/{account.pk}/delete/", {"post": "yes"})
    assert "untick “Active”" in page.text
    assert set(User.objects.values_list("username", flat=True)) == {"admin", "organiser"}
    assert (get_verified_ratings(owned_board), owned_board.matches.get().voter.name) == (before, "voter")


def test_api_token_secret_is_shown_once_and_authenticates_requests_until_revoked(
    staff_client, client, owned_board
):
    ledger.update_board(owned_board, access="link")
    secret = re.search(r"fm_[\w-]+", submit_form(staff_client, "/admin/ratings/token/", name="Script").text)[
        0
    ]
    assert secret not in staff_client.get("/admin/ratings/token/").text + get_last_audit_entry()

    def get_api_status():
        return client.get(
            "/api/boards/own/leaderboard", headers={"Authorization": f"Bearer {secret}"}
        ).status_code

    assert get_api_status() == 200
    staff_client.post(f"/admin/ratings/token/{Token.objects.get().pk}/revoke/")
    assert get_api_status() == 401


def test_api_tokens_are_hidden_from_other_organisers(staff_client, admin_user):
    token = Token.objects.create(user=admin_user, name="Theirs", digest="0")
    assert "Theirs" not in staff_client.get("/admin/ratings/token/").text
    assert staff_client.post(f"/admin/ratings/token/{token.pk}/revoke/").status_code == 404


@pytest.mark.parametrize(
    ("input_text", "expected_names"),
    [
        ("a@x.org, b@x.org", ["a@x.org", "b@x.org"]),
        ("a@x.org b@x.org;c@x.org,", ["a@x.org", "b@x.org", "c@x.org"]),
        ("a@x.org\tb@x.org", ["a@x.org", "b@x.org"]),
        ('Ann <a@x.org>; "Doe, Jo" <j@x.org>', ["Ann <a@x.org>", '"Doe, Jo" <j@x.org>']),
        ('"a@x.org" <a@x.org>, b@x.org', ['"a@x.org" <a@x.org>', "b@x.org"]),
        ("a@x.org (Ann), b@x.org (Bo)", ["a@x.org (Ann)", "b@x.org (Bo)"]),
        ("Doe, Jo, j@x.org\nDoe, Al", ["Doe, Jo, j@x.org", "Doe, Al"]),
        ("Ann\ta@x.org\thome@x.org", ["Ann a@x.org home@x.org"]),
        ("Ann a@x.org or b@x.org please", []),
    ],
)
def test_invitation_form_creates_one_invitation_per_email_address_on_a_line(
    staff_client, owned_board, input_text, expected_names
):
    page = staff_client.post(
        get_admin_url("invitations", owned_board), {"people": input_text}, follow=True
    ).text
    assert [voter.name for voter in owned_board.voters.order_by("pk")] == expected_names
    assert ("has several addresses" in page) == (not expected_names)


def test_invitation_link_stays_valid_after_invitee_is_renamed(staff_client, client, owned_board, invitees):
    path = get_admin_url("invitation", owned_board, invitees[0].pk)
    assert "already invited" in staff_client.post(path, {"name": "participant 3"}, follow=True).text
    assert "Give the person" in staff_client.post(path, {"name": " "}, follow=True).text
    staff_client.post(path, {"name": "Ann"})
    assert "<bdi>Ann</bdi>" in client.get("/b/own/", {"key": invitees[0].invitation}).text


def test_deleted_invitation_keeps_votes_and_invalidates_ballots(staff_client, client, owned_board, invitees):
    cast_left_vote(owned_board, fetch_ballot(client, invitees[1]))
    for invitee in invitees[1:3]:
        prefetched_ballot = fetch_ballot(client, invitee)
        staff_client.post(get_admin_url("invitation", owned_board, invitee.pk), {"delete": ""})
        with pytest.raises(ApplicationError, match="by invitation"):
            cast_left_vote(owned_board, prefetched_ballot)
        assert fetch_ballot(client, invitee) is None
    page = staff_client.post(get_admin_url("invitations", owned_board), {"numbered": 2}, follow=True)
    assert [voter.name[-1] for voter, _link in page.context["people"]] == ["1", "4", "5", "6"]
    assert owned_board.matches.effective().count() == 1


def test_password_change_saves_new_password_and_throttles_incorrect_old_passwords(client, db, settings):
    settings.LOGIN_RATE = 2
    voter = User.objects.create_user("voter", password="given to me")
    client.force_login(voter)

    def change_password(old, new):
        form = {"old_password": old, "new_password1": new, "new_password2": new}
        return client.post("/accounts/password/", form, follow=True).text

    assert "/accounts/password/" in client.get("/accounts/logout/").text
    assert "has been changed" in change_password("given to me", "my own choice")
    pages = [change_password("a guess", "the thief's choice") for _ in range(3)]
    assert ["Too many" in page for page in pages] == [False, False, True]
    voter.refresh_from_db()
    assert voter.check_password("my own choice")


def test_superuser_removing_own_superuser_status_gets_form_error(admin_client, admin_user):
    page = submit_form(admin_client, f"/admin/auth/user/{admin_user.pk}/change/", is_superuser=None).text
    assert "cannot take this from your own account" in page
    assert "changed successfully" not in page
