"""User-supplied text is escaped and displayed verbatim on every page."""

import io
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.utils import timezone
from playwright.sync_api import expect

from ratings import ledger
from ratings.boards import invitations
from ratings.importing.items.importer import Upload, import_items
from ratings.models import Competition, Item, Report, Token
from ratings.voting import cast_vote, next_ballot
from tests.admin.helpers import get_admin_url
from tests.browser.chromium import PHONE
from tests.browser.voting_helpers import click_choice, get_pair_names, wait_until_sent
from tests.features.arena.helpers import make_arena
from tests.media.recordings import build_audio, build_pdf, build_video
from tests.media.samples import build_picture

CONTENT_SECURITY_POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; form-action 'self'"
)

MARKUP = """"'></script></title></textarea><x-typed x-typed>"""
LINK = f"https://example.org/{MARKUP.replace(' ', '/')}{'w' * 80}"

INSPECT_PAGE = """() => ({
    elements: document.querySelectorAll("x-typed, [x-typed]").length,
    text: [document.title, document.body.innerText,
           ...[...document.querySelectorAll("input, textarea")].map(field => field.value)]
        .filter(text => !text.startsWith("<iframe")).join("\\n"),  // the embed code is HTML to be copied
    width: document.documentElement.scrollWidth,
    clippedCards: [...document.querySelectorAll(".card")]
        .filter(card => getComputedStyle(card).overflowX != "auto" && card.scrollWidth > card.clientWidth + 1)
        .map(card => card.className),
})"""


def build_unsafe_text(label):
    """Return `label` followed by HTML, template and format syntax. The HTML is first, so that it survives
    truncation.
    """
    return f"{label}<x-typed>{MARKUP} {{{{7|add:1}}}} {{% x %}} {{0}} %(x)s %s $& \\1 שלום עולם {'W' * 44}"


TITLE, ABOUT, CUP, VOTER, ENTRY, ENTRANT, REASON, ACCOUNT, TOKEN = map(
    build_unsafe_text, ["Title", "About", "Cup", "Voter", "Entry", "Entrant", "Reason", "Account", "Token"]
)
A, B, C = NAMES = [build_unsafe_text(letter) for letter in "ABC"]
DESCRIPTION = build_unsafe_text("Description")
# upload names lose these
FILE = build_unsafe_text("File").replace("/", "").replace("\\", "").replace('"', "")


@pytest.fixture
def page(new_page):
    return new_page(viewport=PHONE, reduced_motion="reduce")


@pytest.fixture
def assert_escaped(page):
    """Return a function `(path, *texts)` that asserts that a page shows `texts` verbatim. It opens `path`, or
    inspects the current page if `path` is None.
    """

    def assert_page_escaped(path, *texts):
        if path:
            response = page.goto(path)
            assert response.ok, path
            assert response.headers["content-security-policy"].startswith(CONTENT_SECURITY_POLICY), path
        page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
        page_state = page.evaluate(INSPECT_PAGE)
        assert not page_state["elements"], page.url
        assert page_state["width"] <= PHONE["width"], page.url
        assert not page_state["clippedCards"], page.url
        assert not [code for code in ("&lt;", "&quot;", "&#x27;", "&amp;") if code in page_state["text"]], (
            page.url
        )
        for text in texts:  # a style may put a heading in capitals
            assert text.lower() in page_state["text"].lower(), page.url

    return assert_page_escaped


@pytest.fixture
def board(make_board, transactional_db):
    board = make_board(items=0, title=TITLE, description=ABOUT, allow_embed=True, entries="both")
    ledger.add_items(board, [Item(name=name, description=DESCRIPTION, link=LINK) for name in NAMES])
    return board


@pytest.fixture
def match(board):
    """Switch the board to the football rule, and return a recorded match."""
    ledger.update_board(board, rule="football")
    competition = Competition.objects.create(board=board, name=CUP, weight=40)
    a, b, _ = board.items.order_by("id")
    played_at = timezone.now() - timedelta(2)
    match_fields = {
        "left_score": 2,
        "right_score": 1,
        "competition_id": competition.pk,
        "played_at": played_at,
    }
    return ledger.record_match(board, left_id=a.pk, right_id=b.pk, **match_fields)[0]


@pytest.fixture
def account(page, client, live_server):
    user = User.objects.create_superuser(ACCOUNT[:150])
    client.force_login(user)
    cookie = {"name": "sessionid", "value": client.cookies["sessionid"].value, "url": live_server.url}
    page.context.add_cookies([cookie])
    return user


def test_voting_and_results_pages_escape_user_text(page, assert_escaped, board, make_board):
    assert_escaped("/b/demo/embed/", TITLE, DESCRIPTION)
    assert_escaped("/b/demo/", TITLE, ABOUT, DESCRIPTION)
    page.reload()
    first = click_choice(page)
    wait_until_sent(page)
    second = get_pair_names(page)  # rendered by the script; the first was server-rendered
    assert {*first, *second} == {*NAMES}
    expect(page.locator("#outcome")).to_contain_text(first[0])
    expect(page.locator("#announcer")).to_have_text(" or ".join(second) + "?")
    expect(page.locator("#left [data-link]")).to_have_attribute("href", LINK)
    assert_escaped(None, *second)
    assert_escaped("/b/demo/?cast=1")
    for path in ("leaderboard/", "present/", "results/", "results/mine/"):
        assert_escaped(f"/b/demo/{path}", TITLE, *first)

    ledger.update_board(board, status="closed")
    assert_escaped("/b/demo/results/", TITLE, *NAMES)
    make_board("other")
    assert_escaped("/", TITLE)


def test_arena_pages_escape_user_text(page, assert_escaped, account):
    prompt, answer, attribute = build_unsafe_text("Prompt"), build_unsafe_text("Answer"), "Kind<x-typed>"
    rows = [
        {
            "model": model,
            "prompt_id": f"<x-typed>{n}",
            "prompt": prompt,
            "output": answer,
            attribute: f"{attribute}{n}",
        }
        for model in (A, B)
        for n in range(2)
    ]
    board = make_arena(rows, markdown=False)
    assert_escaped("/b/demo/", prompt, answer)
    click_choice(page)
    wait_until_sent(page)
    expect(page.locator("#outcome")).to_contain_text(A)
    ledger.update_board(board, markdown=True)
    report = page.locator("#left-report").get_attribute("href")
    assert_escaped("/b/demo/?cast=1", "Prompt<x-typed>", "Answer<x-typed>", A)
    assert_escaped(report, "Answer<x-typed>")
    assert_escaped(f"/b/demo/results/?where=prompt.{attribute}%3D{attribute}0&length_control=1", attribute)
    assert_escaped(f"/b/demo/items/{board.items.get(name=A).pk}/", "Prompt<x-typed>", "Answer<x-typed>")
    assert_escaped(get_admin_url("prompts", board), "Prompt<x-typed>")
    assert_escaped(get_admin_url("prompt", board, board.prompts.first().pk), A, attribute, "Answer<x-typed>")


def test_media_item_pages_escape_user_text(page, assert_escaped, make_board, account, live_server):
    board, requested_urls = make_board(items=0, markdown=True), []
    page.on("request", lambda request: requested_urls.append(request.url))
    external_url = "http://127.0.0.1" + live_server.url.removeprefix("http://localhost")
    text = (
        f"{MARKUP}\n\n![x]({external_url}/x.png) <img src={external_url}/y.png>\n\n"
        f"|{MARKUP}|\n|-|\n\n```{MARKUP}\n{A}\n```"
    )
    files = {
        "a.md": text.encode(),
        "b.wav": build_audio(),
        "c.mp4": build_video(),
        "d.pdf": build_pdf(1, link_url=external_url),
    }
    for name, data in files.items():
        import_items(board, Upload(name, io.BytesIO(data)), text_as_item=True)
    for item in (items := list(board.items.order_by("pk"))):
        ledger.update_item(item, name=build_unsafe_text(item.name), description=text)
        assert_escaped(f"/b/demo/items/{item.pk}/", item.name, MARKUP, A)
        assert_escaped(f"/admin/ratings/item/{item.pk}/change/", item.name)
    for pair in items[:2], items[2:]:
        ledger.set_item_status(board, board.items.all(), "retired")
        ledger.set_item_status(board, board.items.filter(pk__in=[item.pk for item in pair]), "active")
        page.goto("/b/demo/")
        assert_escaped(None, *get_pair_names(page), MARKUP)
    page.locator(".document [data-read]").click()
    expect(page.locator("#reader form h2")).to_have_text(items[3].name)
    assert_escaped(None, MARKUP)
    assert not [requested_url for requested_url in requested_urls if requested_url.startswith(external_url)]


def test_leaderboard_item_and_head_to_head_pages_escape_user_text(page, assert_escaped, match):
    assert_escaped("/b/demo/leaderboard/", *NAMES)
    page.get_by_role("searchbox").fill(A)
    expect(page.locator("[data-row]")).to_have_count(1)
    assert_escaped(None, A)
    assert_escaped(page.url, A)
    assert_escaped(f"/b/demo/items/{match.left_id}/", A, B, DESCRIPTION, CUP)
    expect(page.get_by_role("link", name="Open its link")).to_have_attribute("href", LINK)
    assert_escaped(f"/b/demo/versus/?a={match.left_id}&b={match.right_id}", A, B, CUP)


def test_entry_report_and_moderation_pages_escape_user_text(page, assert_escaped, board, account):
    assert_escaped("/b/demo/enter/", TITLE, ABOUT)
    page.get_by_label("Picture").set_input_files({"name": FILE, "mimeType": "", "buffer": b"no picture"})
    for label, text in {"Title": ENTRY, "Description": DESCRIPTION, "Your name": ENTRANT}.items():
        page.get_by_label(label).fill(text)
    page.get_by_role("checkbox").check()
    # rejected for its file, then accepted without it
    for expected_texts in ([ENTRY, DESCRIPTION, ENTRANT], [ENTRY]):
        with page.expect_navigation():
            page.get_by_role("button", name="Send entry").click()
        assert_escaped(None, *expected_texts)

    assert_escaped(f"/b/demo/items/{board.items.get(name=A).pk}/report/", A)
    page.get_by_label("What is wrong").fill(REASON)
    with page.expect_navigation():
        page.get_by_role("button", name="Send report").click()
    assert_escaped(get_admin_url("moderation", board), ENTRY, DESCRIPTION, ENTRANT, A, REASON)
    assert_escaped("/accounts/logout/", account.username)


def test_admin_screens_escape_user_text(page, assert_escaped, board, match, account):
    ledger.update_board(board, access="invite")
    board.refresh_from_db()
    board.organisers.add(account)
    (voter,) = invitations.create_invitations(board, [VOTER])
    cast_vote.cast_ballot(
        board, next_ballot.get_next_ballot(board, voter.key).ballot["ballot"], "left", address="127.0.0.1"
    )
    Report.objects.create(item=match.left, reason=REASON)
    Token.objects.create(user=account, name=TOKEN[:100], digest="0")
    item_query = f"?item={match.left_id}&item={match.right_id}"
    for path, texts in {
        "/admin/": [TITLE],
        "/admin/ratings/item/": NAMES,
        "/admin/ratings/match/": [A, B],
        f"/admin/ratings/item/{match.left_id}/change/": [A, DESCRIPTION, LINK],
        f"/admin/ratings/match/{match.pk}/change/": [A, B, CUP],
        "/admin/ratings/board/add/": [],
        "/admin/password_change/": [],
        "/admin/ratings/token/": [TOKEN[:100]],
        "/admin/auth/user/": [account.username],
        f"/admin/auth/user/{account.pk}/change/": [account.username],
        get_admin_url("overview", board): [TITLE],
        get_admin_url("change", board): [TITLE, ABOUT],
        get_admin_url("result", board): [TITLE],
        get_admin_url("competitions", board): [CUP],
        get_admin_url("invitations", board): [VOTER],
        get_admin_url("voters", board): [VOTER],
        get_admin_url("voters_preview", board) + f"?voter={voter.pk}": [VOTER],
        get_admin_url("organisers", board): [account.username],
        get_admin_url("delete_items", board) + item_query: [A, B],
        get_admin_url("downloads", board): [TITLE],
        get_admin_url("delete", board): [TITLE],
    }.items():
        assert_escaped(path, *texts)

    page.goto("/admin/ratings/item/")
    for item_id in (match.left_id, match.right_id):
        page.locator(f".action-select[value='{item_id}']").check()
    page.get_by_label("Action:").select_option("merge")
    with page.expect_navigation():
        page.locator(".actions [name=index]").click()
    expect(page.get_by_role("button", name="Keep this one")).to_have_count(2)
    assert_escaped(None, A, B)


def test_upload_and_import_screens_escape_user_text(page, assert_escaped, board, account):
    assert_escaped(get_admin_url("add_items", board), TITLE)
    files = {f"{FILE}.jpg": build_picture("red"), f"Bad{FILE}.jpg": b"no picture"}
    page.locator("[type=file]").set_input_files(
        [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()]
    )
    expect(page.get_by_role("link", name="Done")).to_be_visible()
    assert_escaped(None, f"Bad{FILE}.jpg")
    added = board.items.exclude(picture="").get()
    assert_escaped(f"/b/demo/items/{added.pk}/", added.name)

    for import_type, (headings, cells) in {
        "items": (["name", "description", "link"], [ENTRY, DESCRIPTION, LINK]),
        "matches": (["winner", "loser", "voter"], [A, ENTRY, VOTER]),
    }.items():
        assert_escaped(get_admin_url("import", board, import_type), TITLE)
        table = "\n".join(map("\t".join, [headings, cells])).encode()
        page.get_by_label("File", exact=True).set_input_files(
            {"name": f"{FILE}.tsv", "mimeType": "", "buffer": table}
        )
        expect(page.locator("#preview table").last).to_be_visible()
        assert_escaped(None, *(cell[:70] for cell in cells))  # the preview shortens them
    with page.expect_navigation():
        page.get_by_role("button", name="Import matches").click()
    assert_escaped(None, f"{FILE}.tsv")
    assert_escaped(get_admin_url("history", board), f"{FILE}.tsv", account.username)
