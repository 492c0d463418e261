"""Chromium shows a frame after seeking in a served open-GOP video."""

import io

import pytest

from ratings.importing.items.importer import Upload, import_items
from tests.media.test_playback import OPEN_GOP, encode_video, remux_video

SEEK_AND_READ_ROW = """async ([url, seconds]) => {
    const video = Object.assign(document.createElement("video"), {src: url, muted: true});
    const waitFor = name => new Promise((resolve, reject) => {
        video.addEventListener(name, resolve);
        video.addEventListener("error", () => reject(new Error(video.error.message)));
    });
    await waitFor("loadeddata");
    video.currentTime = seconds;
    await waitFor("seeked");
    const context = new OffscreenCanvas(64, 48).getContext("2d");
    context.drawImage(video, 0, 0);
    return [...context.getImageData(0, 24, 64, 1).data].filter((_, index) => index % 4 === 0);
}"""


@pytest.mark.parametrize("first_keyframe", [0, 1])
def test_open_gop_video_shows_the_requested_frame_after_a_seek(make_board, new_page, first_keyframe):
    board = make_board(items=0)
    source = remux_video(encode_video(OPEN_GOP), first_keyframe=first_keyframe)
    import_items(board, Upload("clip.mp4", io.BytesIO(source)))
    page = new_page()
    page.goto(board.get_absolute_url())
    url = f"/b/{board.slug}/media/{board.items.get().media.partition('.')[0]}"
    red_values = page.evaluate(SEEK_AND_READ_ROW, [url, 2.25])
    # The bright bar of frame N starts at column N.
    assert [column for column, red in enumerate(red_values) if red > 128][:1] == [22 + 10 * first_keyframe]
