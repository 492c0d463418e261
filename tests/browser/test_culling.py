"""The culling workflow, on a `serve` process that has no admin account."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests import servers
from tests.browser.voting_helpers import get_pair_names, wait_until_ready, wait_until_sent
from tests.facemash.test_serve import parse_banner
from tests.features.culling.sample_photos import read_files, write_sample_photos

GET_ZOOM_POSITIONS = """() => [...document.querySelectorAll(".card-media")].map((container) => {
  const [frame, image] = [container, container.firstChild].map((element) => element.getBoundingClientRect());
  return [(frame.left + frame.width / 2 - image.left) / image.width, image.width / frame.width];
})"""


def get_left_item_id(page):
    wait_until_ready(page)
    return page.locator("#left-reject").get_attribute("value")


def test_user_can_import_photo_directory_vote_reject_photos_and_export_top_three(page, axe, tmp_path):
    photo_directory = write_sample_photos(tmp_path / "trip")
    with (
        servers.create_site() as site,
        site.create_server(photo_directory, "--top", "3", workers=1) as server,
    ):
        page.goto(parse_banner(server)["Vote"])
        assert all(name.startswith("Burst") for name in get_pair_names(page))

        box = page.locator("#left-face").bounding_box()
        page.mouse.move(box["x"] + 0.3 * box["width"], box["y"] + box["height"] / 2)
        page.keyboard.press("f")
        (left, scale), (right, _) = page.evaluate(GET_ZOOM_POSITIONS)
        assert (left, right, scale) == pytest.approx((0.3, 0.3, 3), abs=0.02)
        page.mouse.down()
        page.mouse.move(box["x"] + 0.6 * box["width"], box["y"] + box["height"] / 2)
        page.mouse.up()
        assert [position for position, _ in page.evaluate(GET_ZOOM_POSITIONS)] == pytest.approx(
            [0.2, 0.2], abs=0.02
        )
        axe(page)

        rejected_id, outcome = get_left_item_id(page), page.locator("#outcome")
        page.context.set_offline(True)
        page.keyboard.press("Shift+ArrowLeft")
        expect(outcome).to_contain_text("could not be saved")
        page.context.set_offline(False)
        page.keyboard.press("Shift+ArrowLeft")
        expect(outcome).to_contain_text("is rejected")
        page.keyboard.press("z")
        expect(outcome).to_contain_text("is back")
        expect(page.locator("#left-reject")).to_have_attribute("value", rejected_id)
        wait_until_ready(page)
        page.locator("#left-reject").dblclick()
        expect(outcome).to_contain_text("is rejected")

        for _ in range(8):
            assert rejected_id not in (
                get_left_item_id(page),
                page.locator("#right-reject").get_attribute("value"),
            )
            page.keyboard.press("ArrowLeft")
        wait_until_sent(page)
        expect(page.locator("#vote-errors")).to_be_hidden()

        page.get_by_role("link", name="Gallery").click()
        expect(page.get_by_role("link", name="Rejected (1)")).to_be_visible()
        top_paths = page.locator(".legend small").all_text_contents()[:3]
        axe(page)
        page.get_by_role("link", name="Take the winners").click()
        axe(page)
        with page.expect_download() as download:
            page.get_by_role("button", name="List of paths").click()
        downloaded_paths = Path(download.value.path()).read_text().splitlines()
        assert [path for path in downloaded_paths if path != "day1/DSC_0001.DNG"] == top_paths

        site.run("export_winners", "trip", tmp_path / "best", "--top", "3")
        assert read_files(tmp_path / "best") == {
            path: (photo_directory / path).read_bytes() for path in downloaded_paths
        }
        assert len(site.run("export_matches", "trip").stdout.splitlines()) == 1 + 8
