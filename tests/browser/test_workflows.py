"""End-to-end workflows of four organisers, using only the browser."""

import re
from collections import Counter

from django.contrib.auth.models import User
from django.utils import timezone
from playwright.sync_api import expect

from ratings import ledger
from ratings.models import Board, Voter
from tests.browser.admin_page import Organiser
from tests.browser.chromium import PHONE
from tests.match_log import record_matches
from tests.media.samples import build_picture, build_zip


def cast_votes(page, vote_count, score_text=str):
    """Vote `vote_count` times for the side whose text has the higher `score_text(text)`. Return the texts
    shown.
    """
    shown_texts = []
    for _ in range(vote_count):
        page.locator("#pair[data-ready]").wait_for()
        left, right = (
            page.locator(f"#{side} .card-text").text_content().strip() for side in ("left", "right")
        )
        page.click("#vote-left" if score_text(left) > score_text(right) else "#vote-right")
        page.locator('#pair[data-unsent="0"]').wait_for(state="attached")
        shown_texts += [left, right]
    return shown_texts


def locate_winner(page):
    return page.locator(".podium .step-1")


def test_invited_members_submit_photos_vote_only_on_others_photos_and_see_winner(new_page):
    organiser = Organiser(new_page(timezone_id="Australia/Sydney"))
    organiser.create_board("Which is the better spring photo?", "send in pictures", "Invited people")
    organiser.update_settings({"Hide the standings": True, "Voting closes": "2090-05-31T18:00"})
    organiser.assert_text("Closes on 31 May 2090 at 18:00 (Australia/Sydney)")
    links = organiser.create_invitations("Names or email", "\n".join(f"Member {n}" for n in range(1, 6)))

    members = [new_page(viewport=PHONE) for _ in links]
    colours = ["red", "green", "blue", "gold", "black"]
    for n, (member, link) in enumerate(zip(members, links.values(), strict=True), start=1):
        member.goto(link)
        member.get_by_role("link", name="Send in an entry").click()
        photo = {"name": "IMG_0001.jpg", "mimeType": "image/jpeg", "buffer": build_picture(colours[n - 1])}
        member.get_by_label("Picture").set_input_files(photo)
        member.get_by_label("Title").fill(f"Photo {n}")
        member.get_by_label("I have the right").check()
        member.get_by_role("button", name="Send entry").click()
        expect(member.get_by_role("heading", name="Your entry is in")).to_be_visible()

    organiser.open_tab("Overview")
    organiser.click_control("Review")
    fifth = organiser.page.locator(".entry", has_text="Photo 5")
    expect(fifth).to_contain_text("From Member 5")
    expect(fifth.locator("img")).to_have_js_property("naturalWidth", 60)
    fifth.get_by_role("button", name="Turn down").click()
    organiser.click_control("Approve these 4")
    organiser.open_tab("Overview")
    organiser.click_control("Open voting")

    for n, (member, link) in enumerate(zip(members[:4], links.values(), strict=False), start=1):
        member.goto(link)
        assert set(cast_votes(member, 3)) == {f"Photo {other}" for other in (1, 2, 3, 4) if other != n}
        expect(member.get_by_role("heading", name="You have seen every pair")).to_be_visible()
    assert members[0].request.get(f"/b/{Board.objects.get().slug}/results/").status == 403

    organiser.click_control("Close voting")
    organiser.click_control("See the podium")
    expect(locate_winner(organiser.page)).to_contain_text("Photo 4")
    members[0].goto(links["Member 1"])
    members[0].get_by_role("link", name="See who won").click()
    expect(locate_winner(members[0])).to_contain_text("Photo 4")


def test_logo_contest_rejects_replaced_secret_link_and_shows_top_voted_logo_as_winner(new_page):
    organiser = Organiser(new_page(permissions=["clipboard-read"]))
    organiser.create_board("Which logo is better?", "secret link", "Find the best few")
    logos = {f"Logo {n:02}.png": build_picture((20 * n, 0, 99), image_format="PNG") for n in range(1, 13)}
    organiser.upload_files({**logos, "brief.pdf": b"%PDF-1.7"})
    organiser.assert_text("Added 12 items.")
    organiser.assert_text("brief.pdf")
    organiser.click_control("Done")
    organiser.find_control("Copy").click()
    old_link = organiser.page.evaluate("navigator.clipboard.readText()")

    outsider, designer = new_page(), new_page()
    outsider.goto(old_link)
    logo = outsider.locator("#left img").get_attribute("src")
    organiser.click_control("Replace the link")
    assert [outsider.request.get(path).status for path in (old_link, logo)] == [403, 403]
    assert "Which logo" not in outsider.request.get("/").text()

    designer.goto(organiser.get_share_link())
    cast_votes(designer, 6)
    # Clicking through the other 60 pairs would take a while, so the same browser uses the API.
    api = f"/api/boards/{Board.objects.get().slug}"
    ballot = designer.request.get(f"{api}/ballot").json()
    while ballot:
        choice = "left" if ballot["left"]["name"] > ballot["right"]["name"] else "right"
        vote_body = {"ballot": ballot["ballot"], "choice": choice}
        ballot = designer.request.post(f"{api}/votes", data=vote_body).json()["next"]
    organiser.click_control("Close voting")
    expect(organiser.page.locator("#votes")).to_have_text("66")
    organiser.click_control("See the podium")
    expect(locate_winner(organiser.page)).to_contain_text("Logo 12")


def test_board_with_quota_of_40_exports_40_votes_for_each_of_200_invitees(new_page):
    organiser = Organiser(new_page())
    organiser.create_board("Which street looks safer?", "Invited people")
    organiser.upload_files(
        {"streets.zip": build_zip({f"s{n}.jpg": build_picture((0, 12 * n, 0)) for n in range(20)})}
    )
    organiser.assert_text("Added 20 items.")
    organiser.update_settings({"Votes per person": "40", "Hide the standings": True})
    links = organiser.create_invitations("anonymous links", "200")
    assert len(set(links.values())) == 200

    # The first participant starts on a laptop and finishes on a phone.
    laptop, phone = new_page(), new_page(viewport=PHONE)
    laptop.goto(links["Participant 1"])
    cast_votes(laptop, 5)
    phone.goto(links["Participant 1"])
    expect(phone.locator("#progress-text")).to_have_text("5 of 40")
    cast_votes(phone, 35)
    expect(phone.get_by_role("heading", name="Thank you, you are done")).to_be_visible()
    organiser.page.reload()
    expect(organiser.page.locator(".people li").first).to_contain_text("40 of 40 votes")

    # The other 199 would take a browser too long, so their votes go straight into the log.
    board, now = Board.objects.get(), timezone.now()
    ids = list(board.items.values_list("pk", flat=True))
    others = Voter.objects.exclude(name="Participant 1")
    pairs = [(ids[n % 20], ids[(n + 1 + n // 20) % 20]) for n in range(40)]
    record_matches(
        board,
        [ledger.MatchResult(now, *pair, "left", voter_id=voter.pk) for voter in others for pair in pairs],
    )
    others.update(finished_quota=40)  # as each one's last vote would have

    organiser.open_tab("Overview")
    organiser.assert_text("8,000 of the 8,000 votes that you asked for")
    expect(organiser.page.locator("#finished")).to_have_text("200")
    organiser.click_control("Close voting")
    rows = organiser.download_csv("Matches CSV")
    name_by_voter = {row["voter"]: row["name"] for row in organiser.download_csv("Download the links")}
    assert Counter(name_by_voter[row["voter"]] for row in rows) == dict.fromkeys(links, 40)
    assert all(row["response_ms"] for row in rows if name_by_voter[row["voter"]] == "Participant 1")


def test_blind_board_never_sends_essay_author_names_to_judges_browser(new_page):
    organiser = Organiser(new_page())
    organiser.create_board("Which essay argues better?", "judge work blind", "with an account")
    argument = "A river shapes the town that stands on it.\n\n" * 30
    organiser.upload_files(
        {f"Pupil {n}.txt": f"It has {n} reasons.\n\n{argument}".encode() for n in range(1, 5)}
    )
    organiser.assert_text("Added 4 items.")
    organiser.click_control("Done")
    expect(organiser.page.get_by_text("nothing but a name")).to_have_count(0)

    User.objects.create_user("judge", password="another horse")
    judge, responses = new_page(), []
    judge.goto(organiser.get_share_link())
    judge.get_by_label("Username").fill("judge")
    judge.get_by_label("Password").fill("another horse")
    judge.on("response", lambda response: responses.append(response))
    judge.get_by_role("button", name="Log in").click()
    cast_votes(judge, 6, score_text=lambda essay: re.search(r"(\d) reasons", essay)[1])
    expect(judge.get_by_role("heading", name="You have seen every pair")).to_be_visible()
    received = "".join(response.text() for response in responses if response.status == 200)
    assert "4 reasons" in received
    assert "Pupil" not in received

    organiser.click_control("Close voting")
    assert [row["name"] for row in organiser.download_csv("Results CSV")] == [
        f"Pupil {n}" for n in (4, 3, 2, 1)
    ]
    judge.reload()
    judge.get_by_role("link", name="See who won").click()
    expect(locate_winner(judge)).to_contain_text("Entry")
    assert "Pupil" not in judge.content()
