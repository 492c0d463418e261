"""API calls and visitor requests that write or need preparation."""

from secrets import token_hex

from django.contrib.auth.models import User

from facemash.onboarding import owner_link
from ratings import ledger
from ratings.importing.items.importer import Upload, import_items
from ratings.ledger.replay.background import replay_ratings
from tests.benchmarks import entry_point_files
from tests.benchmarks.boards import generate_item_name
from tests.benchmarks.entry_point_types import declare_request


def _prepare_vote(fixture):
    ballot = fixture.fetch_ballot()
    fixture.add_cleanup(lambda: fixture.send_request("POST {api}/undo", {"ballot": ballot}))
    return {"ballot": ballot, "choice": "left"}


vote = declare_request("API vote", "plain", "POST {api}/votes")(_prepare_vote)
vote_by_form = declare_request("vote, as a form", "plain", "POST {page}/")(_prepare_vote)
embedded_vote = declare_request("vote in an embed, as a form", "plain", "POST {page}/embed/")(_prepare_vote)
learning_vote = declare_request("learning, API vote", "learning", "POST {api}/votes")(_prepare_vote)


@declare_request("arena, API vote", "arena", "POST {api}/votes")
def prepare_arena_vote(fixture):
    """An arena's vote cannot be undone, and a new voter always has pairs left."""
    fixture.visitor.cookies["voter"] = token_hex()
    return {"ballot": fixture.fetch_ballot(), "choice": "left"}


@declare_request("study, API vote", "study", "POST {api}/votes")
def prepare_study_vote(fixture):
    ballot = fixture.send_request("GET {api}/ballot?id=P0").json()["ballot"]
    fixture.add_cleanup(lambda: fixture.send_request("POST {api}/undo", {"ballot": ballot}))
    return {"ballot": ballot, "choice": "left", "answers": {2: "right"}, "note": "Too dark."}


@declare_request("API list judged ballots", "plain", "POST {api}/judged")
def prepare_list_judged_ballots(fixture):
    return {"holding": [fixture.fetch_ballot()]}


@declare_request("API undo", "plain", "POST {api}/undo")
def prepare_undo_vote(fixture):
    ballot = fixture.fetch_ballot()
    fixture.send_request("POST {api}/votes", {"ballot": ballot, "choice": "left"})
    return {"ballot": ballot}


@declare_request("API record a match, organiser", "plain", "POST {api}/matches")
def prepare_record_match(fixture):
    pair = {"left": fixture.placeholders["leader"], "right": fixture.placeholders["middling"]}
    return pair | {"key": token_hex(), "winner": "tie"}


@declare_request("API void a match, organiser", "plain", "POST {api}/matches/{new}/void")
def prepare_void_match(fixture):
    fixture.create_match()


@declare_request("API restore a match, organiser", "plain", "POST {api}/matches/{new}/restore")
def prepare_restore_match(fixture):
    ledger.void_matches(fixture.board, fixture.board.matches.filter(pk=fixture.create_match().pk))


@declare_request("API create a board, organiser", "plain", "POST /api/boards")
def prepare_create_board(fixture):
    return {"slug": token_hex(8)}


@declare_request("API change settings, organiser", "plain", "PATCH {api}")
def prepare_change_settings(fixture):
    return {"description": token_hex()}


@declare_request("API add an item, organiser", "plain", "POST {api}/items")
def prepare_add_item(fixture):
    fixture.delete_new_items_on_cleanup()
    return {"items": [{"name": f"New {token_hex()}"}]}


@declare_request("API add a picture, organiser", "plain", "POST {api}/files")
def prepare_add_picture(fixture):
    fixture.delete_new_items_on_cleanup()
    return {"file": entry_point_files.build_picture_file()}


@declare_request("API add an output, organiser", "arena", "POST {api}/outputs")
def prepare_add_output(fixture):
    fixture.add_cleanup(fixture.undo_import)
    return {"outputs": [{"model": generate_item_name(0), "prompt": token_hex(), "output": "An answer."}]}


@declare_request("API add a table of outputs, organiser", "arena", "POST {api}/outputs/files")
def prepare_add_outputs(fixture):
    fixture.add_cleanup(fixture.undo_import)
    return {"file": entry_point_files.build_outputs_csv()}


@declare_request(
    "API add four sounds as outputs, organiser", "arena", "POST {api}/outputs/files", is_long_running=True
)
def prepare_add_audio_outputs(fixture):
    fixture.add_cleanup(fixture.undo_import)
    return {"file": entry_point_files.build_audio_outputs_zip()}


def _ensure_item_with_file(fixture, build_file):
    """Set {picture} and {media} from an item that has a `build_file` file. It is added on first use."""
    if build_file not in fixture.placeholders:
        file = build_file()
        import_items(fixture.board, Upload(file.name, file))
        fixture.placeholders[build_file] = fixture.board.items.latest("pk")
    item = fixture.placeholders[build_file]
    fixture.placeholders |= {"picture": item.picture, "media": item.media.partition(".")[0]}


@declare_request("a picture", "ladder", "GET {page}/pictures/800/{picture}")
def prepare_picture_download(fixture):
    _ensure_item_with_file(fixture, entry_point_files.build_picture_file)


@declare_request("a sound file", "ladder", "GET {page}/media/{media}")
def prepare_audio_download(fixture):
    _ensure_item_with_file(fixture, entry_point_files.build_audio_file)
    return {"Range": "bytes=0-"}


@declare_request("a page of a PDF", "ladder", "GET {page}/media/{media}/2.jpg")
def prepare_pdf_page(fixture):
    _ensure_item_with_file(fixture, entry_point_files.build_pdf_file)


@declare_request("reject a picture, organiser", "sorting", "POST {page}/reject/")
def prepare_reject_picture(fixture):
    item = fixture.placeholders["middling"]
    fixture.add_cleanup(
        lambda: fixture.send_request("POST {page}/reject/", {"restore": item}, as_organiser=True)
    )
    return {"reject": item}


@declare_request("send an entry", "plain", "POST {page}/enter/")
def prepare_submit_entry(fixture):
    fixture.delete_new_items_on_cleanup()
    return {"name": token_hex(), "consent": "on", "picture": entry_point_files.build_picture_file()}


@declare_request("send a report", "plain", "POST {page}/items/{leader}/report/")
def prepare_report_item(fixture):
    return {"reason": token_hex()}


@declare_request(
    "arena, report an output", "arena", "POST {page}/prompts/{reported_prompt}/outputs/{handle}/report/"
)
def prepare_report_output(fixture):
    link = fixture.send_request("GET {api}/ballot").json()["left"]["report"].split("/")
    fixture.placeholders |= {"reported_prompt": link[-5], "handle": link[-3]}
    return {"reason": token_hex()}


@declare_request("a job's progress", "plain", "GET /jobs/{job}/")
def prepare_job_progress(fixture):
    fixture.placeholders["job"] = replay_ratings.start(fixture.board.pk).id


@declare_request("the site's icon", "plain", "GET /favicon.ico", expected_status=302)
def prepare_favicon(fixture):
    return {}


@declare_request("log in", "plain", "POST /accounts/login/")
def prepare_log_in(fixture):
    fixture.add_cleanup(lambda: fixture.send_request("POST /accounts/logout/"))
    if not User.objects.filter(username="member").exists():
        User.objects.create_user("member", password="a long secret")
    return {"username": "member", "password": "a long secret"}


@declare_request("sorting, the owner's link", "sorting", "GET /sort/sorting/?key={key}", expected_status=302)
def prepare_owner_link_login(fixture):
    fixture.add_cleanup(lambda: fixture.send_request("POST /accounts/logout/"))
    fixture.placeholders["key"] = owner_link.build_login_link(fixture.board).partition("key=")[2]
