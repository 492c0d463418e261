"""A study from the recruiter's link to the completion redirect."""

import csv
import io

from django.contrib.auth.models import User
from django.test import Client
from playwright.sync_api import expect

from tests.admin.helpers import get_admin_url
from tests.browser.voting_helpers import wait_until_ready, wait_until_sent
from tests.features.studies.helpers import QUESTIONS, add_attention_checks, configure_study


def test_study_exports_participant_data_and_redirects_finishers_to_recruiter_with_completion_code(
    make_board, new_page, live_server, other_site
):
    participant_ids = ["mover", "careless", "leaver"]
    recruiter = other_site(
        "".join(
            f'<a href="{live_server.url}/b/demo/?PID={pid}&SESSION=s-{pid}">{pid}</a> '
            for pid in participant_ids
        )
    )
    organiser = User.objects.create(username="organiser", is_staff=True)
    board = add_attention_checks(make_board(items=5, quota=6, organiser=organiser))
    pages = {"opening": "**Hello**", "consent": "I am 18.", "questions": QUESTIONS, "practice": 1}
    configure_study(board, **pages, parameters="SESSION", redirect=recruiter + "?who={id}&cc={code}")

    def open_from_recruiter(participant_id, **options):
        page = new_page(**options)
        page.goto(recruiter)
        page.get_by_role("link", name=participant_id).click()
        return page

    def complete_intro(page, handedness):
        page.get_by_role("button", name="I agree").click()
        page.get_by_label(handedness, exact=True).check()
        page.get_by_role("button", name="Continue").click()
        expect(page.get_by_text("Practice 1 of 1")).to_be_visible()
        page.locator("#vote-left").click()

    def cast_votes(page, vote_indexes, *, preferred_prefix="Good", has_javascript=True):
        for vote_index in vote_indexes:
            expect(page.locator("#progress-text")).to_have_text(f"{vote_index} of 6")
            if has_javascript:
                wait_until_ready(page)
            assert "C0DE" not in page.content()
            right = page.locator("#vote-right [data-name]").text_content()
            page.locator("#vote-right" if right.startswith(preferred_prefix) else "#vote-left").press("Enter")

    first = open_from_recruiter("mover")
    complete_intro(first, "Left")
    cast_votes(first, range(3))
    wait_until_sent(first)
    first.close()
    mover = open_from_recruiter("mover")
    cast_votes(mover, range(3, 6))

    careless = open_from_recruiter("careless", java_script_enabled=False)
    complete_intro(careless, "Right")
    cast_votes(careless, range(6), preferred_prefix="Bad", has_javascript=False)
    expect(careless.locator("#code")).to_have_text("C0DE")

    leaver, api_requests = open_from_recruiter("leaver"), []
    leaver.on("requestfinished", lambda request: "/api/" in request.url and api_requests.append(request))
    complete_intro(leaver, "Right")
    cast_votes(leaver, range(3))
    wait_until_sent(leaver)
    assert api_requests
    for request in api_requests:
        assert "leaver" not in f"{request.url} {request.headers} {request.post_data}"
        assert "C0DE" not in request.response().text()
    leaver.reload()
    assert "C0DE" not in leaver.content()

    mover.wait_for_url(f"{recruiter}?who=mover&cc=C0DE")
    careless.wait_for_url(f"{recruiter}?who=careless&cc=C0DE")
    assert mover.evaluate("document.referrer") == f"{live_server.url}/"

    client = Client()
    client.force_login(organiser)
    voters, matches = (
        list(
            csv.DictReader(io.StringIO(client.get(get_admin_url("download", board, export_name, "csv")).text))
        )
        for export_name in ("voters", "matches")
    )
    columns = "participant", "finished", "checks_passed", "checks_failed", "votes", "hand", "SESSION"
    assert [[row[column] for column in columns] for row in voters] == [
        ["mover", "TRUE", "2", "0", "4", "Left", "s-mover"],
        ["careless", "TRUE", "0", "2", "4", "Right", "s-careless"],
        ["leaver", "FALSE", "1", "0", "2", "Right", "s-leaver"],
    ]
    assert all(row["consented_at"] and row["seconds"] for row in voters)
    assert [bool(row["finished_at"]) for row in voters] == [True, True, False]
    assert [row["voter"] for row in matches] == ["mover"] * 4 + ["careless"] * 4 + ["leaver"] * 2
    assert {row[side] for row in matches for side in ("left", "right")} <= set("ABCDE")
