"""Arena workflows: audio outputs from import to results, and long outputs on a phone."""

import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from ratings.models import Output
from tests.browser.admin_page import Organiser
from tests.browser.chromium import PHONE
from tests.browser.voting_helpers import wait_until_ready, wait_until_sent
from tests.features.arena.helpers import build_zip, make_arena

SPEED_BY_VOICE = {"Brisk": "260", "Steady": "200", "Slow": "160"}  # words a minute
TEXT_BY_PROMPT = {"greeting": "Good morning", "farewell": "See you soon"}


def generate_speech(text, speed, path):
    if not shutil.which("espeak-ng"):
        pytest.skip("espeak-ng is not on PATH")
    subprocess.run(["espeak-ng", "-s", speed, "-w", path, text], check=True)
    return path.read_bytes()


def test_imported_audio_model_outputs_are_voted_on_anonymously_and_winner_appears_on_podium(
    page, new_page, axe, run_jobs, tmp_path
):
    files = {f"prompts/{key}.txt": f"Say: {text}" for key, text in TEXT_BY_PROMPT.items()}
    for voice, speed in SPEED_BY_VOICE.items():
        files |= {
            f"{voice}/{key}.wav": generate_speech(text, speed, tmp_path / "clip")
            for key, text in TEXT_BY_PROMPT.items()
        }
    organiser = Organiser(page)
    organiser.create_board("Which voice is clearer?", "People compare what models make")
    link = organiser.get_share_link()
    organiser.click_control("Add outputs")
    page.get_by_label("File", exact=True).set_input_files(
        {"name": "clips.zip", "mimeType": "", "buffer": build_zip(files)}
    )
    expect(page.locator("#preview h2")).to_contain_text("clips.zip")
    run_jobs()
    organiser.assert_text("Would add 6 outputs, with 3 new models and 2 new prompts.")
    organiser.click_control("Import outputs")
    run_jobs()
    model_by_media_hash = {output.media[:32]: output.model.name for output in Output.objects.all()}

    voter, prompts = new_page(viewport=PHONE), []
    voter.goto(link)
    expect(voter.locator("#undo")).to_be_hidden()
    for vote_index in range(6):
        wait_until_ready(voter)
        prompts.append(voter.locator("#prompt .prose").inner_text().strip())
        assert not any(voice in voter.locator("#pair").inner_html() for voice in SPEED_BY_VOICE)
        left, right = (
            model_by_media_hash[clip.get_attribute("src").rpartition("/")[2][:32]]
            for clip in voter.locator(".side audio").all()
        )
        for side in "left", "right":
            voter.locator(f"#{side} [data-play]").click()
            expect(voter.locator(f"#{side} .play.started")).to_be_visible()
        if not vote_index:
            axe(voter)
        voter.locator(
            f"#vote-{'left' if [*SPEED_BY_VOICE].index(left) > [*SPEED_BY_VOICE].index(right) else 'right'}"
        ).click()
        expect(voter.locator("#outcome .rating-change")).to_contain_text([f"A was {left}", f"B was {right}"])
        wait_until_sent(voter)
    assert sorted(prompts) == sorted(f"Say: {text}" for text in [*TEXT_BY_PROMPT.values()] * 3)
    expect(voter.get_by_role("heading", name="You have seen every pair")).to_be_visible()

    organiser.open_tab("Overview")
    organiser.click_control("Close voting")
    organiser.click_control("See the podium")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Slow")
    expect(page.locator(".podium > *")).to_have_count(3)
    page.locator(".ranking").get_by_role("link", name="Slow").click()
    expect(page.locator(".output-sample audio")).to_have_count(2)
    axe(page)


def test_choice_buttons_are_in_phone_viewport_when_outputs_are_long(new_page, axe):
    rows = [
        {"model": name, "prompt": "Go on", "output": f"{name} goes on. " * 200} for name in SPEED_BY_VOICE
    ]
    board = make_arena(rows)
    voter = new_page(viewport=PHONE)
    voter.goto("/b/demo/")
    wait_until_ready(voter)
    for choice in "#vote-left", "#vote-right", "#tie":
        expect(voter.locator(choice)).to_be_in_viewport(ratio=1)
    axe(voter)
    voter.click("#vote-right")
    wait_until_sent(voter)
    assert board.matches.get().outcome == "right"
