"""Admin forms, and the admin pages that need preparation."""

from secrets import token_hex

from django.contrib.auth.models import User

from ratings import ledger
from ratings.boards.invitations import create_invitations, get_invited_voters
from ratings.importing import uploads
from ratings.ledger.bulk.deletion import purge_deleted_rows
from ratings.models import Board, Item, Token, Voter
from tests.benchmarks import entry_point_files
from tests.benchmarks.boards import generate_item_name
from tests.benchmarks.entry_point_types import declare_request


@declare_request("admin create a board", "plain", "POST /admin/ratings/board/add/")
def prepare_create_board(fixture):
    return fixture.build_form_data("/admin/ratings/board/add/", title=token_hex(8))


@declare_request("admin save settings", "plain", "POST {screen}/change/")
def prepare_save_settings(fixture):
    return fixture.build_form_data("{screen}/change/", description=token_hex())


@declare_request("admin close the board", "plain", "POST {screen}/state/")
def prepare_close_board(fixture):
    fixture.add_cleanup(lambda: ledger.update_board(fixture.board, status="open"))
    return {"state": "closed"}


@declare_request("admin retry learning", "ladder", "POST {screen}/learning/retry/")
def prepare_retry_learning(fixture):
    return {}


@declare_request("admin replace the secret link", "ladder", "POST {screen}/secret/")
def prepare_replace_secret(fixture):
    return {}


@declare_request("admin delete a board", "plain", "POST {screen}/delete/")
def prepare_delete_board(fixture):
    """A cleanup restores the board before its deletion job runs. That job is timed separately."""
    board = fixture.board
    fixture.add_cleanup(lambda: purge_deleted_rows.cancel(board.pk))
    fixture.add_cleanup(lambda: Board.all_objects.filter(pk=board.pk).update(deleted=False, slug=board.slug))


@declare_request("admin show an attribute", "study", "POST {screen}/attributes/")
def prepare_show_attribute(fixture):
    fixture.add_cleanup(lambda: ledger.update_board(fixture.board, shown_attributes=""))
    return {"shown": "shade"}


@declare_request("admin publish a breakdown", "study", "POST {screen}/breakdowns/")
def prepare_publish_breakdown(fixture):
    return {"publish": "voter.team"}


def _create_competition(fixture):
    ledger.add_competition(fixture.board, name=token_hex(), weight=20)
    return fixture.register_new_row(fixture.board.competitions.latest("pk"))


@declare_request("admin add a competition", "ladder", "POST {screen}/competitions/")
def prepare_add_competition(fixture):
    return {"name": token_hex(), "weight": 20}


@declare_request("admin weigh a competition", "ladder", "POST {screen}/competitions/{new}/")
def prepare_weigh_competition(fixture):
    competition = _create_competition(fixture)
    fixture.create_match(competition=competition)
    fixture.register_new_row(competition)
    return {"weight": 30}


@declare_request("admin delete a competition", "ladder", "POST {screen}/competitions/{new}/delete/")
def prepare_delete_competition(fixture):
    _create_competition(fixture)


@declare_request("admin paste items", "plain", "POST {screen}/items/add/")
def prepare_paste_items(fixture):
    fixture.delete_new_items_on_cleanup()
    return {"lines": "\n".join(token_hex() for _ in range(20))}


@declare_request("admin add a picture", "sorting", "POST {screen}/items/add/")
def prepare_add_picture(fixture):
    fixture.delete_new_items_on_cleanup()
    return {"files": entry_point_files.build_picture_file()}


@declare_request("admin save an item", "plain", "POST /admin/ratings/item/{middling}/change/")
def prepare_save_item(fixture):
    return fixture.build_form_data("/admin/ratings/item/{middling}/change/", description=token_hex())


@declare_request("admin retire an item", "plain", "POST {items}")
def prepare_retire_item(fixture):
    items = fixture.board.items.filter(pk=fixture.placeholders["middling"])
    fixture.add_cleanup(lambda: ledger.set_item_status(fixture.board, items, Item.Status.ACTIVE))
    return {"action": "retire", "index": 0, "_selected_action": fixture.placeholders["middling"]}


@declare_request("admin approve an entry", "plain", "POST {screen}/items/move/")
def prepare_approve_entry(fixture):
    fixture.delete_new_items_on_cleanup()
    return {"how": "approve", "item": fixture.create_item(status=Item.Status.PENDING).pk}


def _create_item_with_match(fixture):
    item = fixture.create_item()
    fixture.create_match(left_id=item.pk)
    return item.pk


@declare_request("admin merge two items", "plain", "POST {screen}/items/merge/")
def prepare_merge_items(fixture):
    return {
        "keep": fixture.placeholders["leader"],
        "item": [fixture.placeholders["leader"], _create_item_with_match(fixture)],
    }


@declare_request("admin delete an item", "plain", "POST {screen}/items/delete/")
def prepare_delete_item(fixture):
    return {"items": _create_item_with_match(fixture)}


@declare_request("admin enter a result", "ladder", "POST {screen}/result/")
def prepare_enter_result(fixture):
    return {"left": generate_item_name(3), "right": generate_item_name(7), "left_score": 2, "right_score": 1}


@declare_request("admin correct a match", "plain", "POST /admin/ratings/match/{new}/change/")
def prepare_correct_match(fixture):
    fixture.create_match()
    return fixture.build_form_data("/admin/ratings/match/{new}/change/", outcome="left")


@declare_request("admin void a match", "plain", "POST {screen}/matches/{new}/mark/")
def prepare_void_match(fixture):
    fixture.create_match()


@declare_request("admin void a match in the list", "plain", "POST {matches}")
def prepare_void_in_list(fixture):
    return {"action": "void", "index": 0, "_selected_action": fixture.create_match().pk}


def _create_voter_with_match(fixture):
    voter = Voter.objects.create(board=fixture.board, key=f"n{token_hex(8)}", name=token_hex(8))
    fixture.create_match(voter=voter)
    return fixture.register_new_row(voter).pk


@declare_request("admin void a voter", "plain", "POST {screen}/voters/void/")
def prepare_void_voter(fixture):
    return {"voter": _create_voter_with_match(fixture)}


@declare_request("admin erase a participant", "study", "POST {screen}/study/participants/{new}/erase/")
def prepare_erase_participant(fixture):
    _create_voter_with_match(fixture)


@declare_request("admin save the study", "study", "POST {screen}/study/")
def prepare_save_study(fixture):
    return fixture.build_form_data("{screen}/study/", closing=token_hex())


@declare_request("admin add a check pair", "study", "POST {screen}/study/checks/")
def prepare_add_check(fixture):
    fixture.add_cleanup(lambda: fixture.board.check_pairs.latest("pk").delete())
    return {"better": generate_item_name(3), "worse": generate_item_name(7)}


@declare_request("admin retire a prompt", "arena", "POST {screen}/prompts/{prompt}/")
def prepare_retire_prompt(fixture):
    fixture.add_cleanup(lambda: fixture.send_request("POST {screen}/prompts/{prompt}/", as_organiser=True))
    return {"how": "hide"}


def _ensure_invitations(fixture):
    """Create one invitation per 20 items, if the board has none."""
    if not get_invited_voters(fixture.board).exists():
        create_invitations(
            fixture.board, map(generate_item_name, range(1 + fixture.board.items.count() // 20))
        )


invitations_page = declare_request("admin invitations", "plain", "GET {screen}/invitations/")(
    _ensure_invitations
)
invitations_search = declare_request(
    "admin invitations, search", "plain", "GET {screen}/invitations/?q=coral+fern"
)(_ensure_invitations)
invitations_download = declare_request(
    "admin download of invitations", "plain", "GET {screen}/invitations.csv", is_long_running=True
)(_ensure_invitations)


@declare_request("admin invite people", "plain", "POST {screen}/invitations/")
def prepare_invite_people(fixture):
    _ensure_invitations(fixture)
    return {"people": "\n".join(token_hex() for _ in range(5))}


@declare_request("admin revoke an invitation", "plain", "POST {screen}/invitations/{new}/")
def prepare_revoke_invitation(fixture):
    fixture.register_new_row(*create_invitations(fixture.board, [token_hex()]))
    return {"revoke": ""}


@declare_request("admin add an account", "plain", "POST /admin/auth/user/add/")
def prepare_add_account(fixture):
    password = token_hex()
    return {"username": token_hex(8), "password1": password, "password2": password, "role": "voter"}


def _create_staff_user(fixture):
    return fixture.register_new_row(User.objects.create(username=token_hex(), is_staff=True))


@declare_request("admin add an organiser", "plain", "POST {screen}/organisers/")
def prepare_add_organiser(fixture):
    return {"account": _create_staff_user(fixture).username}


@declare_request("admin remove an organiser", "plain", "POST {screen}/organisers/{new}/remove/")
def prepare_remove_organiser(fixture):
    fixture.board.organisers.add(_create_staff_user(fixture))


@declare_request("admin make a token", "plain", "POST /admin/ratings/token/", expected_status=200)
def prepare_make_token(fixture):
    return {"name": "A script"}


@declare_request("admin revoke a token", "plain", "POST /admin/ratings/token/{new}/revoke/")
def prepare_revoke_token(fixture):
    fixture.register_new_row(Token.objects.create(user=fixture.user, name="Old", digest=token_hex()))


@declare_request("admin upload a table", "plain", "POST {screen}/import/matches/")
def prepare_upload_table(fixture):
    return {"file": entry_point_files.build_matches_csv()}


def stage_upload(fixture, file):
    """Store `file` as a pending upload, and set the {file} placeholder to its query string."""
    fixture.placeholders["file"] = (
        f"token={uploads.store_upload(fixture.board, file.name, file).token}&name=table.csv"
    )


@declare_request("admin preview a table of items", "plain", "GET {screen}/import/items/?{file}")
def prepare_preview_items(fixture):
    stage_upload(fixture, entry_point_files.build_items_csv())


@declare_request("admin import a table of items", "plain", "POST {screen}/import/items/?{file}")
def prepare_confirm_import(fixture):
    fixture.add_cleanup(fixture.undo_import)
    stage_upload(fixture, entry_point_files.build_items_csv())
    return {"confirmed": ""}


@declare_request("admin an import's progress", "ladder", "GET {screen}/importing/?job={job}")
def prepare_import_progress(fixture):
    file = entry_point_files.build_matches_csv(5)
    _, token, file_name = uploads.store_upload(fixture.board, file.name, file)
    arguments = {
        "what": "matches",
        "token": token,
        "name": file_name,
        "options": {},
        "actor": ["admin", None],
    }
    fixture.placeholders["job"] = uploads.import_file.start(fixture.board.pk, **arguments).id


@declare_request("admin undo an import", "plain", "POST {screen}/imports/undo/")
def prepare_undo_import(fixture):
    fixture.send_request("POST {api}/files", {"file": entry_point_files.build_items_csv()}, as_organiser=True)
    return {"import": fixture.board.imports.latest("pk").pk}
